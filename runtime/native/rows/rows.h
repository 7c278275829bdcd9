// The engine for programs with rows. It takes a block of rows at a time through every phase, so
// that they come from memory once. How the work is cut follows from the shapes and strides alone.
#ifndef ROWS_H
#define ROWS_H

#include "../program.h"

enum { ROW_LANES = 1024 };

// A tile is some runs of an inner space, one for each of some positions of an outer space.
typedef struct {
    const rlx_rows *rows;
    // The inputs and then the results.
    source arrays;
    int input_count;
    // A phase has the index of its own.
    const compiled_loop *compiled;
    // Whether the inner space is that of the rows, so that each lane has a row of its own.
    bool is_across;
    // `both` has the outer axes and then the inner ones.
    space outer, inner, both;
    bool is_same_along_outer[MAX_ARRAYS], is_same_along_inner[MAX_ARRAYS];
    // Whether the loops can use each of its runs where that lies, and a tile has one run.
    bool is_plain[MAX_ARRAYS];
    int64_t row_count, length;
    // Of a tile: its elements at most, and its runs at most.
    int64_t lanes, runs;
    bool prefetches;
    int64_t block_rows, slot_bytes, register_bytes;
} row_job;

typedef struct {
    const rlx_plan *plan;
    int64_t first, rows;
    char *slots;
    // Where sweeps keep values, and for how many elements each has room.
    char *kept;
    int64_t capacity;
} block;

// The part of each row that a sweep takes, and the slots that it adds to.
typedef struct {
    int64_t begin, end;
    char *totals;
} segment;

typedef struct {
    // In the job's spaces.
    int64_t outer, inner;
    int64_t runs, run_length;
    // Where it starts among the block's rows, and in a row.
    int64_t row, place;
    bool is_first;
} row_tile;

// A thread's memory. The arena holds the registers, and then a block's slots and kept values.
typedef struct {
    tile gathered, singles;
    wide_tile totals;
    void *addresses[RLX_MAX_REGISTERS], *targets[RLX_MAX_REGISTERS];
    repeat held[RLX_MAX_REGISTERS];
    bool repeats[RLX_MAX_REGISTERS];
    double params[PARAM_SLOTS];
    // Of the sweep that is running, if it has one.
    const compiled_loop *compiled;
    int64_t work;
    _Alignas(CACHE_LINE) char arena[];
} worker;

static inline char *home_of(const row_job *job, worker *w, int index) {
    return w->arena + index * job->register_bytes;
}

static inline char *slot_of(const row_job *job, char *slots, int number) {
    return slots + number * job->slot_bytes;
}

static inline bool is_joined(const rlx_port *port) {
    return port->way == RLX_WAY_TOTAL || port->way == RLX_WAY_SEGMENTS ||
           port->way == RLX_WAY_FIRST;
}

static inline bool is_for_all_rows(const row_job *job, const block *b) {
    return b->plan == &job->rows->plans[2];
}

static inline char *plain_run(const row_job *job, const operand *array, const row_tile *t) {
    return array->data + space_offset(&job->outer, array->index, t->outer) + t->inner * array->size;
}

static inline char *kept_at(const row_job *job, const block *b, const rlx_port *port,
                            const row_tile *t) {
    const int64_t before = job->is_across ? t->place * b->rows : t->row * job->length + t->place;
    return b->kept + port->number * b->capacity + before * dtype_size(port->dtype);
}

// sources.c
void load_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
               const row_tile *t);
// Memory would lie idle while a block's later sweeps run, or between runs that lie far apart.
void prefetch_later(const row_job *job, const row_tile *t);
// Values for `count` rows, of which those past the block's are zeros.
void load_rows(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
               int64_t count);

// sinks.c. What gives a bool gives false for rows that are not usual ones, or after an error.
void start_totals(const row_job *job, const block *b, const rlx_phase *phase, char *totals);
void start_scans(const row_job *job, const block *b, const rlx_phase *phase, char *totals);
void scan_tile(const row_job *job, worker *w, const block *b, const rlx_step *step,
               const row_tile *t, char *totals);
void aim_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
              const row_tile *t);
bool drain_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
                const row_tile *t, char *totals);
bool drain_rows(const row_job *job, worker *w, const block *b, const rlx_phase *phase);
// From the totals of each segment, which lie `stride` apart, to the block's.
void merge_segments(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
                    char *partials, int64_t segments, int64_t stride);
bool finish_totals(const row_job *job, worker *w, const block *b, const rlx_phase *phase);

// phases.c
bool run_between(const row_job *job, worker *w, const block *b, const rlx_phase *phase);
bool run_sweep(const row_job *job, worker *w, const block *b, const rlx_phase *phase, segment part);

int run_rows(const rlx_program *program, const rlx_array *arrays, const int64_t *shape, int ndim);

#endif
