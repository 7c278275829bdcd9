# yaml-language-server: $schema=../../generated/rlxops_generated/spec.schema.json#/definitions/matrix
version: 1
summary: Each device and op family of rlxops against its own variables, none of which may change a result.
catalog: ../env.yaml
command: ["{python}", -m, rlxops_tools.sweep.probe, "{device.id}", "{family.id}"]
timeout: 300
expect: "{family.id} on {device.id} is right"
# The machine lacks the device or the instruction set.
skip_status: 77
metrics:
  milliseconds: {pattern: 'took ([0-9.]+) ms', better: lower, threshold: 50}

axes:
  device: [cpu, vulkan, gpu, opengl, oneapi, cuda, rocm, metal]
  family: [activation, binary, compare, reduce]

variables:
  RLX_CPU_ISA:
    applies_to: device.id == "cpu"
    changes_results: false
  RLX_NUM_THREADS:
    values: [1, 3]
    applies_to: device.id == "cpu"
    changes_results: false
  RLX_POOL_MIB:
    values: [0]
    applies_to: device.id == "cpu" and family.id in ["activation", "binary"]
    changes_results: false
  RLX_DEVICE_POOL_MIB:
    values: [0]
    applies_to: device.id != "cpu" and family.id == "reduce"
    changes_results: false
  RLX_VERBOSE:
    values: [1]
    applies_to: device.id in ["cpu", "opengl"] and family.id == "compare"
    changes_results: false
  RLX_DISPATCH_REPORT:
    values: [1]
    applies_to: device.id in ["cpu", "vulkan"] and family.id == "binary"
    changes_results: false
  # A device that a call names comes before each of these.
  RLX_DEVICE:
    values: [cpu]
    applies_to: device.id in ["cpu", "vulkan"] and family.id == "activation"
    changes_results: false
  RLX_DEVICE_CHAIN:
    values: ["opengl,cpu"]
    applies_to: device.id == "cpu" and family.id == "activation"
    changes_results: false
  RLX_BENCHMARK_PICK:
    values: [2]
    applies_to: device.id in ["cpu", "vulkan"] and family.id == "activation"
    changes_results: false
  RLX_DEVICES:
    values: [cpu]
    applies_to: device.id == "cpu" and family.id == "activation"
    changes_results: false
