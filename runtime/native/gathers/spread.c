// Gives each element the sum of its windows' values. A task owns a box of elements, and adds to
// them in the order of the windows, so no result depends on how the work is shared.
#include "gathers.h"

// Elements in a box. Their sums are doubles.
enum { BOX = 8192 };

typedef struct {
    const gather_job *gather;
    // A box is one run of memory: it is whole on each axis that follows one where it has several.
    int64_t planes, extents[POOL_AXES], boxes[POOL_AXES];
} spread_job;

typedef struct {
    int64_t first, end;
} range;

// The next windows, from `window` on, that have a tap among these coordinates.
static range next_windows(const pool_axis *axis, int64_t window, range held) {
    const rlx_window *w = &axis->window;
    for (int64_t start; window < axis->outputs && (start = window_start(w, window)) < held.end;) {
        const int64_t tap = smaller(w->kernel - 1, (held.end - 1 - start) / w->dilation);
        const int64_t nearest = start + tap * w->dilation;
        if (nearest >= held.first) {
            // Taps that lie further apart than the box is long may step over it.
            const int64_t last = w->dilation > held.end - held.first ? nearest : start;
            return (range){window,
                           smaller(axis->outputs, window + pieces(held.end - last, w->stride))};
        }
        window += pieces(held.first - nearest, w->stride);
    }
    return (range){0, 0};
}

typedef struct {
    const gather_job *job;
    range held[POOL_AXES], first_windows[POOL_AXES];
    // In its plane.
    range places;
    double *sums;
    int64_t work;
} box;

#define EACH_RUN(run, b, axis)                                    \
    for (range run = (b)->first_windows[axis]; run.end;           \
         run = next_windows(&(b)->job->axes[axis], run.end, (b)->held[axis]))
#define EACH_WINDOW(window, b, axis) \
    EACH_RUN (run_of_##window, b, axis)  \
        for (int64_t window = run_of_##window.first; window < run_of_##window.end; window++)

static inline double value_at(const void *values, bool is_single, int64_t index) {
    return is_single ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline taps held_taps(const box *b, int axis, int64_t window) {
    return taps_within(&b->job->axes[axis].window, window, b->held[axis].first, b->held[axis].end);
}

// How many of the window's taps in the input come before those in the box.
static int64_t taps_before(const box *b, int axis, int64_t window, taps held) {
    const pool_axis *own = &b->job->axes[axis];
    return (held.first - input_taps(own, window).first) / own->window.dilation;
}

// `number` is that of the row's window 0, among all.
static void add_at_places(box *b, int64_t number, range run) {
    const void *values = b->job->inputs[0];
    const int64_t *places = b->job->inputs[1], first = b->places.first;
    const uint64_t size = (uint64_t)(b->places.end - first);
    const bool is_single = b->job->type == F32;
    double *restrict sums = b->sums;
    for (int64_t at = number + run.first; at < number + run.end; at++)
        if ((uint64_t)places[at] - (uint64_t)first < size)
            sums[places[at] - first] += value_at(values, is_single, at);
}

// `line` is the place of the row's column 0 in the box, and `tap` the number of its first tap.
static void add_to_line(box *b, int64_t number, range run, int64_t line, int64_t tap) {
    const gather_job *job = b->job;
    const rlx_window w = job->axes[WIDTH].window;
    const range held = b->held[WIDTH];
    const void *values = job->inputs[0];
    const bool is_single = job->type == F32, is_by_tap = job->is_by_tap;
    for (int64_t at = run.first; at < run.end; at++) {
        const taps columns = taps_within(&w, at, held.first, held.end);
        double *sums = b->sums + (line + columns.first);
        if (is_by_tap) {
            const int64_t first =
                (number + at) * job->taps + tap + taps_before(b, WIDTH, at, columns);
            for (int64_t i = 0; i < columns.count; i++)
                sums[i * w.dilation] += value_at(values, is_single, first + i);
        } else {
            const double value = value_at(values, is_single, number + at);
            for (int64_t i = 0; i < columns.count; i++) sums[i * w.dilation] += value;
        }
    }
}

static bool add_to_taps(box *b, int64_t number, int64_t depth, int64_t height, range run) {
    const gather_job *job = b->job;
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT];
    const taps depths = held_taps(b, DEPTH, depth), heights = held_taps(b, HEIGHT, height);
    const int64_t first_tap = job->is_by_tap
                                  ? tap_number(job, taps_before(b, DEPTH, depth, depths),
                                               taps_before(b, HEIGHT, height, heights))
                                  : 0;
    const int64_t most = smaller(BOX, job->taps_along[WIDTH]), step = pieces(WORK_PER_CHECK, most);
    for (int64_t i = 0; i < depths.count; i++)
        for (int64_t j = 0; j < heights.count; j++) {
            const int64_t row = (depths.first + i * d->window.dilation) * h->inputs +
                                heights.first + j * h->window.dilation;
            for (int64_t at = run.first; at < run.end; at += step) {
                const range part = {at, smaller(run.end, at + step)};
                add_to_line(b, number, part, row * job->axes[WIDTH].inputs - b->places.first,
                            first_tap + tap_number(job, i, j));
                if (is_stopped_after(&b->work, (part.end - at) * most)) return false;
            }
        }
    return true;
}

// False once the run is stopped.
static bool add_plane(box *b, int64_t plane) {
    const gather_job *job = b->job;
    const int64_t rows = job->axes[HEIGHT].outputs, columns = job->axes[WIDTH].outputs;
    EACH_WINDOW (depth, b, DEPTH)
        EACH_WINDOW (height, b, HEIGHT)
            EACH_RUN (run, b, WIDTH) {
                const int64_t number = plane * job->windows + (depth * rows + height) * columns;
                if (job->inputs[1]) {
                    add_at_places(b, number, run);
                    if (is_stopped_after(&b->work, run.end - run.first)) return false;
                } else if (!add_to_taps(b, number, depth, height, run)) {
                    return false;
                }
            }
    return true;
}

static void spread_task(const void *argument, int64_t task, void *memory) {
    const spread_job *cut = argument;
    const gather_job *job = cut->gather;
    box b = {.job = job, .sums = memory};
    int64_t size = 1;
    for (int axis = WIDTH; axis >= DEPTH; task /= cut->boxes[axis--]) {
        const int64_t first = task % cut->boxes[axis] * cut->extents[axis];
        b.held[axis] = (range){first, smaller(job->axes[axis].inputs, first + cut->extents[axis])};
        b.first_windows[axis] = next_windows(&job->axes[axis], 0, b.held[axis]);
        size *= b.held[axis].end - first;
    }
    for (int axis = DEPTH; axis <= WIDTH; axis++)
        b.places.first = b.places.first * job->axes[axis].inputs + b.held[axis].first;
    b.places.end = b.places.first + size;
    const int64_t end = smaller(job->planes, (task + 1) * cut->planes);
    for (int64_t plane = task * cut->planes; plane < end; plane++) {
        const int64_t first = plane * job->elements + b.places.first;
        if (job->type == F64) b.sums = (double *)job->output + first;
        memset(b.sums, 0, (size_t)size * sizeof(double));
        if (!add_plane(&b, plane)) return;
        for (int64_t i = 0; job->type == F32 && i < size; i++)
            ((float *)job->output)[first + i] = (float)((const double *)memory)[i];
    }
}

int run_spread(const gather_job *job) {
    spread_job cut = {.gather = job};
    int64_t room = BOX, tasks = 1;
    for (int axis = WIDTH; axis >= DEPTH; axis--) {
        cut.extents[axis] = smaller(job->axes[axis].inputs, room);
        tasks *= cut.boxes[axis] = pieces(job->axes[axis].inputs, cut.extents[axis]);
        room /= cut.extents[axis];
    }
    cut.planes = 2 * room;
    return run_tasks(spread_task, &cut, tasks * pieces(job->planes, cut.planes));
}
