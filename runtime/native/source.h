// The values of a call: arrays, and the elementwise loop or the program that combines them, if any.
#ifndef SOURCE_H
#define SOURCE_H

#include "compiled.h"
#include "tiles.h"

typedef struct {
    const instruction_set *isa;
    element type;
    // The inputs come first, and then the outputs of a program's results after its first.
    int count, further_outputs;
    // Whether those bypass the cache.
    bool streams;
    // One of several results replaces an input, so none is stored before the last step.
    bool delays_stores;
    // OUTPUT is filled in by the engine that consumes the source.
    const rlx_array *arrays[OPERANDS];
    operand operands[MAX_ARRAYS];
    map_loop loop;
    const rlx_program *program;
    // The same program as one loop, if that is there yet.
    const compiled_loop *compiled;
    double params[PARAM_SLOTS];
} source;

// It leaves the arrays unset, since clearing them all would take longer than a small call does.
static inline void begin_source(source *values, int count) {
    values->isa = current_isa();
    values->count = count;
    values->further_outputs = 0;
    values->streams = values->delays_stores = false;
    values->loop = NULL;
    values->program = NULL;
    values->compiled = NULL;
    memset(values->params, 0, sizeof values->params);
}

// Checks the arrays that `values` lists, which must all broadcast to `full`.
int open_source(source *values, const rlx_array *full);

// `place` counts the inputs, and then the results.
static inline bool is_converted_by_loop(const source *values, int place) {
    return values->compiled && values->compiled->dtypes[place] != AS_INTERPRETED;
}

// What one value counts for in `is_stopped_after`.
static inline int64_t work_per_value(const source *values) {
    return values->program ? values->program->step_count : 1;
}

// Whether the output of this many elements should bypass the cache.
bool can_stream(const source *values, const operand *output, int64_t size);
bool further_outputs_can_stream(const source *values, int64_t size);

// Among the inputs and then the results of a program.
bool must_delay_stores(const rlx_program *program, const rlx_array *arrays);

void reset_readers(reader *readers, int count);

// The engines. Each writes the source's values, or their reduction, to `out`.
int run_map(source *values, const rlx_array *out, element result);
int run_reduction(source *values, const reduce_op *op, const rlx_array *full, const rlx_array *out);

#endif
