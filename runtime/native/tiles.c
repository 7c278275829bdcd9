#include "tiles.h"

// Of elements to copy.
enum { WORTH_A_CALL = 16 };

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

#define COPY_EACH(type, change)                               \
    for (int64_t i = 0; i < count; i++) {                     \
        type value;                                           \
        memcpy(&value, from + i * from_stride, sizeof value); \
        const type copy = change(value);                      \
        memcpy(to + i * to_stride, &copy, sizeof copy);       \
    }
#define COPY_OR_SWAP(type, swap) \
    if (array->swapped) {        \
        COPY_EACH(type, swap)    \
    } else {                     \
        COPY_EACH(type, )        \
    }

static inline void copy_run(const operand *array, char *restrict to, int64_t to_stride,
                            const char *restrict from, int64_t from_stride, int64_t count) {
    if (to_stride == from_stride && !array->swapped && count >= WORTH_A_CALL) {
        memcpy(to, from, (size_t)(count * array->size));
        return;
    }
    switch (array->size) {
        case 1: COPY_EACH(uint8_t, ) break;
        case 2: COPY_OR_SWAP(uint16_t, __builtin_bswap16) break;
        case 4: COPY_OR_SWAP(uint32_t, __builtin_bswap32) break;
        case 8: COPY_OR_SWAP(uint64_t, __builtin_bswap64) break;
        default: COPY_EACH(pair, ) break;
    }
}

// Copies between the array and `packed`, row by row.
static void transfer(const operand *array, const space *s, int64_t offset, int64_t position,
                     int64_t count, char *packed, bool to_array) {
    const int inner = s->axes - 1;
    const int64_t stride = s->strides[inner][array->index];
    int64_t index[MAX_AXES];
    offset += space_offset(s, array->index, position);
    for (int axis = inner; axis >= 0; position /= s->extents[axis--])
        index[axis] = position % s->extents[axis];
    for (;;) {
        const int64_t run = smaller(count, s->extents[inner] - index[inner]);
        if (to_array) {
            copy_run(array, array->data + offset, stride, packed, array->size, run);
        } else {
            copy_run(array, packed, array->size, array->data + offset, stride, run);
        }
        if ((count -= run) == 0) return;
        packed += run * array->size;
        for (int axis = inner; axis > 0; axis--) {
            offset +=
                s->strides[axis - 1][array->index] - index[axis] * s->strides[axis][array->index];
            index[axis] = 0;
            if (++index[axis - 1] < s->extents[axis - 1]) break;
        }
    }
}

const void *read_into(const operand *input, const space *s, int64_t offset, int64_t position,
                      int64_t count, tile_buffers buffers) {
    const char *plain = plain_address(input, s, offset, position, count);
    if (plain && !input->convert) return plain;
    const char *repeated = NULL;
    if (is_repeated(input, s, position, count)) {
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
