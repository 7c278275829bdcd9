// The shapes of the reducing loops. rlx_reduce_loops.h fills them in for each op and type.
#include "build.h"

// The same for every instruction set, since the grouping decides how a sum rounds.
enum { FOLD_LANES = 32 };

#define NO_FINISH(total, size) ((void)(size), (total))

#define JOIN_EACH(name, value_type, total_type, join)                                       \
    static void name(void *to, const void *from, size_t count) {                            \
        total_type *restrict totals = to;                                                   \
        const value_type *restrict values = from;                                           \
        for (size_t i = 0; i < count; i++) totals[i] = join(totals[i], values[i]);          \
    }

#define SLIDE_BY(stride, join)                                                              \
    for (size_t i = 0; i < count; i++) totals[i] = columns[i * (stride)];                   \
    for (int64_t tap = 1; tap < window->kernel; tap++) {                                    \
        const size_t shift = (size_t)(tap * window->dilation);                              \
        for (size_t i = 0; i < count; i++) totals[i] = join(totals[i], columns[i * (stride) + shift]); \
    }

#define REDUCE_LOOPS(name, value_type, total_type, total_element, first, join, last)        \
    static void name##_starting(void *to, size_t count) {                                   \
        total_type *totals = to;                                                            \
        for (size_t i = 0; i < count; i++) totals[i] = first;                               \
    }                                                                                       \
    JOIN_EACH(name##_adding, value_type, total_type, join)                                  \
    JOIN_EACH(name##_merging, total_type, total_type, join)                                 \
    static void name##_folding(void *to, const void *from, size_t count) {                  \
        const value_type *values = from;                                                    \
        total_type lanes[FOLD_LANES], *total = to;                                          \
        for (int lane = 0; lane < FOLD_LANES; lane++) lanes[lane] = first;                  \
        for (; count >= FOLD_LANES; count -= FOLD_LANES, values += FOLD_LANES)              \
            _Pragma("GCC unroll 1") for (int lane = 0; lane < FOLD_LANES; lane++)           \
                lanes[lane] = join(lanes[lane], values[lane]);                              \
        name##_adding(lanes, values, count);                                                \
        for (size_t half = FOLD_LANES / 2; half; half /= 2) name##_merging(lanes, lanes + half, half); \
        *total = join(*total, lanes[0]);                                                    \
    }                                                                                       \
    static void name##_sliding(void *to, const void *from, size_t count, const rlx_window *window) { \
        total_type *restrict totals = to;                                                   \
        const total_type *restrict columns = from;                                          \
        const size_t stride = (size_t)window->stride;                                       \
        if (stride == 1) { SLIDE_BY(1, join) }                                              \
        else if (stride == 2) { SLIDE_BY(2, join) }                                         \
        else { SLIDE_BY(stride, join) }                                                     \
    }                                                                                       \
    static void name##_finishing(void *to, size_t count, const double *sizes, double size) { \
        total_type *restrict totals = to;                                                   \
        for (size_t i = 0; i < count; i++) {                                                \
            total_type result = last(totals[i], sizes ? sizes[i] * size : size);            \
            totals[i] = ONE_NAN(result);                                                    \
        }                                                                                   \
    }                                                                                       \
    static const reduce_loops name = {                                                      \
        total_element, name##_starting, name##_adding, name##_merging,                      \
        name##_folding, name##_sliding, name##_finishing,                                   \
    };

#include "rlx_reduce_loops.h"

const reduce_kernels FOR_THIS_ISA(reduce) = {.reduce = pick_reduce, .pool = pick_pool};
