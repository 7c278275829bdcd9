// Kernels need IEEE 754's default mode, but another library may have told a thread to flush
// subnormals or round another way. The mode also holds the flags that arithmetic has raised.
#ifndef FLOAT_MODE_H
#define FLOAT_MODE_H

typedef unsigned float_flags;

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

enum { OVERFLOW_FLAG = _MM_EXCEPT_OVERFLOW, UNDERFLOW_FLAG = _MM_EXCEPT_UNDERFLOW };

static inline float_flags raised_flags(float_flags among) { return _mm_getcsr() & among; }

static inline void clear_flags(float_flags flags) {
    if (raised_flags(flags)) _mm_setcsr(_mm_getcsr() & ~flags);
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

enum { OVERFLOW_FLAG = FE_OVERFLOW, UNDERFLOW_FLAG = FE_UNDERFLOW };

static inline float_flags raised_flags(float_flags among) {
    return (float_flags)fetestexcept((int)among);
}

static inline void clear_flags(float_flags flags) { feclearexcept((int)flags); }
#endif

#endif
