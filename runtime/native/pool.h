// What the two ways to pool share. Every pool is three-dimensional here, with windows of one on the
// axes that it lacks.
#ifndef POOL_H
#define POOL_H

#include "method.h"
#include "source.h"
#include "threads.h"
#include "totals.h"
#include "window.h"

typedef struct {
    const reduce_op *op;
    method how;
    int64_t total_size;
    operand input;
    space batch, input_row, window_row, output_row;
    pool_axis axes[POOL_AXES];
    bool counts_padding, slides, reads_in_place, writes_in_place;
    // One row lies under each window, and it holds totals already.
    bool slides_in_place;
    // A task is one strip of output columns in each of several output rows.
    int64_t rows, rows_per_task, strip_size;
    // How many rows share a tile, and how many results apart they are in it.
    int64_t rows_per_tile, pitch;
    // Across channels.
    int64_t outputs_per_task;
} pool_job;

typedef struct {
    reader readers[LINES];
    totals running;
    wide_tile results, spare;
    double sizes[TILE];
    int64_t work;
} pool_scratch;

_Static_assert(sizeof(pool_scratch) <= SCRATCH_BYTES, "scratch is too small");

// The input rows under one row of windows.
typedef struct {
    int64_t offset;
    taps depths, heights;
} rows_under;

static inline int64_t row_offset(const pool_job *job, const rows_under *rows, int64_t depth,
                                 int64_t height) {
    const pool_axis *d = &job->axes[DEPTH], *h = &job->axes[HEIGHT];
    return rows->offset + (rows->depths.first + depth * d->window.dilation) * d->input_stride +
           (rows->heights.first + height * h->window.dilation) * h->input_stride;
}

#define EACH_ROW(rows)                                             \
    for (int64_t depth = 0; depth < (rows)->depths.count; depth++) \
        for (int64_t height = 0; height < (rows)->heights.count; height++)

// Where the finish needs no sizes, it is done for a whole tile at once.
static inline void finish_uncounted(const pool_job *job, int64_t count, pool_scratch *scratch) {
    if (!job->op->counts && job->how.finishes)
        job->how.loops->finish(&scratch->results, (size_t)count, NULL, 1);
}

// pool_channels.c
bool lies_across_channels(const pool_job *job);
// Returns the number of tasks.
int64_t plan_channels(pool_job *job, const rlx_array *x);
void channels_task(const void *job, int64_t task, void *scratch);

#endif
