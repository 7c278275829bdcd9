// Kernels need IEEE 754's default mode, but another library may have told a thread to flush
// subnormals or round another way.
#ifndef FLOAT_MODE_H
#define FLOAT_MODE_H

#if defined(__x86_64__)
// fenv.h would also save the x87 state, which costs more than a small op.
#include <xmmintrin.h>

typedef unsigned float_mode;

static inline float_mode enter_default_float_mode(void) {
    const float_mode callers = _mm_getcsr();
    const unsigned standard = 0x1F80, sticky_flags = 0x3F;
    if ((callers & ~sticky_flags) != standard) _mm_setcsr(standard);
    return callers;
}

static inline void restore_float_mode(float_mode callers) {
    if (_mm_getcsr() != callers) _mm_setcsr(callers);
}
#else
#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode enter_default_float_mode(void) {
    float_mode callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void restore_float_mode(float_mode callers) { fesetenv(&callers); }
#endif

#endif
