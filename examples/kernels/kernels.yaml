# yaml-language-server: $schema=../../generated/rlxops_generated/spec.schema.json#/definitions/kernels
# Each kernel under "faulty" has a twin under "sound": the same source, built with MENDED.
version: 1

kernels:
  faulty.c: &c
    source: activations.c
    include: common
    entry: activate_in_place
    call: unary
    in_place: input
    arguments: [u32: opcode, buffer: input, u64: size]

  faulty.cuda: &cuda
    source: activations.cu
    include: common
    entry: unary
    call: unary
    group: 128
    arguments:
      - buffer: [input, output]
      - struct: [u32: opcode, u32: size, u32: input_offset, u32: output_offset]

  faulty.vulkan: &vulkan
    source: activations.comp
    include: common
    call: unary
    scheme: gelu_first
    max_input: 100
    group: 64
    bindings:
      - buffer: [input, output]
    push: [u32: size, u32: input_offset, u32: output_offset, u32: opcode]

  faulty.wgsl: &wgsl
    source: pool.wgsl
    entry: pool
    call: pool
    group: 64
    bindings:
      - buffer: input
      - buffer: output
      - set: 1
        binding: 0
        uniform:
          - u32: opcode
          - u32: results
          - u32: [w, h]
          - u32: [out_w, out_h]
          - u32: [kernel_w, kernel_h]
          - u32: [stride_w, stride_h]
          - u32: [pad_w, pad_h]

  faulty.opencl: &opencl
    source: pool.cl
    entry: pool
    call: pool
    count_include_pad: true
    group: [4, 4]
    grid: [ceil(out_w / 4), ceil(out_h / 4), planes]
    arguments:
      - buffer: [input, output]
      - u64: input_offset
      - u64: output_offset
      - i32: opcode
      - struct: [i32: h, i32: w, i32: out_h, i32: out_w, i32: kernel, i32: stride, i32: pad]

  sound.c: {<<: *c, defines: {MENDED: 1}}
  sound.cuda: {<<: *cuda, defines: {MENDED: 1}}
  sound.vulkan: {<<: *vulkan, defines: {MENDED: 1}}
  sound.wgsl: {<<: *wgsl, constants: {MENDED: {u32: 1}}}
  sound.opencl: {<<: *opencl, defines: {MENDED: 1}}

  sound.opengl:
    source: activations.comp
    device: opengl
    include: common
    defines: {MENDED: 1}
    call: unary
    scheme: gelu_first
    max_input: 100
    group: 64
    bindings:
      - buffer: [input, output]
    uniforms:
      {count: {u32: size}, source: {u32: input_offset}, target: {u32: output_offset}, op: {u32: opcode}}

  sound.reduce:
    source: reduce.cu
    entry: reduce<2>
    call: reduce
    group: 64
    grid: [inner, outer]
    shared: 4 * group / 32
    arguments: [buffer: input, buffer: output, i32: opcode, i32: length, i32: inner]
