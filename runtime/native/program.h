// Runs the steps of a program: each step is one loop over a few hundred elements, in registers that
// stay in the cache.
#ifndef PROGRAM_H
#define PROGRAM_H

#include "source.h"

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

int check_program(const rlx_program *program, const instruction_set *isa);

// Once in each task, before runs of at most `count` positions.
void start_program(const source *values, machine *m, int64_t count);
// The first result goes to `output`, and any others to their own arrays.
void run_program(const source *values, machine *m, place from, int64_t count, char *output,
                 bool streams);

#endif
