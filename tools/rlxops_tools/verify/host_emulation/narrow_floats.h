// Floats of fewer than 32 bits. Each operation is done in float32, and rounded to nearest.
#pragma once
#include <stdint.h>

#include <type_traits>

namespace rlxops_narrow {

template <class Bits, int Fraction, bool HasInfinity = true>
struct Float {
    static constexpr int exponent_bits = 8 * sizeof(Bits) - 1 - Fraction;
    static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
    static constexpr unsigned sign = 1u << (8 * sizeof(Bits) - 1), nan = sign - 1;
    // One with no infinity saturates.
    static constexpr unsigned end = HasInfinity ? nan >> Fraction << Fraction : nan - 1;
    // The second is the name in CUDA's 8-bit types.
    union { Bits bits, __x; };

    Float() = default;
    template <class T, class = decltype(double(T()))>
    Float(T given) {
        const double value = double(given), size = __builtin_fabs(value);
        const int exponent = size < 0x1p200 && size ? __builtin_ilogb(size) : size ? 200 : -200;
        const int held = exponent < 1 - bias ? 1 - bias : exponent;
        const double steps = __builtin_rint(__builtin_ldexp(size, Fraction - held));
        const double pattern = double(held + bias - 1) * (1 << Fraction) + steps;
        bits = value != value ? nan : sign * !!__builtin_signbit(value) | unsigned(pattern < end ? pattern : end);
    }

    operator float() const {
        const unsigned size = bits & nan, exponent = size >> Fraction, unit = 1u << Fraction;
        const float finite = __builtin_ldexpf(size % unit + unit * !!exponent, int(exponent + !exponent) - bias - Fraction);
        const float value = size > end ? __builtin_nanf("") : HasInfinity && size == end ? __builtin_inff() : finite;
        return bits & sign ? -value : value;
    }

    static Float of_bits(Bits bits) { return __builtin_bit_cast(Float, bits); }
    Float operator-() const { return of_bits(bits ^ sign); }

    // Beside a float, the result is a float.
#define RLXOPS_OPERATOR(sign) \
    template <class T> requires std::is_same_v<T, Float> \
    Float operator sign(T other) const { return float(*this) sign float(other); } \
    Float &operator sign##=(float other) { return *this = float(*this) sign other; }
    RLXOPS_OPERATOR(+) RLXOPS_OPERATOR(-) RLXOPS_OPERATOR(*) RLXOPS_OPERATOR(/)
#undef RLXOPS_OPERATOR
};

using Half = Float<uint16_t, 10>;
using Brain = Float<uint16_t, 7>;
template <class T> concept Narrow = requires { T::exponent_bits; };

}
