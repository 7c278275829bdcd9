// The geometry of a pool along one axis.
#ifndef WINDOW_H
#define WINDOW_H

#include "space.h"

typedef struct {
    rlx_window window;
    int64_t inputs, outputs;
    int64_t input_stride, output_stride;
} pool_axis;

enum { DEPTH, HEIGHT, WIDTH, POOL_AXES };
#define UNPOOLED_AXIS ((pool_axis){{1, 1, 1, 0, 0}, 1, 1, 0, 0})

// The taps of one window that fall in some range: the coordinate of the first, and how many.
typedef struct {
    int64_t first, count;
} taps;

static inline int64_t window_span(const rlx_window *w) { return (w->kernel - 1) * w->dilation + 1; }
static inline int64_t window_start(const rlx_window *w, int64_t output) {
    return output * w->stride - w->pad_before;
}

static inline taps taps_within(const rlx_window *w, int64_t output, int64_t low, int64_t high) {
    const int64_t start = window_start(w, output);
    if (start >= low && start + window_span(w) <= high) return (taps){start, w->kernel};
    const int64_t skipped = pieces(larger(0, low - start), w->dilation);
    const int64_t reached = smaller(w->kernel, pieces(larger(0, high - start), w->dilation));
    return (taps){start + skipped * w->dilation, larger(0, reached - skipped)};
}

static inline taps input_taps(const pool_axis *axis, int64_t output) {
    return taps_within(&axis->window, output, 0, axis->inputs);
}

// What a mean divides by. A last window that overhangs the padding is not counted past it.
static inline int64_t counted_taps(const pool_axis *axis, int64_t output, bool with_padding) {
    const rlx_window *w = &axis->window;
    return with_padding ? taps_within(w, output, -w->pad_before, axis->inputs + w->pad_after).count
                        : input_taps(axis, output).count;
}

static inline bool is_valid_axis(const pool_axis *axis) {
    const rlx_window *w = &axis->window;
    if (w->kernel < 1 || w->stride < 1 || w->dilation < 1 || w->pad_before < 0 || w->pad_after < 0)
        return false;
    // Far above any real size, and low enough that no sum of coordinates overflows.
    const double limit = 0x1p60;
    const double reach =
        (double)w->kernel * (double)w->dilation + (double)axis->outputs * (double)w->stride;
    if (reach + (double)w->pad_before + (double)w->pad_after + (double)axis->inputs > limit)
        return false;
    // A window that starts in the input holds its first tap, so only the ends can be empty.
    // The first taps that land in it repeat, so more windows than inputs show nothing new.
    const int64_t telling =
        smaller(axis->outputs, w->dilation <= axis->inputs ? 1 : axis->inputs + 1);
    for (int64_t output = 0; output < telling && window_start(w, output) < 0; output++)
        if (!input_taps(axis, output).count) return false;
    return axis->outputs == 0 || input_taps(axis, axis->outputs - 1).count;
}

#endif
