// What a program that is compiled while the library runs is built on.
#include "build.h"
// After it, since it says how the ops are to be built.
#include "../compiled.h"
#include "rlx_vector.h"

#define STRING_OF(name) #name
#define NAME_OF(isa) STRING_OF(isa)
#define THIS_ISA NAME_OF(ISA)
#define EXPORTED __attribute__((visibility("default")))

// An input that repeats is read at index 0 throughout.
#define INDEX_MASK(input) ((size_t)(span->repeats >> (input)&1) - 1)
#define STREAMS(output) \
    (span->streams >> (output)&1 && (uintptr_t)span->outputs[output] % sizeof(N_f32) == 0)

// Before version 16, LLVM takes some selects for a maximum, and loses the sign of a zero.
#if !defined(__clang__) || __clang_major__ >= 16
#define HIDE(vector)
#elif defined(__AVX512F__)
#define HIDE(vector) __asm__("" : "+k"(vector))
#elif defined(__aarch64__)
#define HIDE(vector) __asm__("" : "+w"(vector))
#else
#define HIDE(vector) __asm__("" : "+x"(vector))
#endif

#define HIDDEN(type)                              \
    V_INLINE V_##type hidden_##type(V_##type a) { \
        EACH_PART(HIDE(a.part[Part]))             \
        return a;                                 \
    }

HIDDEN(bool32)
HIDDEN(bool64)

#define BEGIN_FOLD             \
    double totals[FOLD_LANES]; \
    memcpy(totals, out0, sizeof totals);
#define END_FOLD memcpy(out0, totals, sizeof totals);
#define FOLD(join, value)                                                                          \
    {                                                                                              \
        float singles[V_LANES];                                                                    \
        V_store_f32(singles, value, false);                                                        \
        _Pragma("GCC unroll 2") for (int half = 0; half < 2; half++) {                             \
            const size_t start = half * V_LANES / 2;                                               \
            double *own = totals + ((V_LANES < FOLD_LANES ? i : 0) + start) % FOLD_LANES;          \
            V_f64 wide;                                                                            \
            EACH_PART(                                                                             \
                N_widen_singles((double *)&wide.part[Part], singles + start + Part * N_LANES / 2)) \
            V_store_f64(own, join(V_load_f64(own), wide), false);                                  \
        }                                                                                          \
    }
