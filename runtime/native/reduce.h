// What the parts of the engine for reductions share. How the work is cut follows from the shapes
// and strides alone, so a result does not depend on the number of threads.
#ifndef REDUCE_H
#define REDUCE_H

#include "method.h"
#include "program.h"
#include "totals.h"

typedef struct reduce_job reduce_job;

typedef struct {
    // One for each input, or else for each line of the only input.
    reader readers[LINES];
    totals running;
    tile mapped;
    wide_tile results, spare;
    machine fused;
    int64_t work;
} reduce_scratch;

// Gives the totals of some outputs, over the reduced positions from `begin` to `end`.
typedef char *reduce_way(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin,
                         int64_t end, reduce_scratch *scratch);

struct reduce_job {
    const source *values;
    method how;
    // From what a program gives to what the loops take, where those differ.
    convert_loop convert;
    // What ends a fold that a compiled loop has begun, if it can begin one.
    const reduce_loops *of_lanes;
    int64_t total_size;
    // The ways for short axes have all the axes in `reduced`.
    space kept, reduced;
    // How many positions an output has, and how many outputs the innermost kept axis has.
    int64_t length, row;
    reduce_way *way;
    int64_t group_size, segments, segment_size;
    // How much is folded at once: of each of several lines, and of one.
    int64_t line_run, fold_run;
    // This may differ between machines, since it leaves the bits as they are.
    bool takes_lines_in_turn;
    // A row of totals for each segment, where there are several.
    char *partials;
};

static inline bool is_computed(const source *values) { return values->loop || values->program; }

static inline bool stops_after(const reduce_job *job, int64_t values, reduce_scratch *scratch) {
    return is_stopped_after(&scratch->work, values * work_per_value(job->values));
}

// reduce_ways.c
enum { LONG_RUN = 1 << 16, SHORT_AXIS = TILE / LINES };
// One output at a time along the reduced positions, or many outputs a step.
reduce_way fold_each, step_across;
// The same where a tile holds several outputs, or several steps.
reduce_way fold_packed, step_packed;

#endif
