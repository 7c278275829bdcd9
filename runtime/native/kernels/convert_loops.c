// Conversions between the dtypes of arrays and the types that loops compute in.
#include "build.h"

#define BITS rlx_prim_bits_f32
#define FROM_BITS rlx_prim_from_bits_u32

static inline float from_half(uint16_t half) {
    const uint32_t magnitude = half & 0x7FFFu, shifted = magnitude << 13;
    const float size = magnitude < 0x400u    ? (float)(int32_t)magnitude * 0x1p-24f
                       : magnitude < 0x7C00u ? FROM_BITS(shifted + ((127u - 15u) << 23))
                                             : FROM_BITS(shifted | 0x7F800000u);
    return FROM_BITS(BITS(size) | (uint32_t)(half & 0x8000u) << 16);
}

static inline uint32_t shift_to_nearest_even(uint32_t bits, int by) {
    return (bits + ((1u << (by - 1)) - 1u) + ((bits >> by) & 1u)) >> by;
}

static inline uint16_t to_half(float value) {
    const float size = fabsf(value);
    // Floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding.
    const uint32_t subnormal = BITS(size + 0.5f) - BITS(0.5f);
    const uint32_t normal = shift_to_nearest_even(BITS(size) - ((127u - 15u) << 23), 13);
    const uint32_t magnitude = size < 0x1p-14f ? subnormal : size < 65520.0f ? normal : 0x7C00u;
    return (uint16_t)(value != value ? 0x7E00u : magnitude | (BITS(value) >> 16 & 0x8000u));
}

static inline float from_bfloat(uint16_t value) { return FROM_BITS((uint32_t)value << 16); }

// The one NaN that loops give stays a NaN under this rounding.
static inline uint16_t to_bfloat(float value) { return (uint16_t)shift_to_nearest_even(BITS(value), 16); }

// Truncates, and marks an inexact result as odd, so that a second, coarser rounding is right.
static inline float to_odd_float(double value) {
    const float nearest = (float)value;
    const uint32_t overshoots = fabs((double)nearest) > fabs(value);
    return FROM_BITS((BITS(nearest) - overshoots) | ((double)nearest != value && value == value));
}

// The same for an integer, of which float64 holds 53 bits. Those below 2^11 leave only their mark.
#define TO_ODD_DOUBLE(value)                   \
    (fabs((double)(value)) < 0x1p53 ? (value) \
                                    : ((value) | (((value) & 0x7FF) + 0x7FF)) & ~0x7FFLL)

#define CONVERSION(name, from_type, to_type, convert)                          \
    static void name(void *to, const void *from, size_t count) {               \
        to_type *restrict output = to;                                         \
        const from_type *restrict input = from;                                \
        for (size_t i = 0; i < count; i++) output[i] = (to_type)(convert(input[i])); \
    }
#define AS_IS(value) (value)
#define AS_TRUTH(value) ((value) != 0)
#define HALF_OF_DOUBLE(value) to_half(to_odd_float(value))
#define BFLOAT_OF_DOUBLE(value) to_bfloat(to_odd_float(value))
#define DOUBLE_OF_PAIR(total) (total).value
#define SINGLE_OF_PAIR(total) (total).extra
#define HALF_OF_PAIR(total) HALF_OF_DOUBLE((total).extra)
#define BFLOAT_OF_PAIR(total) BFLOAT_OF_DOUBLE((total).extra)

#define FLOAT_ELEMENTS(X, ...) X(F32, float, __VA_ARGS__) X(F64, double, __VA_ARGS__)
#define ALL_ELEMENTS(X, ...)                                                                      \
    X(I8, int8_t, __VA_ARGS__) X(U8, uint8_t, __VA_ARGS__) X(I16, int16_t, __VA_ARGS__)           \
    X(U16, uint16_t, __VA_ARGS__) X(I32, int32_t, __VA_ARGS__) X(U32, uint32_t, __VA_ARGS__)      \
    X(I64, int64_t, __VA_ARGS__) X(U64, uint64_t, __VA_ARGS__) X(I128, __int128, __VA_ARGS__)     \
    FLOAT_ELEMENTS(X, __VA_ARGS__)
#define LOADS(X)                                                                                  \
    ALL_ELEMENTS(X, BOOL, uint8_t, AS_TRUTH)                                                      \
    ALL_ELEMENTS(X, INT8, int8_t, AS_IS) ALL_ELEMENTS(X, UINT8, uint8_t, AS_IS)                   \
    ALL_ELEMENTS(X, INT16, int16_t, AS_IS) ALL_ELEMENTS(X, UINT16, uint16_t, AS_IS)               \
    ALL_ELEMENTS(X, INT32, int32_t, AS_IS) ALL_ELEMENTS(X, UINT32, uint32_t, AS_IS)               \
    ALL_ELEMENTS(X, INT64, int64_t, AS_IS) ALL_ELEMENTS(X, UINT64, uint64_t, AS_IS)               \
    X(F64, double, FLOAT16, uint16_t, from_half) FLOAT_ELEMENTS(X, BFLOAT16, uint16_t, from_bfloat) \
    FLOAT_ELEMENTS(X, FLOAT32, float, AS_IS) FLOAT_ELEMENTS(X, FLOAT64, double, AS_IS)
#define STORES(X)                                                                                 \
    X(U8, uint8_t, BOOL, uint8_t, AS_TRUTH) X(F32, float, BFLOAT16, uint16_t, to_bfloat)          \
    X(F64, double, FLOAT16, uint16_t, HALF_OF_DOUBLE) X(F64, double, FLOAT32, float, AS_IS)       \
    X(F64, double, BFLOAT16, uint16_t, BFLOAT_OF_DOUBLE)                                          \
    X(PAIR, pair, FLOAT64, double, DOUBLE_OF_PAIR) X(PAIR, pair, FLOAT32, float, SINGLE_OF_PAIR)  \
    X(PAIR, pair, FLOAT16, uint16_t, HALF_OF_PAIR) X(PAIR, pair, BFLOAT16, uint16_t, BFLOAT_OF_PAIR)

#define DEFINE_LOAD(element, type, dtype, stored, convert) CONVERSION(load_##dtype##_##element, stored, type, convert)
#define DEFINE_STORE(element, type, dtype, stored, convert) CONVERSION(store_##element##_##dtype, type, stored, convert)
LOADS(DEFINE_LOAD)
STORES(DEFINE_STORE)
CONVERSION(signed_to_odd, int64_t, double, TO_ODD_DOUBLE)
CONVERSION(unsigned_to_odd, uint64_t, double, TO_ODD_DOUBLE)

static void load_halves(void *to, const void *from, size_t count) {
    float *output = to;
    const uint16_t *input = from;
    size_t i = 0;
#ifdef SIMD_HEADER
    for (; i + N_LANES <= count; i += N_LANES) N_store(output + i, (N_i32)N_from_halves(input + i), false);
#endif
    for (; i < count; i++) output[i] = from_half(input[i]);
}

static void store_halves(void *to, const void *from, size_t count) {
    uint16_t *output = to;
    const float *input = from;
    size_t i = 0;
#ifdef SIMD_HEADER
    for (; i + V_LANES <= count; i += V_LANES) V_store_float16(output + i, V_load_f32(input + i), false);
#endif
    for (; i < count; i++) output[i] = to_half(input[i]);
}

#define LIST_LOAD(element, type, dtype, stored, convert) [RLX_##dtype][element] = load_##dtype##_##element,
#define LIST_STORE(element, type, dtype, stored, convert) [element][RLX_##dtype] = store_##element##_##dtype,

const convert_kernels FOR_THIS_ISA(convert) = {
    .load = {LOADS(LIST_LOAD) [RLX_FLOAT16][F32] = load_halves},
    .store = {STORES(LIST_STORE) [F32][RLX_FLOAT16] = store_halves},
    .load_to_odd = {[RLX_INT64] = signed_to_odd, [RLX_UINT64] = unsigned_to_odd},
};
