#include "source.h"

int open_source(source *values, const rlx_array *full) {
    int status = check_array(full);
    for (int index = 0; index < values->count && !status; index++) {
        const rlx_array *array = values->arrays[index];
        if ((status = check_array(array))) break;
        if (!broadcasts_to(array, full)) return RLX_ERROR_SHAPE;
        const element type =
            values->program ? element_of(values->program->input_dtypes[index]) : values->type;
        status = open_input(&values->inputs[index], array, index, type, values->isa->convert);
    }
    return status;
}

void reset_readers(reader *readers, int count) {
    for (int index = 0; index < count; index++) readers[index].held.address = NULL;
}
