// What each instruction set's build of kernels/ offers: loops over adjacent, aligned elements.
#ifndef KERNELS_H
#define KERNELS_H

#include "rlxops.h"

// The first counts the dtypes of elements. The second is for tables that have RLX_TOTAL too.
enum { DTYPES = RLX_FLOAT64 + 1, ARRAY_DTYPES = RLX_TOTAL + 1 };
enum { MAX_INPUTS = 3, PARAM_SLOTS = RLX_PARAM_SLOTS + 1 };

enum { CACHE_LINE = 64, PAGE = 4096 };

// Asks for the bytes from `begin` to `end` past an address, which may lie beyond its array. They
// go to the second cache, since the first holds the tiles.
static inline void prefetch_ahead(const void *address, int64_t begin, int64_t end) {
    enum { FOR_READING = 0, OUTER_CACHE = 2 };
    // GCC takes a function that only prefetches to have no effect, and drops its calls.
    __asm__ volatile("");
    for (int64_t offset = begin; offset < end; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)offset), FOR_READING,
                           OUTER_CACHE);
}

// The types that loops compute in.
typedef enum { I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, I128, PAIR, ELEMENTS } element;

// A total of unlimited range, as range_loops.h has it. Once it is finished, `value` is the nearest
// float64, and `extra` is one that rounds to the nearest value of a narrower type.
typedef struct {
    double value, extra;
} pair;

typedef void (*convert_loop)(void *to, const void *from, size_t count);

typedef struct {
    // Unused ones are NULL.
    const void *inputs[MAX_INPUTS];
    void *output;
    size_t count;
    const double *params;
    // The output is too large to be worth caching.
    bool streams;
    // The input is one value, which stands `repeat_length` times, or `count` times if that is less.
    bool repeats[MAX_INPUTS];
} map_span;

typedef void (*map_loop)(const map_span *span);

typedef struct {
    int param_count;
    double defaults[PARAM_SLOTS];
    map_loop loops[ELEMENTS];
} map_op;

typedef struct {
    const map_op *(*unary)(int op);
    const map_op *(*unary_backward)(int op);
    const map_op *(*binary)(int op);
    const map_op *(*binary_backward[2])(int op);
    const map_op *(*compare)(int op);
    // What the steps of a program call.
    const map_loop *steps;
    // The ops' own come first.
    int step_count, op_step_count;
    // For the ops' float loops. Where it is 0, and in other loops, no input may be marked as
    // repeating.
    int repeat_length;
    // Makes streamed stores visible to other threads.
    void (*end_streaming)(void);
} map_kernels;

// Most cores draw more from memory along several distant lines at once than along one.
enum { LINES = 4 };
enum { MOST_RUNS = 64 };
// A fold joins value i into lane i % FOLD_LANES, and then the lanes. That is the same for every
// instruction set, since the grouping decides how a sum rounds.
enum { FOLD_LANES = 32 };

typedef struct {
    element total;
    void (*start)(void *totals, size_t count);
    // Joins value i into total i, for each of 1 to LINES rows in turn.
    void (*add_rows)(void *totals, const void *const *rows, int row_count, size_t count);
    void (*merge)(void *totals, const void *other_totals, size_t count);
    // Joins every value into one total.
    void (*fold)(void *total, const void *values, size_t count);
    // Joins every value of line i into total i.
    void (*fold_lines)(void *totals, const void *const lines[LINES], size_t count);
    // The same for one line, bit for bit. It prefetches all of what follows, or only the start of
    // each page. Pairs have none.
    void (*fold_line)(void *total, const void *values, size_t count, bool asks_for_all);
    // Total i is the join of columns[i * stride + tap * dilation] over the taps.
    void (*slide)(void *totals, const void *columns, size_t count, const rlx_window *window);
    // Total i took sizes[i] * size elements, or `size` where sizes is NULL.
    void (*finish)(void *totals, size_t count, const double *sizes, double size);
    // Total i is the join of `carry` and the values up to i, or from i on. `carry` takes them all
    // in.
    void (*scan)(void *carry, void *totals, const void *values, size_t count, bool backwards);
    // Joins run i of `count` values into total i. The runs are adjacent, and MOST_RUNS at most.
    void (*fold_runs)(void *totals, const void *values, size_t runs, size_t count);
} reduce_loops;

typedef struct {
    bool allows_empty;
    // Whether `finish` looks at the sizes.
    bool counts;
    const reduce_loops *loops[ELEMENTS];
    // The rest is for linear ops. These loops are for the elements that plain totals may not hold.
    const reduce_loops *on_pairs[ELEMENTS];
    // From float64 totals.
    convert_loop to_pairs;
    // Whether an underflow on the way can spoil a result.
    bool may_underflow;
} reduce_op;

typedef struct {
    const reduce_op *(*reduce)(int op);
    const reduce_op *(*pool)(int op);
} reduce_kernels;

// NULL marks a conversion that is not offered.
typedef struct {
    convert_loop load[ARRAY_DTYPES][ELEMENTS];
    convert_loop store[ELEMENTS][ARRAY_DTYPES];
    // From a 64-bit integer to a float64 that rounds to the nearest value of a narrower type.
    convert_loop load_to_odd[ARRAY_DTYPES];
} convert_kernels;

// Distances are in bytes: from a row to the next, and from an element to the next.
typedef struct {
    char *to;
    const char *from;
    int64_t rows, length, to_row, to_step, from_row, from_step;
} row_copy;

// Of elements of that size, at any alignment.
typedef void (*copy_loop)(const row_copy *copy, int64_t size);

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    const map_kernels *map;
    const reduce_kernels *reduce;
    const convert_kernels *convert;
    copy_loop copy;
} instruction_set;

const instruction_set *current_isa(void);
bool prefers_one_line(void);
bool gains_from_prefetching_all(void);

#endif
