# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: compare
  enum: CmpOp
  summary: Elementwise comparisons. Only ne is true of NaN.
  kind: compare
  args: [a, b]

schemes:
  default:
    summary: The id in every compare kernel.
    attribute: opcode

ops:
  eq:
    summary: Whether a equals b.
    ids: {default: 0}
    formula: a == b
    integer: a == b
    ulp: 0

  ne:
    summary: Whether a differs from b.
    ids: {default: 1}
    formula: a != b
    integer: a != b
    ulp: 0

  lt:
    summary: Whether a is less than b.
    ids: {default: 2}
    formula: a < b
    integer: a < b
    ulp: 0

  le:
    summary: Whether a is at most b.
    ids: {default: 3}
    formula: a <= b
    integer: a <= b
    ulp: 0

  gt:
    summary: Whether a is greater than b.
    ids: {default: 4}
    formula: a > b
    integer: a > b
    ulp: 0

  ge:
    summary: Whether a is at least b.
    ids: {default: 5}
    formula: a >= b
    integer: a >= b
    ulp: 0
