// The fused calls of the C ABI.
#include "program.h"

static int open_program(source *values, const rlx_program *program, const rlx_array *const *inputs,
                        int count, const rlx_array *full) {
    const int status = inputs ? check_program(program, count, values->isa) : RLX_ERROR_ARGUMENT;
    if (status) return status;
    values->program = program;
    values->type = element_of(program->dtype);
    values->count = count;
    memcpy(values->arrays, inputs, (size_t)count * sizeof *inputs);
    return open_source(values, full);
}

int rlx_fused(const rlx_program *program, const rlx_array *const *inputs, int input_count,
              const rlx_array *out) {
    source values = {.isa = current_isa()};
    const int status = open_program(&values, program, inputs, input_count, out);
    return status ? status : run_map(&values, out, values.type);
}

int rlx_fused_reduce(int op, const rlx_program *program, const rlx_array *const *inputs,
                     int input_count, const int64_t *shape, int ndim, const rlx_array *out) {
    source values = {.isa = current_isa()};
    const reduce_op *reduction = values.isa->reduce->reduce(op);
    int status = reduction ? check_array(out) : RLX_ERROR_OPCODE;
    if (status) return status;
    // Only its shape is read.
    const rlx_array full = {&values, RLX_BOOL, 0, ndim, shape, shape};
    status = open_program(&values, program, inputs, input_count, &full);
    return status ? status : run_reduction(&values, reduction, &full, out);
}
