// One block for each result: sum, mean, max, min and prod.
#include <cuda_runtime.h>
#include <math.h>

__device__ float join(int op, float a, float b) {
    return op == 2 ? fmaxf(a, b) : op == 3 ? fminf(a, b) : op == 4 ? a * b : a + b;
}

template <int Warps>
__global__ void reduce(const float *x, float *y, int op, int length, int inner) {
    extern __shared__ float of_warp[];
    const float *row = x + blockIdx.y * length * inner + blockIdx.x;
    float total = op == 2 ? -INFINITY : op == 3 ? INFINITY : op == 4 ? 1.0f : 0.0f;
    for (int i = threadIdx.x; i < length; i += blockDim.x) total = join(op, total, row[i * inner]);
    for (int step = 16; step > 0; step /= 2)
        total = join(op, total, __shfl_down_sync(0xffffffff, total, step));
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int warp = 1; warp < Warps; warp++) total = join(op, total, of_warp[warp]);
    y[blockIdx.y * inner + blockIdx.x] = op == 1 ? total / length : total;
}
