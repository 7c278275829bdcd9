#include "compiled.h"

// The size of the widest V_ value, and how many elements the start of a step is worth.
enum { MOST_VECTOR_BYTES = 256, STEP_WORK = 256 };

const compiled_loop *compiled_loops(const rlx_program *program, const instruction_set *isa) {
    const compiled_loop *loops =
        program->compiling ? __atomic_load_n(&program->compiling->loops, __ATOMIC_ACQUIRE) : NULL;
    return loops && strcmp(loops->isa, isa->name) == 0 ? loops : NULL;
}

// The last few elements go through the same code as the rest, in copies that repeat them.
static void run_padded(const compiled_loop *compiled, const compiled_span *span, size_t done,
                       size_t left) {
    _Alignas(CACHE_LINE) char padded[COMPILED_ARRAYS][MOST_VECTOR_BYTES];
    const int inputs = compiled->input_count;
    compiled_span whole;
    whole.count = compiled->lanes;
    whole.repeats = whole.streams = 0;
    for (int index = 0; index < inputs; index++) {
        const size_t size = compiled->sizes[index], bytes = whole.count * size;
        const char *values = span->inputs[index];
        whole.inputs[index] = size && !(span->repeats >> index & 1) ? padded[index] : values;
        if (whole.inputs[index] == values) continue;
        memcpy(padded[index], values + done * size, left * size);
        for (size_t filled = left * size; filled < bytes; filled *= 2)
            memcpy(padded[index] + filled, padded[index],
                   filled < bytes - filled ? filled : bytes - filled);
    }
    for (int index = 0; index < compiled->output_count; index++)
        whole.outputs[index] = padded[inputs + index];
    compiled->loop(&whole);
    for (int index = 0; index < compiled->output_count; index++) {
        const size_t size = compiled->sizes[inputs + index];
        if (size)
            memcpy((char *)span->outputs[index] + done * size, whole.outputs[index], left * size);
    }
}

void run_compiled(const compiled_loop *compiled, compiled_span *span) {
    const size_t left = span->count & (compiled->lanes - 1);
    if ((span->count -= left)) compiled->loop(span);
    if (left) run_padded(compiled, span, span->count, left);
}

int count_work(const rlx_program *program, const int64_t *shape, int ndim) {
    int64_t *left = program->compiling ? &program->compiling->work_left : NULL;
    if (!left || __atomic_load_n(left, __ATOMIC_RELAXED) <= 0) return RLX_OK;
    int64_t size = 1;
    for (int axis = 0; axis < ndim; axis++) size *= shape[axis];
    const int64_t work =
        ((size < INT32_MAX ? size : INT32_MAX) + STEP_WORK) * (program->step_count + 1);
    const int64_t before = __atomic_fetch_sub(left, work, __ATOMIC_RELAXED);
    return before > 0 && before <= work ? RLX_WORTH_COMPILING : RLX_OK;
}
