# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/project
version: 2
prefix: rlx
package: rlxops_generated
languages: [c, cuda, hip, glsl, msl, wgsl, opencl, hlsl, cpp, rust, csharp, typescript, swift, go]
runtime: rlxops
reserved:
  # In the Python package.
  [unary, unary_backward, binary, binary_backward, compare, reduce, pool, cpu, env, errors, backend,
   base, core,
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
