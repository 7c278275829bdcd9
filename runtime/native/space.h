// An index space that several strided arrays share, walked in one flat order.
#ifndef SPACE_H
#define SPACE_H

#include "kernels.h"

enum { MAX_AXES = 64, MAX_ARRAYS = RLX_MAX_PROGRAM_ARRAYS, OUTPUT = MAX_ARRAYS, OPERANDS };

typedef struct {
    int axes, inputs;
    int64_t size;
    int64_t extents[MAX_AXES];
    // In bytes: the inputs and any further outputs first, then OUTPUT.
    int64_t strides[MAX_AXES][OPERANDS];
} space;

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pieces(int64_t total, int64_t each) {
    return total / each + (total % each != 0);
}

int check_array(const rlx_array *array);
// Whether `array` broadcasts to the shape of `full`.
bool broadcasts_to(const rlx_array *array, const rlx_array *full);
// The extent and stride of `array` along an axis of `full`.
int64_t extent_along(const rlx_array *array, const rlx_array *full, int axis);
int64_t stride_along(const rlx_array *array, const rlx_array *full, int axis);

void space_clear(space *s, int inputs);
// `arrays` may hold NULL for an operand that takes no part.
void space_add_axis(space *s, const rlx_array *const arrays[OPERANDS], const rlx_array *full,
                    int axis);
// These add the axes of `from` that have several positions: all of them inside those of `to`, or
// all but its last `inner` ones outside.
void space_append(space *to, const space *from);
void space_surround(space *to, const space *from, int inner);
// Orders the axes as `lead` lies in memory, and joins those that are one run for every operand.
void space_arrange(space *s, int lead);
// Only joins them.
void space_join(space *s);
void space_of_one_axis(space *s, int64_t extent, int64_t input_stride, int64_t output_stride);

static inline int64_t space_offset(const space *s, int operand, int64_t position) {
    int64_t offset = 0;
    for (int axis = s->axes - 1; axis > 0; axis--) {
        offset += position % s->extents[axis] * s->strides[axis][operand];
        position /= s->extents[axis];
    }
    return offset + position * s->strides[0][operand];
}

// How many of the next `most` positions to take at once: up to the row's end, unless rows are
// short.
int64_t space_run(const space *s, int64_t position, int64_t most);
// How many of the next `count` positions go into a buffer for `most`. Among short rows, it ends
// where a row does, so that the next one finds a broadcast row as it left it.
int64_t space_tile(const space *s, int64_t position, int64_t count, int64_t most);

#endif
