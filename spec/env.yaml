# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/env
#
# An external variable steers a part of RLX that rlxops does not have.
version: 2

variables:
  RLX_DEVICE:
    summary: Where a call runs if it names no device and its data is on the host. May be auto.
    group: device
    type: device
  RLX_DEVICE_CHAIN:
    summary: Devices that take over, in this order, if the preferred one is missing, lacks the dtype or fails.
    group: device
    type: device list
  RLX_DEVICES:
    summary: An allow-list. The process uses no device that is not on it.
    group: device
    type: device list
  RLX_BENCHMARK_PICK:
    summary: If not 0, each candidate device runs a new kind of call this many times, and the fastest keeps it.
    group: device
    type: int
    minimum: 0
    default: 0
  RLX_DISPATCH_REPORT:
    summary: Prints the device, kernel, scheme and opcode of each new kind of call.
    group: debug
    type: bool
    default: off
  RLX_DBG_CUSTOM:
    summary: Traces the custom ops that a GPU back end passes through the host.
    group: debug
    type: bool
    status: external
  RLX_VERBOSE:
    summary: Prints what the runtime loads, probes, compiles and chooses.
    group: debug
    type: bool
    default: off
  RLX_ALLOW_THROTTLE:
    summary: Lets a benchmark start on a machine that reports thermal throttling.
    group: debug
    type: bool
    default: off
  RLX_DISABLE_MPSGRAPH:
    summary: Makes Metal launch single kernels in place of an MPSGraph.
    group: metal
    type: bool
    status: external
  RLX_METAL_DEQUANT_GPU_DISABLE:
    summary: Moves the dequantizing of GGUF weights from the Metal GPU to the host.
    group: metal
    type: bool
    status: external
  RLX_METAL_DEQUANT_MATMUL_LEGACY:
    summary: Makes a Metal matmul first expand its quantized weights in memory, the older way.
    group: metal
    type: bool
    status: external
  RLX_MLX_MODE:
    summary: MLX's mode of evaluation.
    group: mlx
    type: choice
    values: [eager, lazy, compiled]
    status: external
  RLX_MLX_GGUF_HOST_FALLBACK:
    summary: On MLX, moves the dequantizing of GGUF weights to the host.
    group: mlx
    type: bool
    status: external
  RLX_MLX_SDPA_REFERENCE:
    summary: Composes attention from basic MLX ops, for tracking down a fault.
    group: mlx
    type: bool
    status: external
  RLX_DISABLE_METAL_DEQUANT_GPU:
    summary: A second name for keeping GGUF dequantizing off the Metal GPU.
    group: gguf
    type: bool
    alias_of: RLX_METAL_DEQUANT_GPU_DISABLE
    status: external
  RLX_WGPU_GDN_HOST:
    summary: Moves GatedDeltaNet from WGSL to the host.
    group: wgpu
    type: bool
    status: external
  RLX_ROCM_PINNED_IO:
    summary: Pins the host buffers of a ROCm graph run. In graph mode it is on unless turned off.
    group: rocm
    type: bool
    status: external
  RLX_INDEXING_FULL_ARENA:
    summary: Makes an indexing op that falls back to the host copy all of the arena. Slow, for tracking down a fault.
    group: gpu
    type: bool
    status: external
  RLX_FFT_FAST:
    summary: Turns the on-chip GPU FFT on or off, in builds that have it.
    group: gpu
    type: bool
    default: on
    status: external
  RLX_CUDA_CONV_FWD_HOST:
    summary: On CUDA, moves forward Conv2d to the CPU, for tracking down a fault.
    group: cuda
    type: bool
    status: external
  RLX_CUDA_CONV_BWD_CUDNN:
    summary: Hands backward Conv2d to cuDNN for grouped and degenerate shapes too.
    group: cuda
    type: bool
    status: external
  RLX_FAST_CONV:
    summary: Conv2d on the CPU by im2col and BLAS, or by plain loops if off.
    group: cpu
    type: bool
    default: on
    status: external
  RLX_NO_IO_PEAKS_OUTPUT:
    summary: Disables the compile-time fusion whose output is the peaks alone.
    group: compile
    type: bool
    status: external
  RLX_COREML_HOST_DEQUANT:
    summary: Between CoreML segments, dequantizes on the host.
    group: coreml
    type: bool
    status: external
  RLX_CPU_ISA:
    summary: The instruction set for the CPU, in place of the best that it has. Read at the first call.
    group: cpu
    type: choice
    values: [avx512, avx2, neon, portable]
  RLX_CPU_COMPILE:
    summary: When the system's C compiler builds a CPU program. With hot, it does so in the background once the program has done enough work. With always, the first call waits for it.
    group: cpu
    type: choice
    values: [hot, always, never]
    default: hot
  RLX_NUM_THREADS:
    summary: Threads for a large CPU call, in place of one for each CPU that the process's affinity and quota allow. Read at the first call.
    group: cpu
    type: int
    minimum: 1
    maximum: 1024
  OMP_NUM_THREADS:
    summary: OpenMP's thread count, which holds where RLX_NUM_THREADS is not set. Of a list such as 4,2 the first counts.
    group: cpu
    type: text
  RLX_POOL_MIB:
    summary: How many MiB of freed CPU outputs are kept for new ones. Read at the first call.
    group: cpu
    type: int
    minimum: 0
    maximum: 1073741824
    default: 256
  RLX_CACHE_DIR:
    summary: The folder for compiled kernels and programs. It is not used if another user can write to it.
    group: compile
    type: path
    default: ~/.cache/rlxops
  RLX_DEVICE_POOL_MIB:
    summary: How many MiB of freed memory each GPU keeps for new arrays. Read at its first call.
    group: gpu
    type: int
    minimum: 0
    maximum: 1073741824
    default: 1024
