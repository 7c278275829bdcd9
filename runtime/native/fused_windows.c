// MinGW's own fma and fmaf round twice. The portable loops call these instead.
#include <math.h>
#include <stdint.h>
#include <string.h>

// The product is exact in the wider type. A sum that is not is rounded to its odd neighbour, which
// no later rounding takes for a tie.
#define FUSED(name, narrow, wide, whole)                                           \
    narrow name(narrow a, narrow b, narrow c) {                                    \
        const wide product = (wide)a * b;                                          \
        wide sum = product + c;                                                    \
        const wide of_c = sum - product;                                           \
        const wide lost = (product - (sum - of_c)) + (c - of_c);                   \
        whole bits;                                                                \
        memcpy(&bits, &sum, sizeof bits);                                          \
        if (lost < 0 || lost > 0) bits = (bits - ((lost < 0) != (sum < 0))) | 1;   \
        memcpy(&sum, &bits, sizeof bits);                                          \
        return (narrow)sum;                                                        \
    }

#ifdef __x86_64__
FUSED(fmaf, float, double, uint64_t)
FUSED(fma, double, __float128, unsigned __int128)
#endif
