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
    typedef N_i32 N_mask;

enum { V_PARTS = 4 };

#include SIMD_HEADER

enum { V_LANES = V_PARTS * N_LANES };

typedef struct { N_f32 part[V_PARTS]; } V_f32;
typedef struct { N_i32 part[V_PARTS]; } V_i32;
typedef struct { N_u32 part[V_PARTS]; } V_u32;
// All ones or all zeros in each lane.
typedef struct { N_mask part[V_PARTS]; } V_mask;

// Written out, since thousands of inlined loops take the compiler a minute to unroll.
#define IN_PART(index, ...) { enum { Part = index }; __VA_ARGS__; }
#define EACH_PART(...) \
    IN_PART(0, __VA_ARGS__) IN_PART(1, __VA_ARGS__) IN_PART(2, __VA_ARGS__) IN_PART(3, __VA_ARGS__)
#define V_EACH_LANE for (int Part = 0; Part < V_PARTS; Part++) for (int Lane = 0; Lane < N_LANES; Lane++)
#define V_LANE(vector) (vector).part[Part][Lane]
#define V_rarely(condition) __builtin_expect(condition, 0)

// `value` is an expression in A, B and C, the machine vectors of one part.
#define A a.part[Part]
#define B b.part[Part]
#define C c.part[Part]
#define DEFINE(result, name, parameters, value)          \
    V_INLINE V_##result name parameters {                \
        V_##result y;                                    \
        EACH_PART(y.part[Part] = (N_##result)(value))    \
        return y;                                        \
    }
#define UNARY(name, type, result, value) DEFINE(result, V_##name##_##type, (V_##type a), value)
#define BINARY(name, type, result, value) \
    DEFINE(result, V_##name##_##type, (V_##type a, V_##type b), value)

#define EVERY_TYPE(type, scalar)                                                              \
    DEFINE(type, V_splat_##type, (scalar a), a - (N_##type){0})                               \
    DEFINE(type, V_select_##type, (V_mask c, V_##type a, V_##type b), N_select(C, (N_i32)A, (N_i32)B)) \
    BINARY(eq, type, mask, A == B)                                                            \
    BINARY(ne, type, mask, A != B)                                                            \
    BINARY(lt, type, mask, A < B)                                                             \
    BINARY(le, type, mask, A <= B)                                                            \
    BINARY(gt, type, mask, A > B)                                                             \
    BINARY(ge, type, mask, A >= B)

EVERY_TYPE(f32, float)
EVERY_TYPE(i32, int32_t)
EVERY_TYPE(u32, uint32_t)

DEFINE(mask, V_splat_bool, (bool a), (N_i32){0} - (int32_t)a)
DEFINE(mask, V_select_bool, (V_mask c, V_mask a, V_mask b), N_select(C, A, B))
DEFINE(mask, V_both_bool, (V_mask a, V_mask b), A & B)
DEFINE(mask, V_either_bool, (V_mask a, V_mask b), A | B)
DEFINE(mask, V_not_bool, (V_mask a), ~A)

V_INLINE bool V_any(V_mask a) {
    N_mask joined = {0};
    EACH_PART(joined |= A)
    return N_any(joined);
}

#define WHOLE_TYPE(type)                                                               \
    BINARY(add, type, type, (N_u32)A + (N_u32)B)                                       \
    BINARY(sub, type, type, (N_u32)A - (N_u32)B)                                       \
    BINARY(mul, type, type, (N_u32)A * (N_u32)B)                                       \
    UNARY(neg, type, type, -(N_u32)A)                                                  \
    BINARY(and, type, type, A & B)                                                     \
    BINARY(or, type, type, A | B)                                                      \
    BINARY(xor, type, type, A ^ B)                                                     \
    UNARY(invert, type, type, ~A)                                                      \
    BINARY(max, type, type, N_select(A > B, (N_i32)A, (N_i32)B))                       \
    BINARY(min, type, type, N_select(A < B, (N_i32)A, (N_i32)B))                       \
    BINARY(shl, type, type, ((N_u32)A << ((N_u32)B & 31)) & (N_u32)((N_u32)B < 32))    \
    LANE_BY_LANE(div, type)                                                            \
    LANE_BY_LANE(rem, type)
#define LANE_BY_LANE(name, type)                                                  \
    V_INLINE V_##type V_##name##_##type(V_##type a, V_##type b) {                 \
        V_EACH_LANE V_LANE(a) = rlx_prim_##name##_##type(V_LANE(a), V_LANE(b));   \
        return a;                                                                 \
    }

WHOLE_TYPE(i32)
WHOLE_TYPE(u32)
BINARY(shr, i32, i32, A >> ((B | ((N_u32)B > 31)) & 31))
BINARY(shr, u32, u32, (A >> (B & 31)) & (N_u32)(B < 32))
UNARY(abs, i32, i32, N_select(A < 0, (N_i32)(-(N_u32)A), A))
UNARY(abs, u32, u32, A)
UNARY(to_uint, i32, u32, A)
UNARY(to_int, u32, i32, A)
UNARY(to_float, i32, f32, __builtin_convertvector(A, N_f32))
UNARY(bits, f32, u32, A)
UNARY(from_bits, u32, f32, A)

BINARY(add, f32, f32, A + B)
BINARY(sub, f32, f32, A - B)
BINARY(mul, f32, f32, A * B)
BINARY(div, f32, f32, A / B)
UNARY(neg, f32, f32, -A)
UNARY(abs, f32, f32, (N_u32)A & 0x7FFFFFFFu)
BINARY(copysign, f32, f32, ((N_u32)A & 0x7FFFFFFFu) | ((N_u32)B & 0x80000000u))
UNARY(isnan, f32, mask, A != A)
UNARY(sqrt, f32, f32, N_sqrt(A))
UNARY(floor, f32, f32, N_floor(A))
UNARY(ceil, f32, f32, N_ceil(A))
UNARY(trunc, f32, f32, N_trunc(A))
UNARY(round, f32, f32, N_round(A))
DEFINE(f32, V_fma_f32, (V_f32 a, V_f32 b, V_f32 c), N_fma(A, B, C))
#define V_wide_fma_f32 V_fma_f32

// N_max and N_min give their second operand if it is NaN, and may give either of two zeros.
BINARY(max, f32, f32, ((N_i32)N_max(A, B) & (N_i32)N_max(B, A)) | N_unordered(A, B))
BINARY(min, f32, f32, (N_i32)N_min(A, B) | (N_i32)N_min(B, A))
DEFINE(f32, V_at_least, (V_f32 a, V_f32 b), N_max(B, A))
DEFINE(f32, V_at_most, (V_f32 a, V_f32 b), N_min(B, A))
DEFINE(f32, V_positive_part, (V_f32 a), (N_i32)A & ~(A <= 0.0f))

V_INLINE N_i32 N_to_int(N_f32 a) {
    const N_mask fits = (a >= -0x1p31f) & (a < 0x1p31f);
    const N_i32 saturated = ((a > 0.0f) & INT32_MAX) | ((a < 0.0f) & INT32_MIN);
    return N_select(fits, __builtin_convertvector((N_f32)((N_i32)a & fits), N_i32), saturated);
}
UNARY(to_int, f32, i32, N_to_int(A))

typedef float N_unaligned __attribute__((vector_size(sizeof(N_f32)), aligned(4), may_alias));

DEFINE(f32, V_load, (const float *from), ((const N_unaligned *)from)[Part])

// A long computation leaves the processor too few loads in flight to hide the memory's latency.
// A short one runs faster without this.
V_INLINE V_f32 V_load_and_prefetch(const float *from) {
    enum { DISTANCE_BYTES = 2048 };
    for (size_t offset = 0; offset < sizeof(V_f32); offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)from + DISTANCE_BYTES + offset));
    return V_load(from);
}

// `streams` needs an address that is aligned to a machine vector.
V_INLINE void V_store(float *to, V_f32 a, bool streams) {
    EACH_PART(A = N_one_nan(A))
    if (streams) {
        EACH_PART(N_stream(to + Part * N_LANES, A))
    } else {
        EACH_PART(((N_unaligned *)to)[Part] = A)
    }
}

V_INLINE void V_store_truth(uint8_t *to, V_mask a, bool streams) {
    N_store_truths(to, a.part, streams);
}

#undef A
#undef B
#undef C

#endif
