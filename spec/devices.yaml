# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/devices
version: 2

devices:
  cpu:
    summary: The host's processor, through the native library.
    backend: cpu
    language: c
  metal:
    summary: An Apple GPU, through Metal.
    aliases: [mtl, mps]
    backend: metal
    language: msl
  mlx:
    summary: Apple's MLX array library.
    backend: mlx
  ane:
    summary: The Apple Neural Engine, through Core ML.
    aliases: [coreml, neural-engine]
    backend: coreml
  cuda:
    summary: An NVIDIA GPU, through CUDA.
    aliases: [nvidia]
    backend: cuda
    language: cuda
  rocm:
    summary: An AMD GPU, through HIP.
    aliases: [hip, amd]
    backend: hip
    language: hip
  oneapi:
    summary: An Intel GPU or any other OpenCL device.
    aliases: [levelzero, level-zero, l0, intel, sycl]
    backend: opencl
    language: opencl
    schemes: {unary: gelu_first}
  gpu:
    summary: Any GPU, through wgpu.
    aliases: [wgpu, wgu]
    bench_label: wgpu
    backend: wgpu
    language: wgsl
  vulkan:
    summary: Any GPU with a Vulkan driver.
    aliases: [vk]
    backend: vulkan
    language: glsl
    schemes: {unary: gelu_first}
  opengl:
    summary: Any GPU with OpenGL 4.3 or later.
    aliases: [gl]
    backend: opengl
    language: glsl
  directx:
    summary: A GPU on Windows, through wgpu on Direct3D 12.
    aliases: [dx12, d3d12]
    backend: wgpu
    api: D3D12
    language: wgsl
  webgpu:
    summary: Any GPU, through wgpu's implementation of WebGPU.
    backend: wgpu
    language: wgsl
  tpu:
    summary: A Google TPU, through JAX.
    backend: xla
  hexagon:
    summary: A Qualcomm Hexagon processor.
    aliases: [htp, qnn]
    backend: hexagon
    language: c

auto: [cuda, metal, mlx, rocm, gpu, vulkan, cpu]

groups:
  all:
    summary: Every available device.
  apple-silicon:
    summary: The CPU and what is available of Apple's GPU, sorted by bench label.
    devices: [cpu, metal, mlx, gpu]
