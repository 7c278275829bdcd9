// The gathers that go over each window: its place, its count and its taps.
#include <math.h>

#include "gathers.h"

// Some windows that lie side by side, and the rows of their plane that are under them.
typedef struct {
    int64_t plane, depth, height, first, end;
    // Of the row's window 0, among all.
    int64_t number;
    taps depths, heights;
} window_row;

static int64_t row_place(const gather_job *job, const window_row *row, int64_t depth,
                         int64_t height) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT];
    return ((row->depths.first + depth * d->window.dilation) * h->inputs + row->heights.first +
            height * h->window.dilation) *
           job->axes[WIDTH].inputs;
}

#define IS_SAME(a, b) ((a) == (b))
// One flag, where == takes two and a branch. It sees no NaN.
#define IS_SAME_FLOAT(a, b) (!islessgreater(a, b))

// The first element that equals the result, or the last NaN. It goes backwards, so that no branch
// needs to depend on the values.
#define FIND_PLACES(name, type, is_same)                                                        \
    static void name(const gather_job *job, const window_row *row, int64_t *work) {             \
        const pool_axis w = job->axes[WIDTH];                                                   \
        const type *restrict x = (const type *)job->inputs[0] + row->plane * job->elements;     \
        const type *restrict results = (const type *)job->inputs[1] + row->number;              \
        int64_t *restrict places = (int64_t *)job->output + row->number;                        \
        const int64_t first = row->first, end = row->end, step = w.window.dilation;             \
        for (int64_t at = first; at < end; at++) places[at] = -1;                               \
        for (int64_t depth = row->depths.count - 1; depth >= 0; depth--)                        \
            for (int64_t height = row->heights.count - 1; height >= 0; height--) {              \
                const int64_t line = row_place(job, row, depth, height);                        \
                for (int64_t at = first; at < end; at++) {                                      \
                    const taps columns = input_taps(&w, at);                                    \
                    const type result = results[at];                                            \
                    const int64_t low = line + columns.first;                                   \
                    int64_t found = places[at], place = low + (columns.count - 1) * step;       \
                    if (result == result) {                                                     \
                        for (; place >= low; place -= step)                                     \
                            found = is_same(x[place], result) ? place : found;                  \
                    } else {                                                                    \
                        for (; place >= low && found < 0; place -= step)                        \
                            if (x[place] != x[place]) found = place;                            \
                    }                                                                           \
                    places[at] = found;                                                         \
                }                                                                               \
                if (is_stopped_after(work, (end - first) * job->taps_along[WIDTH])) return;     \
            }                                                                                   \
    }

FIND_PLACES(places_in_f32, float, IS_SAME_FLOAT)
FIND_PLACES(places_in_f64, double, IS_SAME_FLOAT)
FIND_PLACES(places_in_8_bits, uint8_t, IS_SAME)
FIND_PLACES(places_in_16_bits, uint16_t, IS_SAME)
FIND_PLACES(places_in_32_bits, uint32_t, IS_SAME)
FIND_PLACES(places_in_64_bits, uint64_t, IS_SAME)

static void find_places(const gather_job *job, const window_row *row, int64_t *work) {
    static void (*const of_type[ELEMENTS])(const gather_job *, const window_row *, int64_t *) = {
        [I8] = places_in_8_bits,   [U8] = places_in_8_bits,   [I16] = places_in_16_bits,
        [U16] = places_in_16_bits, [I32] = places_in_32_bits, [U32] = places_in_32_bits,
        [I64] = places_in_64_bits, [U64] = places_in_64_bits, [F32] = places_in_f32,
        [F64] = places_in_f64,
    };
    of_type[job->type](job, row, work);
}

static void count_taps(const gather_job *job, const window_row *row) {
    const bool pads = job->counts_padding;
    const double rows = (double)counted_taps(&job->axes[DEPTH], row->depth, pads) *
                        (double)counted_taps(&job->axes[HEIGHT], row->height, pads);
    for (int64_t at = row->first; at < row->end; at++) {
        const double count = rows * (double)counted_taps(&job->axes[WIDTH], at, pads);
        if (job->type == F32) {
            ((float *)job->output)[row->number + at] = (float)count;
        } else {
            ((double *)job->output)[row->number + at] = count;
        }
    }
}

static void copy_taps(const gather_job *job, const window_row *row, int64_t *work) {
    const int64_t size = element_size(job->type), step = job->axes[WIDTH].window.dilation;
    const char *x = (const char *)job->inputs[0] + row->plane * job->elements * size;
    char *first = (char *)job->output + (row->number + row->first) * job->taps * size;
    memset(first, 0, (size_t)((row->end - row->first) * job->taps * size));
    for (int64_t at = row->first; at < row->end; at++, first += job->taps * size) {
        const taps columns = input_taps(&job->axes[WIDTH], at);
        for (int64_t depth = 0; depth < row->depths.count; depth++)
            for (int64_t height = 0; height < row->heights.count; height++) {
                const char *from = x + (row_place(job, row, depth, height) + columns.first) * size;
                char *to = first + tap_number(job, depth, height) * size;
                for (int64_t tap = 0; tap < columns.count; tap++) {
                    if (job->type == F32) {
                        ((float *)to)[tap] = ((const float *)from)[tap * step];
                    } else {
                        ((double *)to)[tap] = ((const double *)from)[tap * step];
                    }
                }
                if (is_stopped_after(work, columns.count)) return;
            }
    }
}

static int64_t windows_per_task(const gather_job *job) {
    return job->gather == RLX_GATHER_COUNTS ? GRAIN : pieces(GRAIN, job->taps);
}

static void window_task(const void *argument, int64_t task, void *memory) {
    (void)memory;
    const gather_job *job = argument;
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT], *w = &job->axes[WIDTH];
    const int64_t begin = task * windows_per_task(job), line = begin / w->outputs;
    const int64_t end = smaller(begin + windows_per_task(job), job->planes * job->windows);
    window_row row = {.plane = line / h->outputs / d->outputs,
                      .depth = line / h->outputs % d->outputs,
                      .height = line % h->outputs,
                      .first = begin % w->outputs,
                      .number = line * w->outputs};
    for (int64_t work = 0; row.number < end; row.number += w->outputs, row.first = 0) {
        row.end = smaller(w->outputs, end - row.number);
        row.depths = input_taps(d, row.depth);
        row.heights = input_taps(h, row.height);
        if (job->gather == RLX_GATHER_PLACES) find_places(job, &row, &work);
        if (job->gather == RLX_GATHER_COUNTS) count_taps(job, &row);
        if (job->gather == RLX_GATHER_TAPS) copy_taps(job, &row, &work);
        if (++row.height < h->outputs) continue;
        row.height = 0;
        if (++row.depth < d->outputs) continue;
        row.depth = 0;
        row.plane++;
    }
}

int run_each_window(const gather_job *job) {
    return run_tasks(window_task, job, pieces(job->planes * job->windows, windows_per_task(job)));
}
