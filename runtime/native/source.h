// The values of a call: arrays, and the elementwise loop or the program that combines them, if any.
#ifndef SOURCE_H
#define SOURCE_H

#include "tiles.h"

typedef struct {
    const instruction_set *isa;
    element type;
    int count;
    // OUTPUT is filled in by the engine that consumes the source.
    const rlx_array *arrays[OPERANDS];
    operand inputs[MAX_ARRAYS];
    map_loop loop;
    const rlx_program *program;
    double params[PARAM_SLOTS];
} source;

// Checks the arrays that `values` lists, which must all broadcast to `full`.
int open_source(source *values, const rlx_array *full);

// What one value counts for in `is_stopped_after`.
static inline int64_t work_per_value(const source *values) {
    return values->program ? values->program->step_count : 1;
}

void reset_readers(reader *readers, int count);

// The engines. Each writes the source's values, or their reduction, to `out`.
int run_map(source *values, const rlx_array *out, element result);
int run_reduction(source *values, const reduce_op *op, const rlx_array *full, const rlx_array *out);

#endif
