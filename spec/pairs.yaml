# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: pair
  enum: PairOp
  summary: More functions of two arrays, from the Array API standard and PyTorch.
  kind: binary
  extends: binary
  args: [a, b]

schemes:
  default:
    summary: The id in pair kernels.
    attribute: opcode

ops:
  floor_divide: {ids: {default: 0}, formula: a // b}
  remainder: {ids: {default: 1}, formula: a % b, ulp: 1}
  hypot: {ids: {default: 2}, formula: "hypot(a, b)"}

  copysign:
    summary: The magnitude of a, with the sign of b.
    ids: {default: 3}
    formula: copysign(a, b)
    ulp: 0

  sloped_relu:
    summary: a where it is positive, and a * b elsewhere. It is prelu with NumPy's broadcasting.
    ids: {default: 4}
    formula: a if a > 0 else a * b
    ulp: 1

  sigmoid_gate:
    summary: a * sigmoid(b), also where that sigmoid underflows. It is glu of two arrays.
    ids: {default: 5}
    formula: times_sigmoid(a, b)
    grad:
      a: sigmoid(b)
      b: times_sigmoid(a, -abs(b)) * sigmoid(abs(b))
    grad_kernel:
      b: rounded(times_sigmoid(a, -abs(b))) * rounded(sigmoid(abs(b)))
    smooth_grad:
      b: a * (1 - tanh(b / 2) * tanh(b / 2)) / 4

  step_toward:
    summary: >-
      The float next to a on the side of b, in the format that has this eps, least positive number
      and largest one. nextafter gives it those of the dtype.
    ids: {default: 6}
    params: {eps: 1.1920928955078125e-07, least: 1.401298464324817e-45, most: 3.4028234663852886e+38}
    # Any step of more than half the spacing, and less than one and a half, rounds to the neighbour.
    formula: |
      way = 1 if b > a else -1
      share = 0.625 * eps
      moved = a + way * least if abs(a) * share < least else fma(abs(a), way * share, a)
      stepped = copysign(most if abs(a) == inf else moved, way if a == 0 else a)
      return b if a == b or b != b else stepped
    grad: {a: 1, b: 0}
    surrogate_grad: true
    ulp: 1
