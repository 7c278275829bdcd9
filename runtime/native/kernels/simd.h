// The primitives of the expression language on vectors, bit for bit as rlx_ops.h has them.
//
// A V_ value is several machine vectors side by side, so that a polynomial's dependent steps
// overlap. SIMD_HEADER supplies the few N_ operations that C's vector operators cannot spell.
#ifndef SIMD_H
#define SIMD_H

// Without optimization, inlining only makes a debug or sanitized build several times as slow.
#ifdef __OPTIMIZE__
#define V_INLINE static inline __attribute__((always_inline))
#else
#define V_INLINE static inline
#endif
#define DECLARE_MACHINE_VECTORS(bytes)                          \
    enum { N_LANES = (bytes) / 4 };                             \
    typedef float N_f32 __attribute__((vector_size(bytes)));    \
    typedef int32_t N_i32 __attribute__((vector_size(bytes)));  \
    typedef uint32_t N_u32 __attribute__((vector_size(bytes))); \
    typedef double N_f64 __attribute__((vector_size(bytes)));   \
    typedef int64_t N_i64 __attribute__((vector_size(bytes)));  \
    typedef uint64_t N_u64 __attribute__((vector_size(bytes)));

enum { V_PARTS = 4 };

#include SIMD_HEADER

// Without registers for truths, one is all ones or all zeros in its lane.
#ifndef N_COMPARE
#define N_COMPARE(type, sign, float_code, whole_code, a, b) ((a) sign (b))
#define N_CHOOSE(width, c, a, b) N_select((N_i32)(c), (N_i32)(a), (N_i32)(b))
#endif

// Of 32 bits. There are half as many of 64.
enum { V_LANES = V_PARTS * N_LANES, V_BYTES = V_PARTS * sizeof(N_f32) };

// Written out, since thousands of inlined loops take the compiler a minute to unroll.
#define IN_PART(index, ...) { enum { Part = index }; __VA_ARGS__; }
#define EACH_PART(...) \
    IN_PART(0, __VA_ARGS__) IN_PART(1, __VA_ARGS__) IN_PART(2, __VA_ARGS__) IN_PART(3, __VA_ARGS__)
#define V_LANE(vector) (vector).part[Part][Lane]
#define V_EACH_LANE(vector)                    \
    for (int Part = 0; Part < V_PARTS; Part++) \
        for (size_t Lane = 0; Lane < sizeof(N_f32) / sizeof V_LANE(vector); Lane++)
#define V_rarely(condition) __builtin_expect(condition, 0)

typedef int32_t N_unaligned __attribute__((vector_size(sizeof(N_i32)), aligned(1), may_alias));

// `streams` needs an address that is aligned to a machine vector.
V_INLINE void N_store(void *to, N_i32 a, bool streams) {
    streams ? N_stream(to, a) : (void)(*(N_unaligned *)to = a);
}

// A long computation leaves the processor too few loads in flight to hide the memory's latency.
// A short one runs faster without this.
V_INLINE const void *V_prefetched(const void *from, size_t bytes) {
    enum { DISTANCE_BYTES = 2048 };
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)from + DISTANCE_BYTES + offset));
    return from;
}

// `value` is an expression in A, B and C, the machine vectors of one part.
#define A a.part[Part]
#define B b.part[Part]
#define C c.part[Part]
#define V(type) EXPAND_AND_JOIN(V, type)
#define N(type) EXPAND_AND_JOIN(N, type)
#define V_NAME(name, type) EXPAND_AND_JOIN(V_##name, type)
#define N_NAME(name, type) EXPAND_AND_JOIN(N_##name, type)
#define DEFINE(result, name, parameters, value)          \
    V_INLINE V(result) name parameters {                 \
        V(result) y;                                     \
        EACH_PART(y.part[Part] = (N(result))(value))     \
        return y;                                        \
    }
#define UNARY(name, type, result, value) DEFINE(result, V_NAME(name, type), (V(type) a), value)
#define BINARY(name, type, result, value) \
    DEFINE(result, V_NAME(name, type), (V(type) a, V(type) b), value)
#define SELECT(c, a, b) N_select((N_i32)(c), (N_i32)(a), (N_i32)(b))

#define WIDTH 32
#define FLOAT f32
#define INT i32
#define UINT u32
#define TRUTH bool32
#include "simd_width.h"

#define WIDTH 64
#define FLOAT f64
#define INT i64
#define UINT u64
#define TRUTH bool64
#include "simd_width.h"

V_INLINE N_i32 N_to_int(N_f32 a) {
    const N_i32 fits = (a >= -0x1p31f) & (a < 0x1p31f);
    const N_i32 saturated = ((a > 0.0f) & INT32_MAX) | ((a < 0.0f) & INT32_MIN);
    return N_select(fits, __builtin_convertvector((N_f32)((N_i32)a & fits), N_i32), saturated);
}
UNARY(to_int, f32, i32, N_to_int(A))

// By the low three bits of each lane.
DEFINE(f32, V_one_of_eight_f32, (const void *table, V_i32 a), N_one_of_eight(table, A))
DEFINE(i32, V_one_of_eight_i32, (const void *table, V_i32 a), N_one_of_eight(table, A))
DEFINE(u32, V_one_of_eight_u32, (const void *table, V_i32 a), N_one_of_eight(table, A))

DEFINE(f32, V_load_float16, (const uint16_t *from), N_from_halves(from + Part * N_LANES))
DEFINE(f32, V_load_bfloat16, (const uint16_t *from), N_from_shorts(from + Part * N_LANES) << 16)

V_INLINE void V_store_float16(uint16_t *to, V_f32 a, bool streams) {
    N_store(to, N_to_halves(a.part[0], a.part[1]), streams);
    N_store(to + 2 * N_LANES, N_to_halves(a.part[2], a.part[3]), streams);
}

// The one NaN stays a NaN under this rounding.
V_INLINE void V_store_bfloat16(uint16_t *to, V_f32 value, bool streams) {
    V_u32 a = V_bits_f32(value);
    EACH_PART(A += 0x7FFF + (A >> 16 & 1))
    N_store(to, N_high_shorts(a.part[0], a.part[1]), streams);
    N_store(to + 2 * N_LANES, N_high_shorts(a.part[2], a.part[3]), streams);
}

#undef A
#undef B
#undef C
#undef V
#undef N

#endif
