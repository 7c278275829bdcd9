// The passes that a pool's indices and its gradient are made of. They move values between windows
// and elements, and know no op. Their loops take dense arrays, so any other is copied.
#ifndef GATHERS_H
#define GATHERS_H

#include "../threads.h"
#include "../tiles.h"
#include "../window.h"

enum { MOST_GATHERED = 2 };

// A plane is the pooled axes at one index of the others.
typedef struct {
    int gather;
    bool counts_padding;
    pool_axis axes[POOL_AXES];
    // In one plane: the elements, the windows, and the room for one window's taps.
    int64_t planes, elements, windows, taps;
    int64_t taps_along[POOL_AXES];
    // Whether the values of a spread are one for each tap.
    bool is_by_tap;
    // Of the first input, or of the output where there is none.
    element type;
    const void *inputs[MOST_GATHERED];
    void *output;
} gather_job;

// A window's taps are numbered from its first one in the input. This is the first in one row.
static inline int64_t tap_number(const gather_job *job, int64_t depth, int64_t height) {
    return (depth * job->taps_along[HEIGHT] + height) * job->taps_along[WIDTH];
}

int run_gather(const rlx_program *program, const rlx_array *arrays, const int64_t *shape, int ndim);

// The places, the counts or the taps.
int run_each_window(const gather_job *job);
int run_spread(const gather_job *job);

// Stands for an array, with aligned elements of one type in C order.
typedef struct {
    const rlx_array *given;
    element type;
    void *data;
    bool is_copy;
} dense_array;

int open_dense(dense_array *dense, const rlx_array *given, element type);
// These do nothing unless it is a copy.
int load_dense(const dense_array *dense);
int store_dense(const dense_array *dense);
void close_dense(const dense_array *dense);

#endif
