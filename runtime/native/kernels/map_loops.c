// The shapes of the elementwise loops. rlx_map_loops.h fills one in for each op and type.
#include "build.h"

// An input that repeats is read at index 0 throughout, where it stays in the nearest cache.
#define INDEX_MASK(input) ((size_t)span->repeats[input] - 1)

#define READ_SPAN(type)                                                           \
    const type *inputs[] = {span->inputs[0], span->inputs[1], span->inputs[2]};   \
    const size_t count = span->count;                                             \
    type params[PARAM_SLOTS];                                                     \
    for (int slot = 0; slot < PARAM_SLOTS; slot++) params[slot] = (type)span->params[slot]; \
    const size_t masks[] = {INDEX_MASK(0), INDEX_MASK(1), INDEX_MASK(2)};         \
    (void)inputs;                                                                 \
    (void)masks;                                                                  \
    (void)params;

// The type of a loop's variable `kind` says whether these read one element or a vector.
#define READ(load, index) _Generic(kind, VECTOR_KIND(load((const float *)inputs[index] + (i & masks[index]))) default: inputs[index][i])
#define INPUT(index) READ(V_load, index)
#define PREFETCHED_INPUT(index) READ(V_load_and_prefetch, index)
#define PARAM(index) _Generic(kind, VECTOR_KIND(V_splat_f32((float)params[index])) default: params[index])

#define NUMBER_TYPE(type) type
#define TRUTH_TYPE(type) uint8_t

#define SCALAR_LOOP(name, type, result, value)                \
    static void name(const map_span *span) {                  \
        READ_SPAN(type)                                       \
        __attribute__((unused)) type kind;                    \
        result##_TYPE(type) *output = span->output;           \
        INDEPENDENT for (size_t i = 0; i < count; i++) {      \
            result##_TYPE(type) y = value;                    \
            output[i] = ONE_NAN(y);                           \
        }                                                     \
    }

// dy times a slope. On a flat piece the gradient is 0, even where dy is not finite.
#define TIMES(dy, slope) ((dy) * (slope))
#define UNLESS_FLAT(dy, slope) ((((slope) == 0) & !isfinite(dy) ? 0 : (dy)) * (slope))

#ifdef SIMD_HEADER

#include "rlx_vector.h"

V_INLINE V_f32 vector_unless_flat(V_f32 dy, V_f32 slope) {
    const V_f32 zero = V_splat_f32(0);
    const V_f32 finite = V_select_f32(V_lt_f32(V_abs_f32(dy), V_splat_f32(INFINITY)), dy, zero);
    return V_mul_f32(V_select_f32(V_eq_f32(slope, zero), finite, dy), slope);
}

// The last few elements go through the same code as the rest, in padded copies.
__attribute__((noinline)) static void map_tail(map_loop loop, const map_span *span, size_t done,
                                               size_t result_size) {
    float padded[MAX_INPUTS + 1][V_LANES];
    const size_t left = span->count - done;
    map_span whole = {.output = padded[MAX_INPUTS], .count = V_LANES, .params = span->params};
    for (int input = 0; input < MAX_INPUTS && span->inputs[input]; input++) {
        const float *values = (const float *)span->inputs[input] + (done & INDEX_MASK(input));
        for (size_t lane = 0; lane < V_LANES; lane++) padded[input][lane] = values[0];
        memcpy(padded[input], values, left * sizeof *values);
        whole.inputs[input] = padded[input];
    }
    loop(&whole);
    memcpy((char *)span->output + done * result_size, whole.output, left * result_size);
}

enum { REPEAT_LENGTH = V_LANES };

#define VECTOR_KIND(value) V_f32: value,
#define FLOAT32_FUNCTION(name) rlx_vector_##name
#define FLOAT32_TIMES V_mul_f32
#define FLOAT32_UNLESS_FLAT vector_unless_flat
#define STORE_NUMBER(to, value) V_store(to, value, streams)
#define STORE_TRUTH(to, value) V_store_truth(to, value, streams)
#define FLOAT32_LOOP(name, result, value)                                                  \
    static void name(const map_span *span) {                                               \
        READ_SPAN(float)                                                                   \
        __attribute__((unused)) V_f32 kind;                                                \
        result##_TYPE(float) *output = span->output;                                       \
        const bool streams = span->streams && (uintptr_t)output % sizeof(N_f32) == 0;      \
        size_t i = 0;                                                                      \
        for (; i + V_LANES <= count; i += V_LANES) STORE_##result(output + i, value);      \
        if (i < count) map_tail(name, span, i, sizeof *output);                            \
    }

static void end_streaming(void) { N_end_streaming(); }

#else

enum { REPEAT_LENGTH = 0 };

#define VECTOR_KIND(value)
#define FLOAT32_FUNCTION(name) rlx_##name
#define FLOAT32_TIMES TIMES
#define FLOAT32_UNLESS_FLAT UNLESS_FLAT
#define FLOAT32_LOOP(name, result, value) SCALAR_LOOP(name, float, result, value)

static void end_streaming(void) {}

#endif

// The operands may differ in type, and a NaN stays as it is.
#define PRIMITIVE_LOOP(name, result_type, a_type, b_type, c_type, value)              \
    static void name(const map_span *span) {                                          \
        __attribute__((unused)) const a_type *a = span->inputs[0];                    \
        __attribute__((unused)) const b_type *b = span->inputs[1];                    \
        __attribute__((unused)) const c_type *c = span->inputs[2];                    \
        result_type *output = span->output;                                           \
        const size_t count = span->count;                                             \
        INDEPENDENT for (size_t i = 0; i < count; i++) output[i] = (result_type)(value); \
    }
// With no branch around a load, so that it vectorizes.
#define CHOOSE(truth, a, b) ((b) ^ (((a) ^ (b)) & -(__typeof__((a) + 0))((truth) != 0)))

#define SPREAD(type)                                                       \
    for (size_t i = 0; i < count; i++) {                                   \
        const type value = ((const type *)values)[i];                      \
        for (size_t k = 0; k < times; k++) ((type *)to)[i * times + k] = value; \
    }

static void spread(void *to, const void *values, size_t count, size_t times, size_t size) {
    switch (size) {
        case 1: SPREAD(uint8_t) break;
        case 2: SPREAD(uint16_t) break;
        case 4: SPREAD(uint32_t) break;
        default: SPREAD(uint64_t) break;
    }
}

#include "rlx_map_loops.h"
#include "rlx_step_loops.h"

const map_kernels FOR_THIS_ISA(map) = {
    .unary = pick_unary,
    .unary_backward = pick_unary_backward_0,
    .binary = pick_binary,
    .binary_backward = {pick_binary_backward_0, pick_binary_backward_1},
    .compare = pick_compare,
    .steps = step_loops,
    .step_count = sizeof step_loops / sizeof *step_loops,
    .op_step_count = OP_STEP_COUNT,
    .repeat_length = REPEAT_LENGTH,
    .spread = spread,
    .end_streaming = end_streaming,
};
