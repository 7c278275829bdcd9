// The part of simd.h that is the same for lanes of 32 and of 64 bits. It is included once for each.

typedef struct { N(FLOAT) part[V_PARTS]; } V(FLOAT);
typedef struct { N(INT) part[V_PARTS]; } V(INT);
typedef struct { N(UINT) part[V_PARTS]; } V(UINT);
typedef struct { N(TRUTH) part[V_PARTS]; } V(TRUTH);

#define LANE_OF(type) __typeof__((EXPAND_AND_JOIN(N, type)){0}[0])
#define SIGN ((LANE_OF(UINT))1 << (WIDTH - 1))
#define BITS(value) ((N(UINT))(value))

#define EVERY_TYPE(type)                                                                         \
    DEFINE(type, V_NAME(splat, type), (LANE_OF(type) a), a - (N(type)){0})                       \
    DEFINE(type, V_NAME(select, type), (V(TRUTH) c, V(type) a, V(type) b), N_CHOOSE(WIDTH, C, A, B)) \
    typedef N(type) __attribute__((aligned(1), may_alias)) N_NAME(unaligned, type);              \
    DEFINE(type, V_NAME(load, type), (const void *from), ((const N_NAME(unaligned, type) *)from)[Part]) \
    BINARY(eq, type, TRUTH, N_COMPARE(type, ==, EQ_OQ, EQ, A, B))                                \
    BINARY(ne, type, TRUTH, N_COMPARE(type, !=, NEQ_UQ, NE, A, B))                               \
    BINARY(lt, type, TRUTH, N_COMPARE(type, <, LT_OQ, LT, A, B))                                 \
    BINARY(le, type, TRUTH, N_COMPARE(type, <=, LE_OQ, LE, A, B))                                \
    BINARY(gt, type, TRUTH, N_COMPARE(type, >, GT_OQ, NLE, A, B))                                \
    BINARY(ge, type, TRUTH, N_COMPARE(type, >=, GE_OQ, NLT, A, B))                               \
    V_INLINE void V_NAME(store, type)(void *to, V(type) a, bool streams) {                       \
        if (streams) {                                                                           \
            EACH_PART(N_stream((N_i32 *)to + Part, (N_i32)A))                                    \
        } else {                                                                                 \
            EACH_PART(((N_NAME(unaligned, type) *)to)[Part] = A)                                  \
        }                                                                                        \
    }

EVERY_TYPE(FLOAT)
EVERY_TYPE(INT)
EVERY_TYPE(UINT)

DEFINE(TRUTH, V_NAME(splat, TRUTH), (bool a), (N(TRUTH)){0} - (LANE_OF(INT))a)
DEFINE(TRUTH, V_NAME(select, TRUTH), (V(TRUTH) c, V(TRUTH) a, V(TRUTH) b), (C & A) | (~C & B))
DEFINE(TRUTH, V_NAME(load, TRUTH), (const uint8_t *from),
       N_COMPARE(INT, !=, NEQ_UQ, NE, N_NAME(from_bytes, INT)(from + Part * (N_LANES * 32 / WIDTH)), (N(INT)){0}))
BINARY(both, TRUTH, TRUTH, A & B)
BINARY(either, TRUTH, TRUTH, A | B)
UNARY(not, TRUTH, TRUTH, ~A)

V_INLINE void V_NAME(store, TRUTH)(uint8_t *to, V(TRUTH) a, bool streams) {
    N_NAME(store, TRUTH)(to, a.part, streams);
}

V_INLINE bool V_NAME(any, TRUTH)(V(TRUTH) a) { return N_NAME(any, TRUTH)(a.part); }

#define LANE_BY_LANE(name, type)                                                                 \
    V_INLINE V(type) V_NAME(name, type)(V(type) a, V(type) b) {                                  \
        V_EACH_LANE(a) V_LANE(a) = EXPAND_AND_JOIN(rlx_prim_##name, type)(V_LANE(a), V_LANE(b)); \
        return a;                                                                                \
    }
#define WHOLE_TYPE(type)                                                                         \
    BINARY(add, type, type, BITS(A) + BITS(B))                                                   \
    BINARY(sub, type, type, BITS(A) - BITS(B))                                                   \
    BINARY(mul, type, type, BITS(A) * BITS(B))                                                   \
    UNARY(neg, type, type, -BITS(A))                                                             \
    BINARY(and, type, type, A & B)                                                               \
    BINARY(or, type, type, A | B)                                                                \
    BINARY(xor, type, type, A ^ B)                                                               \
    UNARY(invert, type, type, ~A)                                                                \
    BINARY(max, type, type, SELECT(A > B, A, B))                                                 \
    BINARY(min, type, type, SELECT(A < B, A, B))                                                 \
    BINARY(shl, type, type, (BITS(A) << (BITS(B) & (WIDTH - 1))) & BITS(BITS(B) < WIDTH))        \
    UNARY(to_float, type, FLOAT, __builtin_convertvector(A, N(FLOAT)))                           \
    LANE_BY_LANE(div, type)                                                                      \
    LANE_BY_LANE(rem, type)

WHOLE_TYPE(INT)
WHOLE_TYPE(UINT)
BINARY(shr, INT, INT, A >> ((B | (BITS(B) >= WIDTH)) & (WIDTH - 1)))
BINARY(shr, UINT, UINT, (A >> (B & (WIDTH - 1))) & BITS(B < WIDTH))
UNARY(abs, INT, INT, SELECT(A < 0, -BITS(A), A))
UNARY(abs, UINT, UINT, A)
UNARY(to_uint, INT, UINT, A)
UNARY(to_int, UINT, INT, A)
UNARY(bits, FLOAT, UINT, A)
UNARY(from_bits, UINT, FLOAT, A)

BINARY(add, FLOAT, FLOAT, A + B)
BINARY(sub, FLOAT, FLOAT, A - B)
BINARY(mul, FLOAT, FLOAT, A * B)
BINARY(div, FLOAT, FLOAT, A / B)
UNARY(neg, FLOAT, FLOAT, -A)
UNARY(abs, FLOAT, FLOAT, BITS(A) & ~SIGN)
BINARY(copysign, FLOAT, FLOAT, (BITS(A) & ~SIGN) | (BITS(B) & SIGN))
UNARY(isnan, FLOAT, TRUTH, N_COMPARE(FLOAT, !=, NEQ_UQ, NE, A, A))
UNARY(one_nan, FLOAT, FLOAT, N_NAME(one_nan, FLOAT)(A))
UNARY(sqrt, FLOAT, FLOAT, N_NAME(sqrt, FLOAT)(A))
UNARY(floor, FLOAT, FLOAT, N_NAME(floor, FLOAT)(A))
UNARY(ceil, FLOAT, FLOAT, N_NAME(ceil, FLOAT)(A))
UNARY(trunc, FLOAT, FLOAT, N_NAME(trunc, FLOAT)(A))
UNARY(round, FLOAT, FLOAT, N_NAME(round, FLOAT)(A))
DEFINE(FLOAT, V_NAME(fma, FLOAT), (V(FLOAT) a, V(FLOAT) b, V(FLOAT) c), N_NAME(fma, FLOAT)(A, B, C))
DEFINE(FLOAT, V_NAME(wide_fma, FLOAT), (V(FLOAT) a, V(FLOAT) b, V(FLOAT) c), N_NAME(fma, FLOAT)(A, B, C))

// The machine's give their second operand if it is NaN, and may give either of two zeros.
#define MAX N_NAME(max, FLOAT)
#define MIN N_NAME(min, FLOAT)
BINARY(max, FLOAT, FLOAT, (BITS(MAX(A, B)) & BITS(MAX(B, A))) | BITS(N_NAME(unordered, FLOAT)(A, B)))
BINARY(min, FLOAT, FLOAT, BITS(MIN(A, B)) | BITS(MIN(B, A)))
BINARY(at_least, FLOAT, FLOAT, MAX(B, A))
BINARY(at_most, FLOAT, FLOAT, MIN(B, A))
UNARY(positive_part, FLOAT, FLOAT, BITS(A) & ~BITS(A <= 0))
BINARY(unless_zero, FLOAT, FLOAT, BITS(A) & ~BITS((A != A) & (B == 0)))

// dy times a slope. On a flat piece the gradient is 0, even where dy is not finite.
BINARY(unless_flat, FLOAT, FLOAT,
       (N(FLOAT))(BITS(A) & BITS((B != 0) | ((N(FLOAT))(BITS(A) & ~SIGN) < INFINITY))) * B)

#undef MAX
#undef MIN
#undef BITS
#undef SIGN
#undef WIDTH
#undef FLOAT
#undef INT
#undef UINT
#undef TRUTH
