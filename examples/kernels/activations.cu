#include <cuda_runtime.h>

#include "activate.h"

struct Unary {
    unsigned op, count, in, out;
};

extern "C" __global__ void unary(float *arena, Unary p) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < p.count) arena[p.out + i] = activate(p.op, arena[p.in + i]);
}
