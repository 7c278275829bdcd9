# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: binary
  enum: BinaryOp
  summary: Elementwise functions of two arrays. Bit ops truncate floats to int32 and convert back.
  kind: binary
  args: [a, b]

schemes:
  default:
    summary: The id in every binary kernel.
    attribute: opcode

ops:
  add:
    summary: The sum.
    ids: {default: 0}
    formula: a + b
    integer: a + b
    booleans: keep

  sub:
    summary: The difference.
    ids: {default: 1}
    formula: a - b
    integer: a - b
    booleans: refuse

  mul:
    summary: The product.
    ids: {default: 2}
    formula: a * b
    integer: a * b
    booleans: keep

  div:
    summary: The quotient. For integers it is truncated, and x / 0 is 0.
    ids: {default: 3}
    formula: a / b
    integer: div(a, b)
    grad:
      # Each form has an intermediate value that leaves the range where the other's does not.
      b: -a / (b * b) if 1e-18 < abs(b) < 1e18 else -a / b / b

  max:
    summary: The larger. NaN wins, and +0 is above -0.
    ids: {default: 4}
    formula: max(a, b)
    integer: max(a, b)
    booleans: keep
    ulp: 0

  min:
    summary: The smaller. NaN wins, and -0 is below +0.
    ids: {default: 5}
    formula: min(a, b)
    integer: min(a, b)
    booleans: keep
    ulp: 0

  pow:
    ids: {default: 6}
    formula: a ** b

  mod:
    ids: {default: 7}
    formula: mod(a, b)
    ulp: 0

  bit_and:
    summary: The bits that both have.
    ids: {default: 8}
    formula: float(int(a) & int(b))
    integer: a & b
    booleans: keep
    ulp: 0

  bit_or:
    summary: The bits that either has.
    ids: {default: 9}
    formula: float(int(a) | int(b))
    integer: a | b
    booleans: keep
    ulp: 0

  bit_xor:
    summary: The bits that only one has.
    ids: {default: 10}
    formula: float(int(a) ^ int(b))
    integer: a ^ b
    booleans: keep
    ulp: 0

  shl:
    summary: a shifted left by b bits. A count outside the width shifts everything out.
    ids: {default: 11}
    formula: float(int(a) << int(b))
    integer: a << b
    ulp: 0

  shr:
    summary: a shifted right by b bits, keeping its sign. A count outside the width shifts everything out.
    ids: {default: 12}
    formula: float(int(a) >> int(b))
    integer: a >> b
    ulp: 0

  atan2:
    ids: {default: 13}
    formula: atan2(a, b)
