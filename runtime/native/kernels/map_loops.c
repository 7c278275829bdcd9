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
#define READ(at, index) _Generic(kind, VECTOR_KINDS(load, at(inputs[index] + (i & masks[index]))) default: inputs[index][i])
#define PREFETCHED(address) V_prefetched(address, V_BYTES)
#define INPUT(index) READ(, index)
#define PREFETCHED_INPUT(index) READ(PREFETCHED, index)
#define PARAM(index) _Generic(kind, VECTOR_KINDS(splat, params[index]) default: params[index])

#define SCALAR_f32 float
#define SCALAR_f64 double
#define NUMBER_TYPE(type) type
#define TRUTH_TYPE(type) uint8_t

#ifdef SIMD_HEADER
enum { REPEAT_LENGTH = V_LANES };
#else
enum { REPEAT_LENGTH = 0 };
#endif

static inline bool has_repeats(const map_span *span) {
    return REPEAT_LENGTH > 0 && (span->repeats[0] | span->repeats[1] | span->repeats[2]);
}

// How the few float64 loops that have no vectors take an input that repeats.
static void in_pieces(map_loop loop, const map_span *span, size_t result_size) {
    for (size_t done = 0; done < span->count; done += REPEAT_LENGTH) {
        const size_t left = span->count - done;
        map_span piece = {.output = (char *)span->output + done * result_size,
                          .count = left < (size_t)REPEAT_LENGTH + 1 ? left : REPEAT_LENGTH,
                          .params = span->params};
        for (int input = 0; input < MAX_INPUTS && span->inputs[input]; input++)
            piece.inputs[input] = (const double *)span->inputs[input] + (done & INDEX_MASK(input));
        loop(&piece);
    }
}

#define SCALAR_LOOP(name, type, result, value)                \
    static void name(const map_span *span) {                  \
        if (_Generic((type)0, double: has_repeats(span), default: false))  \
            return in_pieces(name, span, sizeof(result##_TYPE(type)));     \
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
#define UNLESS_FLAT(dy, slope) (((((slope) == 0) & !isfinite(dy)) ? 0 : (dy)) * (slope))

#ifdef SIMD_HEADER

#include "rlx_vector.h"

// The last few elements go through the same code as the rest: as part of one more whole vector, or
// else in padded copies.
__attribute__((noinline)) static void map_tail(map_loop loop, const map_span *span, size_t done,
                                               size_t size, size_t result_size) {
    _Alignas(CACHE_LINE) char padded[MAX_INPUTS + 1][V_BYTES];
    const size_t left = span->count - done, lanes = V_BYTES / size;
    bool overlaps = done && !span->streams;
    for (int input = 0; input < MAX_INPUTS; input++) overlaps &= span->inputs[input] != span->output;
    const size_t start = overlaps ? span->count - lanes : done;
    char *target = (char *)span->output + start * result_size;
    map_span whole = {.output = overlaps ? target : padded[MAX_INPUTS], .count = lanes, .params = span->params};
    for (int input = 0; input < MAX_INPUTS && span->inputs[input]; input++) {
        const char *values = (const char *)span->inputs[input] + (start & INDEX_MASK(input)) * size;
        whole.inputs[input] = overlaps ? values : padded[input];
        if (overlaps) continue;
        if (size == sizeof(float)) {
            V_store_u32(padded[input], V_splat_u32(*(const uint32_t *)values), false);
        } else {
            V_store_u64(padded[input], V_splat_u64(*(const uint64_t *)values), false);
        }
        memcpy(padded[input], values, left * size);
    }
    loop(&whole);
    if (!overlaps) memcpy(target, whole.output, left * result_size);
}

#define VECTOR_KINDS(name, value) V_f32: V_##name##_f32(value), V_f64: V_##name##_f64(value),
#define VECTOR_FUNCTION(name) rlx_vector_##name
#define VECTOR_TIMES(type, dy, slope) V_mul_##type(dy, slope)
#define VECTOR_UNLESS_FLAT(type, dy, slope) V_unless_flat_##type(dy, slope)
#define STORE_NUMBER(type, to, value) V_store_##type(to, V_one_nan_##type(value), streams)
#define STORE_TRUTH(type, to, value) STORE_TRUTH_##type(to, value, streams)
#define STORE_TRUTH_f32 V_store_bool32
#define STORE_TRUTH_f64 V_store_bool64
#define VECTOR_LOOP(name, type, result, value)                                             \
    static void name(const map_span *span) {                                               \
        READ_SPAN(SCALAR_##type)                                                           \
        __attribute__((unused)) V_##type kind;                                             \
        result##_TYPE(SCALAR_##type) *output = span->output;                               \
        const bool streams = span->streams && (uintptr_t)output % sizeof(N_f32) == 0;      \
        const size_t lanes = V_BYTES / sizeof **inputs;                                    \
        size_t i = 0;                                                                      \
        for (; i + lanes <= count; i += lanes) STORE_##result(type, output + i, value);    \
        if (i < count) map_tail(name, span, i, sizeof **inputs, sizeof *output);           \
    }

static void end_streaming(void) { N_end_streaming(); }

#else

#define VECTOR_KINDS(name, value)
#define VECTOR_FUNCTION(name) rlx_##name
#define VECTOR_TIMES(type, dy, slope) TIMES(dy, slope)
#define VECTOR_UNLESS_FLAT(type, dy, slope) UNLESS_FLAT(dy, slope)
#define VECTOR_LOOP(name, type, result, value) SCALAR_LOOP(name, SCALAR_##type, result, value)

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
    .end_streaming = end_streaming,
};
