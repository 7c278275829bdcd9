// Dense copies of arrays that have another layout or dtype.
#include "gathers.h"

typedef struct {
    const dense_array *dense;
    operand other;
    space positions;
} copy_job;

static int64_t size_of(const rlx_array *array) {
    int64_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) size *= array->shape[axis];
    return size;
}

static bool is_usable(const rlx_array *array, element type) {
    operand opened;
    if (open_operand(&opened, array, 0, type, NULL) || !has_plain_elements(&opened, array))
        return false;
    int64_t stride = opened.size;
    for (int axis = array->ndim - 1; axis >= 0; stride *= array->shape[axis--])
        if (array->shape[axis] != 1 && array->strides[axis] != stride) return false;
    return true;
}

int open_dense(dense_array *dense, const rlx_array *given, element type) {
    *dense = (dense_array){given, type, given->data, !is_usable(given, type)};
    if (!dense->is_copy) return RLX_OK;
    size_t bytes;
    const bool is_huge = __builtin_mul_overflow(size_of(given), element_size(type), &bytes);
    dense->data = is_huge ? NULL : rlx_allocate(bytes);
    return dense->data ? RLX_OK : RLX_ERROR_MEMORY;
}

void close_dense(const dense_array *dense) {
    if (dense->is_copy) rlx_release(dense->data);
}

static void copy_task(const void *argument, int64_t task, void *memory) {
    const copy_job *job = argument;
    const space *s = &job->positions;
    const int64_t size = element_size(job->dense->type), end = smaller(s->size, (task + 1) * GRAIN);
    reader *own = memory;
    own->held.address = NULL;
    for (int64_t position = task * GRAIN; position < end; position += TILE) {
        const int64_t count = smaller(TILE, end - position);
        char *values = (char *)job->dense->data + position * size;
        if (job->other.index == OUTPUT) {
            write_tile(&job->other, s, 0, position, count, values, &own->values);
        } else {
            memcpy(values, read_tile(&job->other, s, 0, position, count, own),
                   (size_t)(count * size));
        }
    }
}

static int copy(const dense_array *dense, bool stores) {
    if (!dense->is_copy) return RLX_OK;
    const rlx_array *given = dense->given, *const arrays[OPERANDS] = {[0] = given, [OUTPUT] = given};
    const convert_kernels *kernels = current_isa()->convert;
    copy_job job = {.dense = dense};
    const int status = stores ? open_output(&job.other, given, dense->type, kernels)
                              : open_input(&job.other, given, 0, dense->type, kernels);
    if (status) return status;
    space_clear(&job.positions, 1);
    for (int axis = 0; axis < given->ndim; axis++)
        space_add_axis(&job.positions, arrays, given, axis);
    space_join(&job.positions);
    return run_tasks(copy_task, &job, pieces(job.positions.size, GRAIN));
}

int load_dense(const dense_array *dense) { return copy(dense, false); }
int store_dense(const dense_array *dense) { return copy(dense, true); }
