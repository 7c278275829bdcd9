// The call of the C ABI that runs a program.
#include "gathers/gathers.h"
#include "program.h"
#include "rows/rows.h"

// A program that is one loop needs no registers, so the engine takes as many elements as it can.
static bool open_loop(source *values, const rlx_program *program, const rlx_array *inputs) {
    const rlx_step *step = program->steps;
    if (program->step_count > 1 || program->reduction >= 0) return false;
    // Only an op's own loop takes an input that repeats.
    if (step->loop >= values->isa->map->op_step_count) return false;
    int count = 0;
    for (; count < MAX_INPUTS && step->inputs[count] >= 0; count++) {
        const int input = step->inputs[count];
        if (input >= program->input_count || program->dtypes[input] != program->dtypes[0])
            return false;
        values->arrays[count] = &inputs[input];
    }
    values->count = count;
    values->type = element_of(program->dtypes[0]);
    values->loop = values->isa->map->steps[step->loop];
    return true;
}

static const compiled_loop *compiled_for(const rlx_program *program, const rlx_array *arrays,
                                         const instruction_set *isa) {
    const compiled_loop *compiled = compiled_loops(program, isa);
    for (int index = 0; compiled && index < program->input_count + program->result_count; index++)
        if (compiled->dtypes[index] != AS_INTERPRETED &&
            compiled->dtypes[index] != arrays[index].dtype)
            return NULL;
    return compiled;
}

static int run(const rlx_program *program, const rlx_array *arrays, const int64_t *shape,
               int ndim) {
    if (program->rows) return run_rows(program, arrays, shape, ndim);
    if (program->gather) return run_gather(program, arrays, shape, ndim);
    if (program->window_count)
        return rlx_pool(program->reduction, &arrays[0], &arrays[1], program->windows,
                        program->window_count, program->count_include_pad);
    if (!program->step_count) return rlx_reduce(program->reduction, &arrays[0], &arrays[1]);
    source values;
    begin_source(&values, program->input_count);
    int status = check_program(program, values.isa);
    if (status) return status;
    const rlx_array *out = &arrays[program->input_count];
    const element result = element_of(program->dtypes[program->input_count]);
    values.compiled = compiled_for(program, arrays, values.isa);
    if (values.compiled || !open_loop(&values, program, arrays)) {
        values.program = program;
        values.type = result;
        values.delays_stores = !values.compiled && must_delay_stores(program, arrays);
        values.further_outputs = program->result_count - 1;
        for (int index = 0; index < values.count + values.further_outputs; index++)
            values.arrays[index] = &arrays[index + (index >= values.count)];
    }
    if (program->reduction < 0) {
        // A program's truths are 0 or 1 already.
        rlx_array bytes = *out;
        if (out->dtype == RLX_BOOL && program->dtypes[program->input_count] == RLX_BOOL)
            bytes.dtype = RLX_UINT8;
        status = open_source(&values, out);
        return status ? status : run_map(&values, &bytes, result);
    }
    const reduce_op *reduction = values.isa->reduce->reduce(program->reduction);
    if ((status = reduction ? check_array(out) : RLX_ERROR_OPCODE)) return status;
    // Only its shape is read.
    const rlx_array full = {&values, RLX_BOOL, 0, ndim, shape, shape};
    status = open_source(&values, &full);
    return status ? status : run_reduction(&values, reduction, &full, out);
}

int rlx_run(const rlx_program *program, const rlx_array *arrays, const int64_t *shape, int ndim) {
    const int status = program && arrays ? run(program, arrays, shape, ndim) : RLX_ERROR_ARGUMENT;
    return status ? status : count_work(program, shape, ndim);
}
