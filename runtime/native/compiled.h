// A program, or a sweep of one, as a single loop that was compiled while the library runs.
#ifndef COMPILED_H
#define COMPILED_H

#include "kernels.h"

enum { COMPILED_ARRAYS = RLX_MAX_COMPILED_ARRAYS, AS_INTERPRETED = -1 };

typedef struct {
    const void *inputs[COMPILED_ARRAYS];
    void *outputs[COMPILED_ARRAYS];
    size_t count;
    // A bit for each input or output. They mean what they do in a map_span.
    uint32_t repeats, streams;
} compiled_span;

// It reads every input at a position before it writes there.
typedef struct {
    // It takes a multiple of `lanes`. NULL is for what stays interpreted.
    void (*loop)(const compiled_span *span);
    // The same, but it joins the first output's float32 values into FOLD_LANES float64 totals
    // there.
    void (*fold)(const compiled_span *span);
    const char *isa;
    size_t lanes;
    int input_count, output_count;
    // For the inputs and then the outputs. An input of 0 bytes is one value, and such an output is
    // not written.
    uint8_t sizes[COMPILED_ARRAYS];
    // A dtype that the loop converts itself, or AS_INTERPRETED.
    int8_t dtypes[COMPILED_ARRAYS];
} compiled_loop;

// NULL if there are none yet, or none for this instruction set.
const compiled_loop *compiled_loops(const rlx_program *program, const instruction_set *isa);
void run_compiled(const compiled_loop *compiled, compiled_span *span);
// What a call that has succeeded returns.
int count_work(const rlx_program *program, const int64_t *shape, int ndim);

#endif
