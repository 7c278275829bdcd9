# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/composite_family
version: 2

family:
  name: predicate
  enum: PredicateOp
  summary: Tests of each element. In the logical ones, any number but zero is true.
  kind: pointwise

schemes:
  default:
    summary: The id in predicate kernels.
    attribute: opcode

ops:
  isnan:
    summary: Whether x is NaN.
    ids: {default: 0}
    formula: x != x
    ulp: 0

  isinf:
    summary: Whether x is an infinity.
    ids: {default: 1}
    formula: abs(x) == inf
    ulp: 0

  isfinite:
    summary: Whether x is neither an infinity nor NaN.
    ids: {default: 2}
    formula: abs(x) < inf
    ulp: 0

  signbit:
    summary: Whether x has a minus sign, as -0.0 has.
    ids: {default: 3}
    formula: copysign(1, x) < 0
    ulp: 0

  logical_not:
    summary: Whether x is false.
    ids: {default: 4}
    types: {x: any}
    formula: x == 0
    ulp: 0

  logical_and:
    summary: Whether both are true.
    ids: {default: 5}
    args: [a, b]
    types: {a: any, b: any}
    formula: a != 0 and b != 0
    ulp: 0

  logical_or:
    summary: Whether either is true.
    ids: {default: 6}
    args: [a, b]
    types: {a: any, b: any}
    formula: a != 0 or b != 0
    ulp: 0

  logical_xor:
    summary: Whether only one is true.
    ids: {default: 7}
    args: [a, b]
    types: {a: any, b: any}
    formula: (a != 0) ^ (b != 0)
    ulp: 0
