// Pools an array whose batch lies nearest in memory, as channels-last images do. The lanes of a
// vector are then channels, and each has a window of its own.
#include <stdlib.h>

#include "pool.h"

enum { FEW_CHANNELS = 8 };

static int64_t channels_of(const pool_job *job) { return job->batch.extents[job->batch.axes - 1]; }

static double window_volume(const pool_job *job) {
    double volume = 1;
    for (int axis = 0; axis < POOL_AXES; axis++) volume *= (double)job->axes[axis].window.kernel;
    return volume;
}

bool lies_across_channels(const pool_job *job) {
    const int64_t stride = llabs(job->batch.strides[job->batch.axes - 1][0]);
    // A larger window needs its totals set aside on the way.
    return channels_of(job) >= FEW_CHANNELS && stride < llabs(job->axes[WIDTH].input_stride) &&
           window_volume(job) <= LINES * BATCH_STEPS;
}

int64_t plan_channels(pool_job *job, const rlx_array *x) {
    const pool_axis *w = &job->axes[WIDTH];
    const int64_t channels = channels_of(job), *strides = job->batch.strides[job->batch.axes - 1];
    job->rows = job->batch.size / channels * job->axes[DEPTH].outputs * job->axes[HEIGHT].outputs;
    if (job->rows == 0 || w->outputs == 0) return 0;
    job->reads_in_place = has_plain_elements(&job->input, x) && strides[0] == job->input.size;
    space_of_one_axis(&job->input_row, channels, strides[0], 0);
    space_of_one_axis(&job->output_row, w->outputs, 0, w->output_stride);
    space_of_one_axis(&job->window_row, channels, 0, strides[OUTPUT]);
    job->output_row.inputs = 1;
    space_append(&job->output_row, &job->window_row);
    space_join(&job->output_row);
    // Here a strip is some channels, and a task is some outputs of one strip.
    job->strip_size = smaller(channels, TILE);
    job->outputs_per_task = (int64_t)(4 * GRAIN / window_volume(job)) / job->strip_size + 1;
    return pieces(job->rows * w->outputs, job->outputs_per_task) * pieces(channels, TILE);
}

static void join_window(const pool_job *job, const rows_under *rows, taps columns, int64_t channel,
                        int64_t channels, char *totals, pool_scratch *scratch) {
    const pool_axis *w = &job->axes[WIDTH];
    const void *lines[LINES];
    int held = 0;
    EACH_ROW (rows) {
        const int64_t start = row_offset(job, rows, depth, height);
        for (int64_t tap = 0; tap < columns.count; tap++) {
            const int64_t offset =
                start + (columns.first + tap * w->window.dilation) * w->input_stride;
            lines[held] = job->reads_in_place
                              ? job->input.data + offset + channel * job->input.size
                              : read_tile(&job->input, &job->input_row, offset, channel, channels,
                                          &scratch->readers[held]);
            if (++held < LINES) continue;
            job->how.loops->add_rows(totals, lines, held, (size_t)channels);
            held = 0;
        }
    }
    if (held) job->how.loops->add_rows(totals, lines, held, (size_t)channels);
}

// Some adjacent outputs of one row.
static void pool_outputs(const pool_job *job, int64_t row, int64_t first, int64_t outputs,
                         int64_t channel, int64_t channels, pool_scratch *scratch) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT], *w = &job->axes[WIDTH];
    const int64_t height = row % h->outputs, depth = row / h->outputs % d->outputs;
    const int64_t item = row / h->outputs / d->outputs * channels_of(job);
    const rows_under rows = {space_offset(&job->batch, 0, item), input_taps(d, depth),
                             input_taps(h, height)};
    const double rows_counted = (double)counted_taps(d, depth, job->counts_padding) *
                                (double)counted_taps(h, height, job->counts_padding);
    const reduce_loops *loops = job->how.loops;
    loops->start(&scratch->results, (size_t)(outputs * channels));
    for (int64_t output = 0; output < outputs; output++) {
        char *totals = scratch->results.bytes + output * channels * job->total_size;
        join_window(job, &rows, input_taps(w, first + output), channel, channels, totals, scratch);
        if (job->op->counts && job->how.finishes)
            loops->finish(
                totals, (size_t)channels, NULL,
                rows_counted * (double)counted_taps(w, first + output, job->counts_padding));
    }
    finish_uncounted(job, outputs * channels, scratch);
    const int64_t offset = space_offset(&job->batch, OUTPUT, item) + depth * d->output_stride +
                           height * h->output_stride;
    write_tile(&job->how.output, &job->output_row, offset, first * channels_of(job) + channel,
               outputs * channels, &scratch->results, &scratch->spare);
}

void channels_task(const void *argument, int64_t task, void *memory) {
    const pool_job *job = argument;
    pool_scratch *scratch = memory;
    const int64_t width = job->axes[WIDTH].outputs, strips = pieces(channels_of(job), TILE);
    const int64_t channel = task % strips * TILE,
                  channels = smaller(TILE, channels_of(job) - channel);
    const int64_t begin = task / strips * job->outputs_per_task,
                  end = smaller(begin + job->outputs_per_task, job->rows * width);
    reset_readers(scratch->readers, LINES);
    begin_watching(&job->how);
    for (int64_t at = begin, outputs; at < end; at += outputs) {
        outputs = smaller(TILE / job->strip_size, smaller(end - at, width - at % width));
        pool_outputs(job, at / width, at % width, outputs, channel, channels, scratch);
    }
    end_watching(&job->how);
}
