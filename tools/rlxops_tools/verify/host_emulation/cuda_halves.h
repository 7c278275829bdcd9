// CUDA's narrow floats, their pairs and their intrinsics.
#pragma once
#include "narrow_floats.h"

template <class T> struct alignas(4) rlxops_pair { T x, y; };
typedef rlxops_narrow::Half __half, half;
typedef rlxops_narrow::Brain __nv_bfloat16, nv_bfloat16;
typedef rlxops_pair<half> __half2, half2;
typedef rlxops_pair<nv_bfloat16> __nv_bfloat162, nv_bfloat162;
typedef rlxops_narrow::Float<uint8_t, 3, false> __nv_fp8_e4m3;
typedef rlxops_narrow::Float<uint8_t, 2> __nv_fp8_e5m2;
typedef uint8_t __nv_fp8_storage_t;
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
inline half __nv_cvt_fp8_to_halfraw(uint8_t bits, __nv_fp8_interpretation_t kind) {
    return kind == __NV_E4M3 ? float(__nv_fp8_e4m3::of_bits(bits)) : float(__nv_fp8_e5m2::of_bits(bits));
}

#define RLXOPS_CONVERSIONS(T, name) \
    inline float __##name##2float(T a) { return a; } \
    inline T __float2##name(float a) { return a; } \
    inline T __float2##name##_rn(float a) { return a; } \
    inline T __double2##name(double a) { return a; } \
    inline T __int2##name##_rn(int a) { return a; } \
    inline T __ushort_as_##name(unsigned short bits) { return T::of_bits(bits); } \
    inline unsigned short __##name##_as_ushort(T a) { return a.bits; } \
    inline rlxops_pair<T> make_##name##2(T x, T y) { return {x, y}; } \
    inline rlxops_pair<T> __halves2##name##2(T x, T y) { return {x, y}; } \
    inline rlxops_pair<T> __##name##2##name##2(T a) { return {a, a}; } \
    inline rlxops_pair<T> __float2##name##2_rn(float a) { return {a, a}; } \
    inline rlxops_pair<T> __floats2##name##2_rn(float x, float y) { return {x, y}; } \
    inline rlxops_pair<T> __float22##name##2_rn(float2 a) { return {a.x, a.y}; } \
    inline float2 __##name##22float2(rlxops_pair<T> a) { return {a.x, a.y}; } \
    inline T __low2##name(rlxops_pair<T> a) { return a.x; } \
    inline T __high2##name(rlxops_pair<T> a) { return a.y; }
RLXOPS_CONVERSIONS(half, half)
RLXOPS_CONVERSIONS(nv_bfloat16, bfloat16)
template <class T> float __low2float(rlxops_pair<T> a) { return a.x; }
template <class T> float __high2float(rlxops_pair<T> a) { return a.y; }

// The second name is that for pairs. Other operands convert to the type of the first.
#define RLXOPS_LIKE(T) std::type_identity_t<T>
#define RLXOPS_UNARY(name, of_pairs, result) \
    template <rlxops_narrow::Narrow T> T name(T given) { const float a = given; return result; } \
    template <class T> rlxops_pair<T> of_pairs(rlxops_pair<T> a) { return {name(a.x), name(a.y)}; }
#define RLXOPS_BINARY(name, result) \
    template <rlxops_narrow::Narrow T> T name(T first, RLXOPS_LIKE(T) second) { \
        const float a = first, b = second; \
        return result; \
    } \
    template <class T> rlxops_pair<T> name##2(rlxops_pair<T> a, rlxops_pair<T> b) { \
        return {name(a.x, b.x), name(a.y, b.y)}; \
    }
#define RLXOPS_MATH(name) RLXOPS_UNARY(h##name, h2##name, name##f(a))
RLXOPS_MATH(ceil) RLXOPS_MATH(cos) RLXOPS_MATH(exp) RLXOPS_MATH(exp2) RLXOPS_MATH(floor)
RLXOPS_MATH(log) RLXOPS_MATH(log2) RLXOPS_MATH(log10) RLXOPS_MATH(rint) RLXOPS_MATH(sin)
RLXOPS_MATH(sqrt) RLXOPS_MATH(tanh) RLXOPS_MATH(trunc)
RLXOPS_UNARY(hrcp, h2rcp, 1 / a)
RLXOPS_UNARY(hrsqrt, h2rsqrt, 1 / sqrtf(a))
RLXOPS_UNARY(__habs, __habs2, fabsf(a))
RLXOPS_UNARY(__hneg, __hneg2, -a)
RLXOPS_BINARY(__hadd, a + b)
RLXOPS_BINARY(__hsub, a - b)
RLXOPS_BINARY(__hmul, a * b)
RLXOPS_BINARY(__hdiv, a / b)
RLXOPS_BINARY(__hmax, fmaxf(a, b))
RLXOPS_BINARY(__hmin, fminf(a, b))
RLXOPS_BINARY(__hmax_nan, a != a || a > b ? a : b)
RLXOPS_BINARY(__hmin_nan, a != a || a < b ? a : b)
template <rlxops_narrow::Narrow T> T __hfma(T a, RLXOPS_LIKE(T) b, RLXOPS_LIKE(T) c) {
    return double(a) * double(b) + double(c);
}
template <class T> rlxops_pair<T> __hfma2(rlxops_pair<T> a, rlxops_pair<T> b, rlxops_pair<T> c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

inline bool __hisnan(float a) { return a != a; }
inline int __hisinf(float a) { return __builtin_isinf_sign(a); }
#define RLXOPS_TEST(name, sign) inline bool name(float a, float b) { return a sign b; }
RLXOPS_TEST(__heq, ==) RLXOPS_TEST(__hlt, <) RLXOPS_TEST(__hle, <=) RLXOPS_TEST(__hgt, >) RLXOPS_TEST(__hge, >=)

#define RLXOPS_OF_PAIRS(sign) \
    template <class T> rlxops_pair<T> operator sign(rlxops_pair<T> a, rlxops_pair<T> b) { \
        return {a.x sign b.x, a.y sign b.y}; \
    } \
    template <class T> rlxops_pair<T> &operator sign##=(rlxops_pair<T> &a, rlxops_pair<T> b) { \
        return a = a sign b; \
    }
RLXOPS_OF_PAIRS(+) RLXOPS_OF_PAIRS(-) RLXOPS_OF_PAIRS(*) RLXOPS_OF_PAIRS(/)
