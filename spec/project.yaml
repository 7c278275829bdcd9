# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/project
version: 2
prefix: rlx
package: rlxops_generated
languages: [c, cuda, hip, glsl, msl, wgsl, opencl, hlsl, cpp, rust, csharp, typescript, swift, go]
runtime: rlxops
aliases:
  # NumPy's and the Array API's.
  absolute: abs
  amax: reduce_max
  amin: reduce_min
  arccos: acos
  arccosh: acosh
  arcsin: asin
  arcsinh: asinh
  arctan: atan
  arctan2: atan2
  arctanh: atanh
  bitwise_and: bit_and
  bitwise_left_shift: shl
  bitwise_or: bit_or
  bitwise_right_shift: shr
  bitwise_xor: bit_xor
  clip: clamp
  equal: eq
  fmod: mod
  greater: gt
  greater_equal: ge
  left_shift: shl
  less: lt
  less_equal: le
  maximum: max
  mean: reduce_mean
  minimum: min
  multiply: mul
  negative: neg
  not_equal: ne
  power: pow
  prod: reduce_prod
  reciprocal: recip
  right_shift: shr
  rint: round
  subtract: sub
  sum: reduce_sum
  # PyTorch's.
  hardsigmoid: hard_sigmoid
  hardswish: hard_swish
  logsigmoid: log_sigmoid
keywords:
  elu: {alpha: scaled_elu}
  softplus: {beta: scaled_softplus, threshold: scaled_softplus}
  gelu: {approximate: {none: gelu, tanh: gelu_approx}}
reserved:
  # In the Python package.
  [unary, unary_backward, binary, binary_backward, compare, reduce, pool, cpu, env, errors, backend,
   base, core, bitwise_invert, divide, glu, invert, nextafter, prelu, true_divide,
   testing, available_devices, describe_device, is_available, parse_bench_device_list, parse_device,
   parse_device_list, pick_auto_device, resolve_device, synchronize, to_device, Adapter, Device,
   DeviceArray, DevicePolicy, DeviceRef, Error, ArgumentError, AxisError, DTypeError, DeviceError,
   DeviceUnavailableError, EnvError, EnvWarning, LibraryError, MixedDevicesError, OutOfMemoryError,
   ParseDeviceError, ScalarRangeError, ShapeError, UnknownOpError, ExportError, UnsupportedError, PlaceError,
  # In the headers of devices and variables.
   rlx_device_auto_order, rlx_device_names, rlx_env_catalog, rlx_env_variable, rlx_parse_device,
  # In the C ABI.
   rlx_allocate, rlx_array, rlx_available_isa, rlx_binary, rlx_binary_backward, rlx_binary_dense,
   rlx_build_hash, rlx_compare, rlx_compare_dense, rlx_isa, rlx_pool, rlx_pooled_bytes, rlx_reduce,
   rlx_release, rlx_set_isa, rlx_set_pool_limit, rlx_set_threads, rlx_status_text, rlx_threads,
   rlx_unary, rlx_unary_backward, rlx_unary_dense, rlx_window, rlx_poll, rlx_set_poll,
  # For fused and own ops.
   fuse, define, load, Fused, FusedFunction, DefinedOp, DefinedRowOp, ExpressionError, torch, jax,
   rlx_run, rlx_program, rlx_step, rlx_port, rlx_phase, rlx_plan, rlx_rows, rlx_compiling]
