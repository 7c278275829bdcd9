// Prints a digest of every op on every dtype, to compare builds. It needs only the public header.
// Usage: digests INSTRUCTION_SET
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "rlxops.h"

enum { ROWS = 23, COLUMNS = 71, COUNT = ROWS * COLUMNS, DTYPES = RLX_FLOAT64 + 1, MAX_IDS = 256 };

static const int64_t sizes[DTYPES] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
static const char *const names[DTYPES] = {"bool",     "int8",    "uint8",  "int16",  "uint16",
                                          "int32",    "uint32",  "int64",  "uint64", "float16",
                                          "bfloat16", "float32", "float64"};

typedef struct {
    uint64_t data[COUNT];
    int64_t shape[2], strides[2];
    rlx_array array;
} matrix;

static matrix a, b, moderate, out;

static const rlx_array *shaped(matrix *m, int dtype, int64_t rows, int64_t columns) {
    m->shape[0] = rows;
    m->shape[1] = columns;
    m->strides[0] = columns * sizes[dtype];
    m->strides[1] = sizes[dtype];
    m->array = (rlx_array){m->data, dtype, 0, 2, m->shape, m->strides};
    return &m->array;
}

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 32;
}

// Special values come first, repeating every `period`, and the last rows are raw bits.
static void fill(matrix *m, int dtype, int period, int raw_rows) {
    static const float specials[] = {0.0f,  -0.0f,     1,   -1,     0.5f,  -2.5f,  3,     -3,
                                     2e-45f, INFINITY, -INFINITY, NAN, 3e38f, -3e9f, -100, 32, 1e5f};
    const bool is_float = dtype >= RLX_FLOAT16;
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i < period * 17 ? specials[i % period]
                                    : (float)((int)(next_random() % 200001) - 100000) / 8192;
    static matrix wide;
    memcpy(wide.data, values, sizeof values);
    const rlx_array *from = shaped(&wide, RLX_FLOAT32, ROWS, COLUMNS);
    const rlx_array *to = shaped(m, dtype, ROWS, COLUMNS);
    // The larger of x and x is x, in the output's dtype.
    if (is_float && rlx_binary(RLX_BINARY_DEFAULT_MAX, from, from, to, NULL, 0)) exit(1);
    for (int i = 0; i < COUNT; i++) {
        const bool is_raw = i >= COUNT - raw_rows * COLUMNS;
        const uint64_t bits = is_raw ? next_random() : next_random() % 80 - 10;
        if (is_raw || !is_float) memcpy((char *)m->data + i * sizes[dtype], &bits, sizes[dtype]);
    }
}

static void report(const char *call, int op, int dtype, int status) {
    if (status == RLX_ERROR_OPCODE || status == RLX_ERROR_DTYPE) return;
    if (status) {
        fprintf(stderr, "%s %d: %s\n", call, op, rlx_status_text(status));
        exit(1);
    }
    const unsigned char *bytes = (const void *)out.data;
    uint64_t digest = 0;
    for (int64_t i = 0; i < out.shape[0] * out.strides[0]; i++)
        digest = (digest ^ digest >> 29 ^ bytes[i]) * 0x9E3779B97F4A7C15u + 1;
    printf("%s %d %s %016" PRIx64 "\n", call, op, names[dtype], digest);
}

static void elementwise(int op, int dtype) {
    const rlx_array *x = &a.array, *y = &b.array, *dy = &moderate.array;
    const rlx_array *result = shaped(&out, dtype, ROWS, COLUMNS);
    report("unary", op, dtype, rlx_unary(op, x, result, NULL, 0));
    report("unary_backward", op, dtype, rlx_unary_backward(op, x, dy, result, NULL, 0));
    report("binary", op, dtype, rlx_binary(op, x, y, result, NULL, 0));
    report("backward_a", op, dtype, rlx_binary_backward(op, 0, x, y, dy, result, NULL, 0));
    report("backward_b", op, dtype, rlx_binary_backward(op, 1, x, y, dy, result, NULL, 0));
    result = shaped(&out, RLX_BOOL, ROWS, COLUMNS);
    report("compare", op, dtype, rlx_compare(op, dtype, x, y, result, NULL, 0));
}

static void reductions(int op, int dtype) {
    const rlx_window small[] = {{2, 1, 1, 1, 0}, {3, 2, 2, 2, 2}}, wide[] = {{64, 2, 1, 0, 0}};
    const rlx_array *x = &a.array, *tame = &moderate.array;
    report("reduce_all", op, dtype, rlx_reduce(op, tame, shaped(&out, dtype, 1, 1)));
    report("reduce_rows", op, dtype, rlx_reduce(op, x, shaped(&out, dtype, ROWS, 1)));
    report("reduce_columns", op, dtype, rlx_reduce(op, tame, shaped(&out, dtype, 1, COLUMNS)));
    report("pool_small", op, dtype, rlx_pool(op, x, shaped(&out, dtype, ROWS, 36), small, 2, 0));
    report("pool_wide", op, dtype, rlx_pool(op, x, shaped(&out, dtype, ROWS, 4), wide, 1, 1));
}

int main(int count, char **arguments) {
    if (count != 2 || rlx_set_isa(arguments[1]) || strcmp(rlx_build_hash(), RLX_BUILD_HASH))
        return 2;
    for (int dtype = 0; dtype < DTYPES; dtype++) {
        // Periods with no common factor pair each special value of one with each of the other.
        fill(&a, dtype, 17, 10);
        fill(&b, dtype, 16, 5);
        fill(&moderate, dtype, 0, 0);
        for (int op = 0; op < MAX_IDS; op++) {
            elementwise(op, dtype);
            reductions(op, dtype);
        }
    }
    return 0;
}
