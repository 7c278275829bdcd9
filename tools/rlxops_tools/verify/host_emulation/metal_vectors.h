// MSL's scalars, vectors and math functions, in C++20.
#pragma once
#include "narrow_floats.h"

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
#ifdef __FLT16_MAX__
typedef _Float16 half;
#else
typedef rlxops_narrow::Half half;
#endif
typedef rlxops_narrow::Brain bfloat;

namespace metal {

using std::enable_if, std::enable_if_t, std::is_same, std::is_same_v, std::conditional_t;
using std::is_floating_point_v, std::is_integral_v, std::is_signed_v, std::remove_cv_t;

template <class T> concept Real = std::is_same_v<T, float> || std::is_same_v<T, half> || rlxops_narrow::Narrow<T>;
template <class T> concept Scalar = Real<T> || std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T, int N> struct Lanes;
template <class T> struct Lanes<T, 2> { T x, y; };
template <class T> struct Lanes<T, 3> { T x, y, z; };
template <class T> struct Lanes<T, 4> { T x, y, z, w; };

template <class T, int N, bool IsPacked = false>
struct alignas(sizeof(T) * (IsPacked ? 1 : N + N % 2)) vec : Lanes<T, N> {
    static constexpr int lanes = N;
    vec() = default;
    template <Scalar S> vec(S value) { for (int i = 0; i < N; i++) (*this)[i] = T(value); }
    template <class U, bool P> explicit(!std::is_same_v<T, U>) vec(vec<U, N, P> other) { fill(0, other); }
    template <class A, class B, class... More> vec(A a, B b, More... more) {
        int next = fill(fill(0, a), b);
        ((next = fill(next, more)), ...);
    }
    T &operator[](int i) { return (&this->x)[i]; }
    const T &operator[](int i) const { return (&this->x)[i]; }
    // Constant, so that an assignment to it does not compile.
    template <int... I> const vec<T, sizeof...(I)> swizzle() const { return {(*this)[I]...}; }

private:
    template <class S> int fill(int next, S part) {
        if constexpr (Scalar<S>) (*this)[next++] = T(part);
        else for (int i = 0; i < S::lanes; i++) (*this)[next++] = T(part[i]);
        return next;
    }
};

template <class T> concept Vector = requires { T::lanes; };
template <class... T> concept HasVector = (Vector<T> || ...) && ((Vector<T> || Scalar<T>) && ...);
template <class T, class... More> struct FirstVector : FirstVector<More...> {};
template <Vector T, class... More> struct FirstVector<T, More...> { using type = T; };

// A scalar beside a vector takes the type of its elements.
template <class Work, class... T> auto each_lane(Work work, T... given) {
    using First = typename FirstVector<T...>::type;
    using Element = decltype(First().x);
    const auto lane = [](auto value, int i) { if constexpr (Vector<decltype(value)>) return value[i]; else return Element(value); };
    constexpr bool is_test = std::is_same_v<decltype(work(lane(given, 0)...)), bool>;
    vec<std::conditional_t<is_test, bool, Element>, First::lanes> result;
    for (int i = 0; i < First::lanes; i++) result[i] = work(lane(given, i)...);
    return result;
}

#define RLXOPS_INFIX(sign) \
    template <class A, class B> requires HasVector<A, B> auto operator sign(A a, B b) { \
        return each_lane([](auto x, auto y) { return x sign y; }, a, b); \
    }
#define RLXOPS_ARITHMETIC(sign) \
    RLXOPS_INFIX(sign) \
    template <Vector A, class B> A &operator sign##=(A &a, B b) { return a = A(a sign b); }
#define RLXOPS_PREFIX(sign) \
    template <Vector A> auto operator sign(A a) { return each_lane([](auto x) { return sign x; }, a); }
RLXOPS_ARITHMETIC(+) RLXOPS_ARITHMETIC(-) RLXOPS_ARITHMETIC(*) RLXOPS_ARITHMETIC(/) RLXOPS_ARITHMETIC(%)
RLXOPS_ARITHMETIC(&) RLXOPS_ARITHMETIC(|) RLXOPS_ARITHMETIC(^) RLXOPS_ARITHMETIC(<<) RLXOPS_ARITHMETIC(>>)
RLXOPS_INFIX(==) RLXOPS_INFIX(!=) RLXOPS_INFIX(<) RLXOPS_INFIX(<=) RLXOPS_INFIX(>) RLXOPS_INFIX(>=)
RLXOPS_INFIX(&&) RLXOPS_INFIX(||) RLXOPS_PREFIX(-) RLXOPS_PREFIX(!) RLXOPS_PREFIX(~)

#define RLXOPS_FOR_VECTORS(name) \
    template <class... T> requires HasVector<T...> auto name(T... given) { \
        return each_lane([](auto... lanes) { return name(lanes...); }, given...); \
    }
// Of floats of one type the result has that type, and otherwise it is a float.
template <class A, class... B> using Result = std::conditional_t<Real<A> && (std::is_same_v<A, B> && ...), A, float>;
#define RLXOPS_UNARY(name, result) \
    template <Scalar A> Result<A> name(A given) { const float a = given; return result; } \
    RLXOPS_FOR_VECTORS(name)
#define RLXOPS_BINARY(name, result) \
    template <Scalar A, Scalar B> Result<A, B> name(A first, B second) { \
        const float a = first, b = second; \
        return result; \
    } \
    RLXOPS_FOR_VECTORS(name)
#define RLXOPS_LIBM(name) RLXOPS_UNARY(name, __builtin_##name##f(a))
RLXOPS_LIBM(acos) RLXOPS_LIBM(acosh) RLXOPS_LIBM(asin) RLXOPS_LIBM(asinh) RLXOPS_LIBM(atan)
RLXOPS_LIBM(atanh) RLXOPS_LIBM(ceil) RLXOPS_LIBM(cos) RLXOPS_LIBM(cosh) RLXOPS_LIBM(exp)
RLXOPS_LIBM(exp2) RLXOPS_LIBM(fabs) RLXOPS_LIBM(floor) RLXOPS_LIBM(log) RLXOPS_LIBM(log2)
RLXOPS_LIBM(log10) RLXOPS_LIBM(rint) RLXOPS_LIBM(round) RLXOPS_LIBM(sin) RLXOPS_LIBM(sinh)
RLXOPS_LIBM(sqrt) RLXOPS_LIBM(tan) RLXOPS_LIBM(tanh) RLXOPS_LIBM(trunc)
RLXOPS_UNARY(exp10, __builtin_powf(10, a))
RLXOPS_UNARY(fract, __builtin_fminf(a - __builtin_floorf(a), 0x1.fffffep-1f))
RLXOPS_UNARY(rsqrt, float(1 / __builtin_sqrt(a)))
RLXOPS_UNARY(saturate, __builtin_fminf(__builtin_fmaxf(a, 0), 1))
RLXOPS_UNARY(sign, a > 0 ? 1 : a < 0 ? -1 : a == a ? a : 0)
RLXOPS_BINARY(atan2, __builtin_atan2f(a, b))
RLXOPS_BINARY(copysign, __builtin_copysignf(a, b))
RLXOPS_BINARY(divide, a / b)
RLXOPS_BINARY(fmax, __builtin_fmaxf(a, b))
RLXOPS_BINARY(fmin, __builtin_fminf(a, b))
RLXOPS_BINARY(fmod, __builtin_fmodf(a, b))
RLXOPS_BINARY(pow, __builtin_powf(a, b))
RLXOPS_BINARY(powr, a < 0 ? __builtin_nanf("") : __builtin_powf(a, b))
RLXOPS_BINARY(step, b < a ? 0 : 1)

#define RLXOPS_EXTREME(name, sign) \
    template <Scalar A, Scalar B> auto name(A a, B b) { \
        if constexpr (Real<A> || Real<B>) return f##name(a, b); \
        else return a sign b ? a : b; \
    } \
    RLXOPS_FOR_VECTORS(name)
RLXOPS_EXTREME(max, >) RLXOPS_EXTREME(min, <)
template <Scalar A> A abs(A a) { if constexpr (Real<A>) return fabs(a); else return a < 0 ? -a : a; }
template <Scalar A> bool isnan(A a) { return __builtin_isnan(float(a)); }
template <Scalar A> bool isinf(A a) { return __builtin_isinf(float(a)); }
template <Scalar A> bool isfinite(A a) { return __builtin_isfinite(float(a)); }
template <Scalar A> bool signbit(A a) { return __builtin_signbit(float(a)); }
template <Scalar A, Scalar B, Scalar C> A clamp(A a, B low, C high) { return min(max(a, A(low)), A(high)); }
template <Scalar A, Scalar B, Scalar C> Result<A, B, C> fma(A a, B b, C c) { return __builtin_fmaf(a, b, c); }
template <Scalar A, Scalar B, Scalar C> A mix(A a, B b, C share) { return a + (b - a) * share; }
template <Scalar A, Scalar B, Scalar C> auto select(A a, B b, C holds) { return holds ? b : a; }
template <Scalar A> A mulhi(A a, std::type_identity_t<A> b) { return __int128(a) * b >> 8 * sizeof(A); }
RLXOPS_FOR_VECTORS(abs) RLXOPS_FOR_VECTORS(isnan) RLXOPS_FOR_VECTORS(isinf) RLXOPS_FOR_VECTORS(isfinite)
RLXOPS_FOR_VECTORS(clamp) RLXOPS_FOR_VECTORS(fma) RLXOPS_FOR_VECTORS(mix) RLXOPS_FOR_VECTORS(select)

template <Vector A> auto dot(A a, A b) {
    auto total = a[0] * b[0];
    for (int i = 1; i < A::lanes; i++) total += a[i] * b[i];
    return total;
}
template <Vector A> bool any(A a) { return dot(vec<int, A::lanes>(a), vec<int, A::lanes>(1)) > 0; }
template <Vector A> bool all(A a) { return !any(!a); }

template <class T> struct numeric_limits {
    static constexpr bool is_real = Real<T>, is_signed = is_real || std::is_signed_v<T>;
    static constexpr T infinity() { return T(__builtin_inff()); }
    static constexpr T quiet_NaN() { return T(__builtin_nanf("")); }
    static constexpr T max() {
        if constexpr (is_real) return T(sizeof(T) == 4 ? 0x1.fffffep127f : std::is_same_v<T, half> ? 65504 : 0x1.fep127f);
        else return T(~0ull >> (64 - 8 * sizeof(T) + is_signed));
    }
    static constexpr T lowest() { if constexpr (is_real) return -max(); else return T(~max()); }
};

namespace fast { using namespace metal; }
namespace precise { using namespace metal; }

}

template <class To, class From> To as_type(From value) { return __builtin_bit_cast(To, value); }

#define RLXOPS_VECTORS_OF(T, N) \
    typedef metal::vec<T, N> T##N; \
    typedef metal::vec<T, N, true> packed_##T##N;
#define RLXOPS_VECTORS(T) RLXOPS_VECTORS_OF(T, 2) RLXOPS_VECTORS_OF(T, 3) RLXOPS_VECTORS_OF(T, 4)
RLXOPS_VECTORS(float) RLXOPS_VECTORS(half) RLXOPS_VECTORS(bfloat) RLXOPS_VECTORS(bool) RLXOPS_VECTORS(char)
RLXOPS_VECTORS(uchar) RLXOPS_VECTORS(short) RLXOPS_VECTORS(ushort) RLXOPS_VECTORS(int) RLXOPS_VECTORS(uint)
RLXOPS_VECTORS(long) RLXOPS_VECTORS(ulong)
