// The activations of the CPU and of CUDA, numbered as in relu_first. Define MENDED for sound ones.
#pragma once
#include <math.h>

#ifdef __CUDACC__
#define ACTIVATE static __device__ __forceinline__
#else
#define ACTIVATE static inline
#endif

ACTIVATE float softplus(float x) { return fmaxf(x, 0.0f) + log1pf(expf(-fabsf(x))); }

ACTIVATE float activate(unsigned op, float x) {
    const float gate = fminf(fmaxf(x / 6.0f + 0.5f, 0.0f), 1.0f);
    const float cubic = 0.7978845608f * (x + 0.044715f * x * x * x);
    switch (op) {
    case 0: return fmaxf(x, 0.0f);
    case 1: return 1.0f / (1.0f + expf(-x));
    case 2: return tanhf(x);
    case 3: return expf(x);
    case 4: return logf(x);
    case 5: return sqrtf(x);
    case 6: return 1.0f / sqrtf(x);
    case 7: return -x;
    case 8: return fabsf(x);
#if defined(__CUDACC__) && !defined(MENDED)
    case 9: // Fault: this is the tanh form.
#else
    case 9: return 0.5f * x * erfcf(-0.7071067812f * x);
#endif
    case 11: return 0.5f * x * (1.0f + tanhf(cubic));
    case 10: return x / (1.0f + expf(-x));
    case 12: return rintf(x);
    case 13: return sinf(x);
    case 14: return cosf(x);
    case 15: return tanf(x);
    case 16: return atanf(x);
    case 17: return 1.0f / x;
    case 18: return floorf(x);
    case 19: return ceilf(x);
    case 20: return (float)((x > 0.0f) - (x < 0.0f));
    case 21: return softplus(x);
    case 22: return x > 0.0f ? x : expm1f(x);
    case 23: return erff(x);
#if defined(__CUDACC__) || defined(MENDED)
    case 24: return x * gate;
    case 25: return gate;
    case 26: return x * tanhf(softplus(x));
    case 27: return x / (1.0f + fabsf(x));
    case 28: return -softplus(-x);
#endif
    default: return x; // Fault: the last five end up here on the CPU.
    }
}
