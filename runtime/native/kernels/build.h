// Shared by the files of this folder, which are compiled once for each instruction set.
#ifndef BUILD_H
#define BUILD_H

// Has the header spell some primitives without branches, and divide integers as floats.
#define RLX_PRIM_FOR_VECTORS
#include "../kernels.h"

#define JOIN_NAMES(first, second) first##_##second
#define EXPAND_AND_JOIN(first, second) JOIN_NAMES(first, second)
// The build sets ISA to the instruction set's name.
#define FOR_THIS_ISA(name) EXPAND_AND_JOIN(ISA, name)

// An output may be one of the inputs, element for element, and that is no dependency.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// Machines disagree on which NaN an operation gives. With one NaN, all give the same bits.
#define ONE_NAN(value) \
    _Generic((value), float : one_nan_f32(value), double : one_nan_f64(value), default : (value))

#ifdef __clang__
// Weak, and so unknown to Clang. Given a constant NaN in place of a root's, it keeps the root's.
__attribute__((weak)) const float the_nan = NAN;
#else
static const float the_nan = NAN;
#endif

static inline float one_nan_f32(float value) {
    const float nan = the_nan;
    return value != value ? nan : value;
}

static inline double one_nan_f64(double value) {
    const double nan = the_nan;
    return value != value ? nan : value;
}

#ifdef SIMD_HEADER
#include "simd.h"
enum { WIDEST_BYTES = sizeof(N_f32) };
#else
enum { WIDEST_BYTES = 16 };
#endif

#endif
