#include "source.h"

// An output this large pushes its own start out of the cache before anyone can read it.
enum { STREAMING_BYTES = 16 << 20, STORES_IN_FLIGHT_BYTES = 512 };

int open_source(source *values, const rlx_array *full) {
    const convert_kernels *kernels = values->isa->convert;
    int status = check_array(full);
    for (int index = 0; index < values->count + values->further_outputs && !status; index++) {
        const rlx_array *array = values->arrays[index];
        operand *opened = &values->operands[index];
        if ((status = check_array(array))) break;
        if (!broadcasts_to(array, full)) return RLX_ERROR_SHAPE;
        if (index < values->count) {
            const element type =
                values->program ? element_of(values->program->dtypes[index]) : values->type;
            status = open_input(opened, array, index, type, kernels);
        } else {
            if (!broadcasts_to(full, array)) return RLX_ERROR_SHAPE;
            const element type = element_of(values->program->dtypes[index + 1]);
            status = open_operand(opened, array, index, type, kernels->store[type][array->dtype]);
        }
        if (is_converted_by_loop(values, index + (index >= values->count))) opened->convert = NULL;
    }
    return status;
}

// An input that is the output has just been read into the cache. One that is a little earlier in
// its page seems to overlap the last stores, and each load would wait for them to reach memory.
static bool trails(const operand *input, const rlx_array *array, const operand *output) {
    const uintptr_t lag = ((uintptr_t)output->data - (uintptr_t)input->data) % PAGE;
    const bool keeps_pace = array->ndim && input->size == output->size;
    return input->data == output->data || (keeps_pace && lag && lag < STORES_IN_FLIGHT_BYTES);
}

bool can_stream(const source *values, const operand *output, int64_t size) {
    if (size < STREAMING_BYTES && size * output->size < STREAMING_BYTES) return false;
    for (int index = 0; index < values->count; index++)
        if (trails(&values->operands[index], values->arrays[index], output)) return false;
    return true;
}

bool further_outputs_can_stream(const source *values, int64_t size) {
    for (int index = 0; index < values->further_outputs; index++)
        if (!can_stream(values, &values->operands[values->count + index], size)) return false;
    return values->further_outputs;
}

bool must_delay_stores(const rlx_program *program, const rlx_array *arrays) {
    bool found = false;
    for (int result = 0; program->result_count > 1 && result < program->result_count; result++)
        for (int input = 0; input < program->input_count; input++)
            found |= arrays[input].data == arrays[program->input_count + result].data;
    return found;
}

void reset_readers(reader *readers, int count) {
    for (int index = 0; index < count; index++) readers[index].held.address = NULL;
}
