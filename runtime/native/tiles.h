// Moves a tile at a time between arrays of any layout and dtype, and the loops, which take
// adjacent, aligned elements of one type. An array that is so already is used in place.
#ifndef TILES_H
#define TILES_H

#include "space.h"

enum { TILE = 2048 };

typedef struct {
    _Alignas(64) char bytes[TILE * sizeof(double)];
} tile;
typedef struct {
    _Alignas(64) char bytes[TILE * sizeof(__int128)];
} wide_tile;

// One array of a call, and how it relates to the loops' type.
typedef struct {
    char *data;
    // Its column in a space's strides.
    int index;
    int64_t size;
    bool swapped;
    // NULL where the array has the loops' type.
    convert_loop convert;
} operand;

// While one element or one row is broadcast, a buffer need not be filled again.
typedef struct {
    const char *address;
    int64_t count;
} repeat;

typedef struct {
    void *values;
    tile *gathered;
    repeat *held;
} tile_buffers;

// A thread's buffers for one input.
typedef struct {
    wide_tile values;
    tile gathered;
    repeat held;
} reader;

static const struct {
    int64_t size;
    element computed_as;
    // Whether its bytes are that element's.
    bool is_plain;
} dtype_table[ARRAY_DTYPES] = {
    [RLX_BOOL] = {1, U8, false},      [RLX_INT8] = {1, I8, true},
    [RLX_UINT8] = {1, U8, true},      [RLX_INT16] = {2, I16, true},
    [RLX_UINT16] = {2, U16, true},    [RLX_INT32] = {4, I32, true},
    [RLX_UINT32] = {4, U32, true},    [RLX_INT64] = {8, I64, true},
    [RLX_UINT64] = {8, U64, true},    [RLX_FLOAT16] = {2, F32, false},
    [RLX_BFLOAT16] = {2, F32, false}, [RLX_FLOAT32] = {4, F32, true},
    [RLX_FLOAT64] = {8, F64, true},   [RLX_TOTAL] = {16, PAIR, true},
};

static inline int64_t dtype_size(int dtype) { return dtype_table[dtype].size; }
static inline element element_of(int dtype) { return dtype_table[dtype].computed_as; }

static inline int64_t element_size(element type) {
    static const int64_t sizes[ELEMENTS] = {
        [I8] = 1,  [U8] = 1,  [I16] = 2, [U16] = 2, [I32] = 4,   [U32] = 4,
        [I64] = 8, [U64] = 8, [F32] = 4, [F64] = 8, [I128] = 16, [PAIR] = 16,
    };
    return sizes[type];
}

// `convert` is used if the array's elements are not of that type.
int open_operand(operand *opened, const rlx_array *array, int index, element type,
                 convert_loop convert);
int open_input(operand *input, const rlx_array *array, int index, element type,
               const convert_kernels *kernels);
int open_output(operand *output, const rlx_array *array, element type,
                const convert_kernels *kernels);

// Whether every element is aligned, and has the loops' type and byte order.
bool has_plain_elements(const operand *opened, const rlx_array *array);
// The address of these positions if the loops can use them where they lie, else NULL.
void *in_place(const operand *array, const space *s, int64_t offset, int64_t position,
               int64_t count);

// Whether these positions are all one element.
bool is_repeated(const operand *input, const space *s, int64_t position, int64_t count);

// `offset` is in bytes from the array's start, and the elements fit the buffers, unless the
// positions can be used in place.
const void *read_into(const operand *input, const space *s, int64_t offset, int64_t position,
                      int64_t count, tile_buffers buffers);

static inline const void *read_tile(const operand *input, const space *s, int64_t offset,
                                    int64_t position, int64_t count, reader *own) {
    const tile_buffers buffers = {&own->values, &own->gathered, &own->held};
    return read_into(input, s, offset, position, count, buffers);
}

// `spare` has room for a tile of the output's dtype.
void write_tile(const operand *output, const space *s, int64_t offset, int64_t position,
                int64_t count, const void *values, void *spare);

#endif
