#include "space.h"

#include <stdlib.h>

// Below this, copying many rows into one tile is faster than a loop call for each.
enum { SHORT_ROW = 1024 };
// So many elements are whole vectors everywhere, and so many rows are transposed at once.
enum { WHOLE_VECTORS = 64, TRANSPOSED_ROWS = 4 };

int check_array(const rlx_array *array) {
    if (!array) return RLX_ERROR_ARGUMENT;
    if (array->dtype < 0 || (array->dtype >= DTYPES && array->dtype != RLX_TOTAL))
        return RLX_ERROR_DTYPE;
    if (array->ndim < 0 || array->ndim > MAX_AXES) return RLX_ERROR_SHAPE;
    if (array->ndim && (!array->shape || !array->strides)) return RLX_ERROR_ARGUMENT;
    int64_t size = 1;
    bool is_empty = false;
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t extent = array->shape[axis];
        if (extent < 0 || __builtin_mul_overflow(size, larger(extent, 1), &size))
            return RLX_ERROR_SHAPE;
        is_empty |= extent == 0;
    }
    return array->data || is_empty ? RLX_OK : RLX_ERROR_ARGUMENT;
}

int64_t extent_along(const rlx_array *array, const rlx_array *full, int axis) {
    const int own = axis - (full->ndim - array->ndim);
    return own < 0 ? 1 : array->shape[own];
}

int64_t stride_along(const rlx_array *array, const rlx_array *full, int axis) {
    return extent_along(array, full, axis) == 1 ? 0
                                                : array->strides[axis - (full->ndim - array->ndim)];
}

bool broadcasts_to(const rlx_array *array, const rlx_array *full) {
    if (array->ndim > full->ndim) return false;
    for (int axis = 0; axis < full->ndim; axis++) {
        const int64_t extent = extent_along(array, full, axis);
        if (extent != 1 && extent != full->shape[axis]) return false;
    }
    return true;
}

// OUTPUT, and then the inputs that the space has.
#define EACH_OPERAND(s, operand) \
    for (int turn = -1, operand = OUTPUT; turn < (s)->inputs; operand = ++turn)

void space_clear(space *s, int inputs) {
    s->axes = 0;
    s->inputs = inputs;
    s->size = 1;
}

void space_add_axis(space *s, const rlx_array *const arrays[OPERANDS], const rlx_array *full,
                    int axis) {
    if (full->shape[axis] == 1) return;
    EACH_OPERAND(s, operand) {
        s->strides[s->axes][operand] =
            arrays[operand] ? stride_along(arrays[operand], full, axis) : 0;
    }
    s->extents[s->axes++] = full->shape[axis];
    s->size *= full->shape[axis];
}

void space_of_one_axis(space *s, int64_t extent, int64_t input_stride, int64_t output_stride) {
    s->axes = 1;
    s->size = s->extents[0] = extent;
    memset(s->strides[0], 0, sizeof s->strides[0]);
    s->strides[0][0] = input_stride;
    s->strides[0][OUTPUT] = output_stride;
}

static void swap(int64_t *first, int64_t *second) {
    const int64_t kept = *first;
    *first = *second;
    *second = kept;
}

static void swap_with_next(space *s, int axis) {
    swap(&s->extents[axis], &s->extents[axis + 1]);
    EACH_OPERAND(s, operand) { swap(&s->strides[axis][operand], &s->strides[axis + 1][operand]); }
}

void space_append(space *to, const space *from) {
    for (int axis = 0; axis < from->axes; axis++) {
        if (from->extents[axis] == 1) continue;
        EACH_OPERAND(to, operand) { to->strides[to->axes][operand] = from->strides[axis][operand]; }
        to->size *= to->extents[to->axes++] = from->extents[axis];
    }
}

void space_surround(space *to, const space *from, int inner) {
    const int own = to->axes;
    space_append(to, from);
    for (int added = own; added < to->axes - inner; added++)
        for (int axis = added - 1; axis >= added - own; axis--) swap_with_next(to, axis);
}

static bool continues(const space *s, int outer, int inner) {
    EACH_OPERAND(s, operand) {
        if (s->strides[outer][operand] != s->strides[inner][operand] * s->extents[inner])
            return false;
    }
    return true;
}

void space_arrange(space *s, int lead) {
    for (int sorted = 1; sorted < s->axes; sorted++)
        for (int axis = sorted - 1;
             axis >= 0 && llabs(s->strides[axis][lead]) < llabs(s->strides[axis + 1][lead]); axis--)
            swap_with_next(s, axis);
    space_join(s);
}

void space_join(space *s) {
    if (s->axes == 0 || s->size == 0) {
        space_of_one_axis(s, s->size, 0, 0);
        return;
    }
    int last = 0;
    for (int axis = 1; axis < s->axes; axis++) {
        if (continues(s, last, axis)) {
            s->extents[last] *= s->extents[axis];
        } else {
            s->extents[++last] = s->extents[axis];
        }
        EACH_OPERAND(s, operand) { s->strides[last][operand] = s->strides[axis][operand]; }
    }
    s->axes = last + 1;
}

int64_t space_run(const space *s, int64_t position, int64_t most) {
    const int64_t row = s->extents[s->axes - 1];
    return s->axes == 1 || row < SHORT_ROW ? most : smaller(most, row - position % row);
}

int64_t space_tile(const space *s, int64_t position, int64_t count, int64_t most) {
    const int64_t row = s->extents[s->axes - 1];
    if (count <= most || s->axes == 1 || row > most) return smaller(count, most);
    if (position % row) return most - (position + most) % row;
    const int64_t rows = most / row, even = WHOLE_VECTORS / smaller(row & -row, WHOLE_VECTORS);
    const int64_t unit = larger(even, TRANSPOSED_ROWS);
    return row * (rows >= unit              ? rows - rows % unit
                  : rows >= TRANSPOSED_ROWS ? rows - rows % TRANSPOSED_ROWS
                                            : rows);
}
