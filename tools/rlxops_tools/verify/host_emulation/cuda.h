// A stand-in that lets CUDA and HIP compile and run as C++20, one thread after another.
#pragma once
// Only the C library's part: the C++ one takes longer to compile than a kernel does.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>

#define __device__
#define __global__ __attribute__((visibility("hidden")))
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() rlxops_blocks::wait(rlxops_blocks::at_barrier)

static struct { unsigned x; } blockIdx, threadIdx;
struct alignas(16) uint4 { unsigned x, y, z, w; };

inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned value) { return __builtin_bit_cast(float, value); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long value) { return __builtin_bit_cast(double, value); }

#ifdef RLXOPS_TURNS
// Two places in turn, since a thread may offer its next value before its partner has taken this one.
inline unsigned __shfl_xor(unsigned value, unsigned apart) {
    using namespace rlxops_blocks;
    static unsigned offered[2][most_threads], turns[most_threads];
    unsigned *now = offered[turns[current]++ % 2];
    now[current] = value;
    wait(in_warp, ~0u);
    return now[current ^ apart];
}
#define __shfl_xor_sync(mask, value, apart) __shfl_xor(value, apart)
#endif

// A kernel reads its indices before any barrier.
#define INVOKE(entry_point, group, lane, group_size, ...) \
    (blockIdx.x = (group), threadIdx.x = (lane), entry_point(__VA_ARGS__))
