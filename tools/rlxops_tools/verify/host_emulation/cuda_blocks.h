// Lets hand-written CUDA run as C++20. What is not here does not compile.
#pragma once
// Leaves out libstdc++'s special functions, which take longer to compile than a kernel does.
#define _GLIBCXX_BITS_SPECFUN_H
#include "turns.h"

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define __CUDACC__ 1
#define __CUDA_ARCH__ 900
#define __CUDA_ARCH_LIST__ 900
#define CUDART_VERSION 12040
#define CUDA_VERSION 12040
#define __device__
#define __host__
// The mark by which a draft finds the kernels.
#define __global__ __attribute__((rlxops_kernel))
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __builtin_assume(condition) ((void)0)
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
static dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

// Enough for the host code beside a kernel to compile. It is never linked.
typedef struct CUstream_st *cudaStream_t;
enum cudaError_t { cudaSuccess };
cudaError_t cudaGetLastError(), cudaDeviceSynchronize(), cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaMemsetAsync(void *, int, size_t, cudaStream_t = 0), cudaMemset(void *, int, size_t);
const char *cudaGetErrorString(cudaError_t);

// A launch has ended before the next one starts.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}
namespace cooperative_groups {}
namespace nvcuda {}
namespace cuda { namespace std = ::std; }

#define RLXOPS_VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
RLXOPS_VECTORS(float, float)
RLXOPS_VECTORS(int, int)
RLXOPS_VECTORS(uint, unsigned)
RLXOPS_VECTORS(double, double)
RLXOPS_VECTORS(short, short)
RLXOPS_VECTORS(ushort, unsigned short)
RLXOPS_VECTORS(char, signed char)
RLXOPS_VECTORS(uchar, unsigned char)

#include "cuda_halves.h"

namespace rlxops_blocks {

constexpr unsigned shared_bytes = 1 << 18;
alignas(64) static char shared[shared_bytes];

inline void set_thread_index() {
    const unsigned row = current / blockDim.x;
    threadIdx = {current % blockDim.x, row % blockDim.y, row / blockDim.y};
}

// `sizes` has the grid, the block and the bytes of dynamic shared memory.
inline void launch(void (*kernel)(void **), void **values, const unsigned *sizes) {
    gridDim = {sizes[0], sizes[1], sizes[2]};
    blockDim = {sizes[3], sizes[4], sizes[5]};
    body = kernel, arguments = values, count = sizes[3] * sizes[4] * sizes[5];
    if (count > most_threads || sizes[6] > shared_bytes) fail("no GPU has so large a block");
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
                memset(shared, 0xff, sizes[6]);
                run_block(set_thread_index);
            }
}

// The value of a lane of this segment. Outside the segment, a thread keeps its own.
template <class T> T exchange(unsigned mask, T value, int lane, int width) {
    static_assert(sizeof(T) <= sizeof(uint64_t));
    const unsigned source = current - current % width + lane;
    memcpy(&threads[current].offered, &value, sizeof value);
    wait(in_warp, mask);
    if (lane >= 0 && lane < width && source < count)
        memcpy(&value, &threads[source].offered, sizeof value);
    wait(in_warp, mask);
    return value;
}

}

inline void __syncthreads() { rlxops_blocks::wait(rlxops_blocks::at_barrier); }
inline void __syncwarp(unsigned mask = ~0u) { rlxops_blocks::wait(rlxops_blocks::in_warp, mask); }
inline void __threadfence() {}
inline void __trap() { rlxops_blocks::fail("__trap"); }

#define RLXOPS_SHUFFLE(name, source) \
    template <class T> T name(unsigned mask, T value, int by, int width = warpSize) { \
        const int lane = rlxops_blocks::current % width; \
        return rlxops_blocks::exchange(mask, value, source, width); \
    }
RLXOPS_SHUFFLE(__shfl_sync, by % width)
RLXOPS_SHUFFLE(__shfl_up_sync, lane - by)
RLXOPS_SHUFFLE(__shfl_down_sync, lane + by)
RLXOPS_SHUFFLE(__shfl_xor_sync, lane ^ by)

#define RLXOPS_VOTE(name, result) \
    inline unsigned name(unsigned mask, int holds) { \
        unsigned votes = 0; \
        for (int lane = 0; lane < warpSize; lane++) votes |= unsigned(__shfl_sync(mask, !!holds, lane)) << lane; \
        return result; \
    }
RLXOPS_VOTE(__ballot_sync, votes & mask)
RLXOPS_VOTE(__any_sync, (votes & mask) != 0)
RLXOPS_VOTE(__all_sync, (votes & mask) == mask)
inline int __reduce_add_sync(unsigned mask, int value) {
    for (int apart = warpSize / 2; apart; apart /= 2) value += __shfl_xor_sync(mask, value, apart);
    return value;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
template <class A, class B> auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a > b ? a : b; }

// Only one thread runs at a time.
#define RLXOPS_ATOMIC(name, result) \
    template <class T, class V> T name(T *address, V value) { \
        const T old = *address; \
        *address = result; \
        return old; \
    }
RLXOPS_ATOMIC(atomicAdd, old + T(value))
RLXOPS_ATOMIC(atomicMax, max(old, T(value)))
RLXOPS_ATOMIC(atomicMin, min(old, T(value)))
RLXOPS_ATOMIC(atomicExch, T(value))
template <class T, class E, class V> T atomicCAS(T *address, E expected, V value) {
    return *address == T(expected) ? atomicExch(address, value) : *address;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
template <class T> T __ldg(const T *address) { return *address; }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline float __uint_as_float(unsigned value) { return __builtin_bit_cast(float, value); }
inline float __int_as_float(int value) { return __builtin_bit_cast(float, value); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long value) { return __builtin_bit_cast(double, value); }

// A GPU's fast forms are less exact than these. The C library has some of the names, hence macros.
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __powf powf
#define __fmaf_rn fmaf
#define __fsqrt_rn sqrtf
#define rsqrtf rlxops_rsqrtf
inline float rsqrtf(float x) { return float(1 / sqrt(double(x))); }
inline float normcdff(float x) { return float(erfc(-x * M_SQRT1_2) / 2); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
#define rsqrt rlxops_rsqrt
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
