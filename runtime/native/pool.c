// Pools along the rows of an array.
#include "pool.h"

// From this many taps in a row, folding each window beats sliding over many.
enum { WIDE_WINDOW = 64 };

// Some output columns, and the input columns under them, which follow `padding` others.
typedef struct {
    int64_t first, outputs;
    int64_t low, inputs, padding;
    bool is_unpadded;
} strip;

// With the offsets of its batch item in the two arrays.
typedef struct {
    int64_t depth, height, input, output;
} output_row;

// Memory would otherwise lie idle while a tile is slid over and delivered.
static void prefetch_next_tile(const void *row, int64_t bytes) {
    enum { DISTANCE_BYTES = 24 * 1024 };
    prefetch_ahead(row, DISTANCE_BYTES, DISTANCE_BYTES + bytes);
}

// Joins the rows under one row of windows, column by column. Padding keeps the start value, which
// changes no total.
static void join_rows(const pool_job *job, const rows_under *rows, const strip *part,
                      int64_t first_total, pool_scratch *scratch) {
    const void *lines[LINES];
    int64_t left = rows->depths.count * rows->heights.count;
    int held = 0;
    EACH_ROW (rows) {
        const int64_t offset = row_offset(job, rows, depth, height);
        lines[held] = job->reads_in_place
                          ? job->input.data + offset + part->low * job->input.size
                          : read_tile(&job->input, &job->input_row, offset, part->low, part->inputs,
                                      &scratch->readers[held]);
        if (job->reads_in_place) prefetch_next_tile(lines[held], part->inputs * job->input.size);
        if (--left && ++held < LINES) continue;
        char *row =
            totals_next(&scratch->running) + (first_total + part->padding) * job->total_size;
        job->how.loops->add_rows(row, lines, left ? LINES : held + 1, (size_t)part->inputs);
        held = 0;
        if (is_stopped_after(&scratch->work, part->inputs)) return;
    }
}

static void fold_strip(const pool_job *job, const rows_under *rows, int64_t first, int64_t outputs,
                       pool_scratch *scratch) {
    const pool_axis *axis = &job->axes[WIDTH];
    for (int64_t output = 0; output < outputs; output++) {
        const taps columns = input_taps(axis, first + output);
        totals_begin(&scratch->running, job->how.loops, 1);
        EACH_ROW (rows) {
            const int64_t offset =
                row_offset(job, rows, depth, height) + columns.first * axis->input_stride;
            for (int64_t tap = 0; tap < columns.count; tap += TILE) {
                const int64_t count = smaller(TILE, columns.count - tap);
                const void *values =
                    read_tile(&job->input, &job->window_row, offset, tap, count, scratch->readers);
                job->how.loops->fold(totals_next(&scratch->running), values, (size_t)count);
                if (is_stopped_after(&scratch->work, count)) return;
            }
        }
        memcpy(scratch->results.bytes + output * job->total_size, totals_end(&scratch->running),
               (size_t)job->total_size);
    }
}

static strip strip_at(const pool_job *job, int64_t first) {
    const pool_axis *w = &job->axes[WIDTH];
    const int64_t outputs = smaller(job->strip_size, w->outputs - first);
    const int64_t start = window_start(&w->window, first), low = larger(start, 0);
    const int64_t end = start + (outputs - 1) * w->window.stride + window_span(&w->window);
    return (strip){first,       outputs,
                   low,         smaller(end, w->inputs) - low,
                   low - start, start >= 0 && end <= w->inputs};
}

static output_row row_at(const pool_job *job, int64_t row) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT];
    const int64_t item = row / h->outputs / d->outputs;
    return (output_row){row / h->outputs % d->outputs, row % h->outputs,
                        space_offset(&job->batch, 0, item),
                        space_offset(&job->batch, OUTPUT, item)};
}

// `row` is the number of the next. In place, since a copy of the whole would wait for the store.
static void advance(const pool_job *job, output_row *at, int64_t row) {
    if (++at->height == job->axes[HEIGHT].outputs) *at = row_at(job, row);
}

static void deliver(const pool_job *job, const output_row *at, const strip *part, char *totals,
                    pool_scratch *scratch) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT];
    if (job->op->counts && job->how.finishes) {
        const double size = (double)counted_taps(d, at->depth, job->counts_padding) *
                            (double)counted_taps(h, at->height, job->counts_padding);
        job->how.loops->finish(totals, (size_t)part->outputs, scratch->sizes, size);
    }
    const int64_t offset =
        at->output + at->depth * d->output_stride + at->height * h->output_stride;
    if (job->writes_in_place) {
        memcpy(job->how.output.data + offset + part->first * job->total_size, totals,
               (size_t)(part->outputs * job->total_size));
    } else {
        write_tile(&job->how.output, &job->output_row, offset, part->first, part->outputs, totals,
                   &scratch->spare);
    }
}

// Short rows lie side by side in one tile, so that one slide covers them all.
static void pool_rows(const pool_job *job, int64_t first_row, int64_t count, const strip *part,
                      pool_scratch *scratch) {
    const rlx_window *window = &job->axes[WIDTH].window;
    const int64_t slid = (count - 1) * job->pitch + part->outputs;
    const output_row first = row_at(job, first_row);
    if (job->slides_in_place && count == 1 && part->is_unpadded) {
        const char *row = job->input.data + first.input + part->low * job->input.size;
        job->how.loops->slide(&scratch->results, row, (size_t)slid, window);
        finish_uncounted(job, slid, scratch);
        deliver(job, &first, part, scratch->results.bytes, scratch);
        return;
    }
    if (job->slides)
        totals_begin(&scratch->running, job->how.loops,
                     (slid - 1) * window->stride + window_span(window));
    output_row at = first;
    for (int64_t row = 0; row < count; advance(job, &at, first_row + ++row)) {
        const rows_under rows = {at.input, input_taps(&job->axes[DEPTH], at.depth),
                                 input_taps(&job->axes[HEIGHT], at.height)};
        if (job->slides) {
            join_rows(job, &rows, part, row * job->pitch * window->stride, scratch);
        } else {
            fold_strip(job, &rows, part->first, part->outputs, scratch);
        }
    }
    if (job->slides)
        job->how.loops->slide(&scratch->results, totals_end(&scratch->running), (size_t)slid,
                              window);
    finish_uncounted(job, slid, scratch);
    at = first;
    for (int64_t row = 0; row < count; advance(job, &at, first_row + ++row))
        deliver(job, &at, part, scratch->results.bytes + row * job->pitch * job->total_size,
                scratch);
}

static void pool_task(const void *argument, int64_t task, void *memory) {
    const pool_job *job = argument;
    pool_scratch *scratch = memory;
    const pool_axis *w = &job->axes[WIDTH];
    const int64_t strips = pieces(w->outputs, job->strip_size);
    const strip part = strip_at(job, task % strips * job->strip_size);
    const int64_t begin = task / strips * job->rows_per_task,
                  end = smaller(begin + job->rows_per_task, job->rows);
    for (int64_t i = 0; job->op->counts && i < part.outputs; i++)
        scratch->sizes[i] = (double)counted_taps(w, part.first + i, job->counts_padding);
    reset_readers(scratch->readers, LINES);
    scratch->work = 0;
    begin_watching(&job->how);
    for (int64_t row = begin; row < end; row += job->rows_per_tile)
        pool_rows(job, row, smaller(job->rows_per_tile, end - row), &part, scratch);
    end_watching(&job->how);
}

static int measure(pool_job *job, const rlx_array *x, const rlx_array *out,
                   const rlx_window *windows, int window_count) {
    if (!windows || window_count < 1 || window_count > POOL_AXES) return RLX_ERROR_ARGUMENT;
    if (x->ndim < window_count || out->ndim != x->ndim) return RLX_ERROR_SHAPE;
    const int batch_axes = x->ndim - window_count;
    const rlx_array *const arrays[OPERANDS] = {[0] = x, [OUTPUT] = out};
    space_clear(&job->batch, 1);
    for (int axis = 0; axis < batch_axes; axis++) {
        if (x->shape[axis] != out->shape[axis]) return RLX_ERROR_SHAPE;
        space_add_axis(&job->batch, arrays, x, axis);
    }
    space_arrange(&job->batch, 0);
    for (int slot = 0; slot < POOL_AXES; slot++) {
        const int given = slot - (POOL_AXES - window_count), axis = batch_axes + given;
        job->axes[slot] = given < 0 ? UNPOOLED_AXIS
                                    : (pool_axis){windows[given], x->shape[axis], out->shape[axis],
                                                  x->strides[axis], out->strides[axis]};
        if (!is_valid_axis(&job->axes[slot])) return RLX_ERROR_WINDOW;
    }
    return RLX_OK;
}

// Returns the number of tasks.
static int64_t plan(pool_job *job) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT], *w = &job->axes[WIDTH];
    const rlx_window *window = &w->window;
    job->rows = job->batch.size * d->outputs * h->outputs;
    if (job->rows == 0 || w->outputs == 0) return 0;
    // A dilation that reaches past the input is never stepped by.
    const int64_t tap_stride = smaller(window->dilation, w->inputs) * w->input_stride;
    space_of_one_axis(&job->input_row, w->inputs, w->input_stride, 0);
    space_of_one_axis(&job->window_row, window->kernel, tap_stride, 0);
    space_of_one_axis(&job->output_row, w->outputs, 0, w->output_stride);
    job->slides = window->kernel < WIDE_WINDOW && window_span(window) <= TILE / 2;
    const double volume =
        (double)d->window.kernel * (double)h->window.kernel * (double)window->kernel;
    const int64_t outputs_per_task = (int64_t)(4 * GRAIN / volume) + 1;
    const int64_t fitting = job->slides ? (TILE - window_span(window)) / window->stride + 1
                                        : smaller(TILE, outputs_per_task);
    job->strip_size = smaller(fitting, w->outputs);
    job->rows_per_task = pieces(outputs_per_task, job->strip_size);
    job->pitch = job->strip_size - 1 + pieces(window_span(window), window->stride);
    job->rows_per_tile = job->slides ? larger(1, TILE / window->stride / job->pitch) : 1;
    return pieces(job->rows, job->rows_per_task) * pieces(w->outputs, job->strip_size);
}

static int run_once(pool_job *job, const rlx_array *x, const rlx_array *out,
                    const rlx_window *windows, int window_count, bool needs_pairs) {
    const method *how = &job->how;
    int status =
        choose_method(&job->how, job->op, x->dtype, out, needs_pairs, current_isa()->convert);
    if (!status) status = open_operand(&job->input, x, 0, how->type, how->load);
    if (!status) status = measure(job, x, out, windows, window_count);
    if (status) return status;
    job->total_size = element_size(how->loops->total);
    if (lies_across_channels(job)) return run_tasks(channels_task, job, plan_channels(job, x));
    job->reads_in_place =
        has_plain_elements(&job->input, x) && job->axes[WIDTH].input_stride == job->input.size;
    job->writes_in_place =
        has_plain_elements(&how->output, out) && job->axes[WIDTH].output_stride == how->output.size;
    const int64_t tasks = plan(job);
    job->slides_in_place =
        job->slides && job->reads_in_place && window_count == 1 && how->loops->total == how->type;
    return run_tasks(pool_task, job, tasks);
}

int rlx_pool(int op, const rlx_array *x, const rlx_array *out, const rlx_window *windows,
             int window_count, int count_include_pad) {
    pool_job job = {.op = current_isa()->reduce->pool(op), .counts_padding = count_include_pad};
    if (!job.op) return RLX_ERROR_OPCODE;
    int status = check_array(x);
    if (status || (status = check_array(out))) return status;
    status = run_once(&job, x, out, windows, window_count, false);
    return status == OUT_OF_RANGE ? run_once(&job, x, out, windows, window_count, true) : status;
}
