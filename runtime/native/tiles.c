#include "tiles.h"

int open_operand(operand *opened, const rlx_array *array, int index, element type,
                 convert_loop convert) {
    const int64_t size = dtype_size(array->dtype);
    const bool is_same = dtype_table[array->dtype].is_plain && element_of(array->dtype) == type;
    *opened =
        (operand){array->data, index, size, array->swapped && size > 1, is_same ? NULL : convert};
    return is_same || convert ? RLX_OK : RLX_ERROR_DTYPE;
}

int open_input(operand *input, const rlx_array *array, int index, element type,
               const convert_kernels *kernels) {
    return open_operand(input, array, index, type, kernels->load[array->dtype][type]);
}

int open_output(operand *output, const rlx_array *array, element type,
                const convert_kernels *kernels) {
    return open_operand(output, array, OUTPUT, type, kernels->store[type][array->dtype]);
}

static bool stays_in_row(const space *s, int64_t position, int64_t count) {
    const int64_t row = s->extents[s->axes - 1];
    return s->axes == 1 || position % row + count <= row;
}

static bool is_dense(const operand *array, const space *s) {
    int64_t expected = array->size;
    for (int axis = s->axes - 1; axis >= 0; expected *= s->extents[axis--])
        if (s->strides[axis][array->index] != expected) return false;
    return true;
}

// The address of these positions if they are adjacent, aligned and in native byte order.
static char *plain_address(const operand *array, const space *s, int64_t offset, int64_t position,
                           int64_t count) {
    if (array->swapped) return NULL;
    if (count > 1 && s->strides[s->axes - 1][array->index] != array->size) return NULL;
    if (!stays_in_row(s, position, count) && !is_dense(array, s)) return NULL;
    char *address = array->data + (offset + space_offset(s, array->index, position));
    return ((uintptr_t)address & (uintptr_t)(array->size - 1)) == 0 ? address : NULL;
}

bool has_plain_elements(const operand *opened, const rlx_array *array) {
    uintptr_t offsets = (uintptr_t)array->data;
    for (int axis = 0; axis < array->ndim; axis++) offsets |= (uintptr_t)array->strides[axis];
    return !opened->convert && !opened->swapped && offsets % (uintptr_t)opened->size == 0;
}

void *in_place(const operand *array, const space *s, int64_t offset, int64_t position,
               int64_t count) {
    return array->convert ? NULL : plain_address(array, s, offset, position, count);
}

bool is_repeated(const operand *input, const space *s, int64_t position, int64_t count) {
    return s->strides[s->axes - 1][input->index] == 0 && stays_in_row(s, position, count);
}

#define SWAP_EACH(type, swap)                                                             \
    for (int64_t row = 0; row < c->rows; row++)                                           \
        for (int64_t i = 0; i < c->length; i++) {                                         \
            type value;                                                                   \
            memcpy(&value, c->from + row * c->from_row + i * c->from_step, sizeof value); \
            value = swap(value);                                                          \
            memcpy(c->to + row * c->to_row + i * c->to_step, &value, sizeof value);       \
        }

static void copy_swapped(const row_copy *c, int64_t size) {
    switch (size) {
        case 2: SWAP_EACH(uint16_t, __builtin_bswap16) break;
        case 4: SWAP_EACH(uint32_t, __builtin_bswap32) break;
        default: SWAP_EACH(uint64_t, __builtin_bswap64) break;
    }
}

// Copies between the array and `packed`, as many rows at a time as lie evenly apart.
static void transfer(const operand *array, const space *s, int64_t offset, int64_t position,
                     int64_t count, char *packed, bool to_array) {
    const copy_loop copy = array->swapped && array->size < 16 ? copy_swapped : current_isa()->copy;
    const int inner = s->axes - 1;
    const int64_t row = s->extents[inner], step = s->strides[inner][array->index],
                  size = array->size;
    const int64_t row_step = inner ? s->strides[inner - 1][array->index] : 0;
    while (count) {
        const int64_t length = inner ? smaller(count, row - position % row) : count;
        const int64_t rows = inner && length == row
                                 ? smaller(count / row, s->extents[inner - 1] -
                                                            position / row % s->extents[inner - 1])
                                 : 1;
        char *own = array->data + (offset + space_offset(s, array->index, position));
        copy(to_array ? &(row_copy){own, packed, rows, length, row_step, step, length * size, size}
                      : &(row_copy){packed, own, rows, length, length * size, size, row_step, step},
             size);
        packed += rows * length * size;
        position += rows * length;
        count -= rows * length;
    }
}

// Whether these positions are one row, from its start, again and again.
static bool repeats_a_row(const operand *input, const space *s, int64_t position, int64_t count) {
    if (s->axes == 1 || s->strides[s->axes - 2][input->index]) return false;
    const int64_t row = s->extents[s->axes - 1], rows = row * s->extents[s->axes - 2];
    return position % row == 0 && position % rows + count <= rows;
}

const void *read_into(const operand *input, const space *s, int64_t offset, int64_t position,
                      int64_t count, tile_buffers buffers) {
    const char *plain = plain_address(input, s, offset, position, count);
    if (plain && !input->convert) return plain;
    const char *repeated = NULL;
    if (is_repeated(input, s, position, count) || repeats_a_row(input, s, position, count)) {
        repeated = input->data + (offset + space_offset(s, input->index, position));
        if (repeated == buffers.held->address && count <= buffers.held->count)
            return buffers.values;
    }
    *buffers.held = (repeat){repeated, count};
    if (!plain) {
        char *packed = input->convert ? buffers.gathered->bytes : buffers.values;
        transfer(input, s, offset, position, count, packed, false);
        plain = packed;
    }
    if (input->convert) input->convert(buffers.values, plain, (size_t)count);
    return buffers.values;
}

void write_tile(const operand *output, const space *s, int64_t offset, int64_t position,
                int64_t count, const void *values, void *spare) {
    char *plain = plain_address(output, s, offset, position, count);
    if (output->convert) {
        output->convert(plain ? plain : spare, values, (size_t)count);
        values = spare;
    } else if (plain) {
        memcpy(plain, values, (size_t)(count * output->size));
    }
    if (!plain) transfer(output, s, offset, position, count, (char *)values, true);
}
