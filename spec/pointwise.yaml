# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/composite_family
version: 2

family:
  name: pointwise
  enum: PointwiseOp
  summary: Elementwise ops with more arguments, or with ones of other types.
  kind: pointwise

schemes:
  default:
    summary: The id in pointwise kernels.
    attribute: opcode

ops:
  where:
    summary: a where c holds, and b elsewhere.
    ids: {default: 0}
    args: [c, a, b]
    types: {c: bool, a: any, b: any}
    formula: a if c else b
    ulp: 0

  clamp:
    summary: x, held between min and max. If those are crossed, it is max.
    ids: {default: 1}
    args: [x, min, max]
    types: {x: any, min: any, max: any}
    defaults: {min: x, max: "max(x, min)"}
    formula: min(max(x, min), max)
    backward: |
      is_capped = x > max or min > max
      return dy if min <= x <= max else 0, dy if x < min <= max else 0, dy if is_capped else 0
    ulp: 0

  cast:
    summary: x in another dtype. To an integer, a float truncates and saturates, and NaN is 0.
    ids: {default: 2}
    types: {x: any}
    converts: true
    formula: x
    ulp: 0

  logaddexp:
    summary: log(exp(a) + exp(b)), without overflow on the way.
    ids: {default: 3}
    args: [a, b]
    formula: sum_in_logs(a, b)
    ulp_of: abs(max(a, b))
