// Runs the steps of a program: each step is one loop over a few hundred elements, in registers that
// stay in the cache.
#ifndef PROGRAM_H
#define PROGRAM_H

#include "source.h"

// Fewer elements than this are likely to be cached already.
enum { WORTH_PREFETCHING = 1 << 20 };
// A long program takes seconds for one tile.
enum { STEPS_PER_CHECK = 32 };
enum { FEWEST_LANES = 64, WIDEST_VALUE = sizeof(double) };

// A thread's memory for a program.
typedef struct {
    // A spare line after each register keeps them from sharing the cache's sets.
    _Alignas(
        CACHE_LINE) char registers[RLX_MAX_REGISTERS * (FEWEST_LANES * WIDEST_VALUE + CACHE_LINE)];
    tile gathered;
    repeat repeats[MAX_ARRAYS];
    double params[PARAM_SLOTS];
    int64_t lanes, register_bytes;
} machine;

// Where a run of positions starts: along `walked`, and at one position of `fixed`, if any.
typedef struct {
    const space *walked, *fixed;
    int64_t position, at;
} place;

static inline convert_loop conversion(const rlx_step *step, const instruction_set *isa) {
    const uint64_t from = step->constant & 0xFF, to = step->constant >> 8;
    return from < DTYPES && to < DTYPES ? isa->convert->load[from][element_of((int)to)] : NULL;
}

static inline void fill_with(const rlx_step *step, void *target, int64_t bytes) {
    for (int64_t word = 0; word < pieces(bytes, sizeof step->constant); word++)
        ((uint64_t *)target)[word] = step->constant;
}

static inline bool any(const uint8_t *truths, int64_t count) {
    uint8_t joined = 0;
    for (int64_t lane = 0; lane < count; lane++) joined |= truths[lane];
    return joined;
}

static inline void set_param(double *params, const rlx_step *step, const void *value) {
    const bool is_single = (step->constant & 0xFF) == RLX_FLOAT32;
    params[step->constant >> 8] = is_single ? *(const float *)value : *(const double *)value;
}

int check_program(const rlx_program *program, const instruction_set *isa);

// Once in each task, before runs of at most `count` positions.
void start_program(const source *values, machine *m, int64_t count);
// The first result goes to `output`, and any others to their own arrays.
void run_program(const source *values, machine *m, place from, int64_t count, char *output,
                 bool streams);
// Joins the first result into FOLD_LANES float64 totals in one go, if a compiled loop can.
bool fold_program(const source *values, machine *m, place from, int64_t count, double *lanes);

#endif
