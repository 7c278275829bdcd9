# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: elementary
  enum: ElementaryOp
  summary: The Array API standard's other functions of one array.
  kind: unary
  extends: activation
  args: [x]

schemes:
  default:
    summary: The id in elementary kernels.
    attribute: opcode

ops:
  asin: {ids: {default: 0}, formula: asin(x)}
  acos: {ids: {default: 1}, formula: acos(x)}
  sinh: {ids: {default: 2}, formula: sinh(x)}
  cosh: {ids: {default: 3}, formula: cosh(x)}
  asinh: {ids: {default: 4}, formula: asinh(x)}
  acosh: {ids: {default: 5}, formula: acosh(x)}
  atanh: {ids: {default: 6}, formula: atanh(x)}
  expm1: {ids: {default: 7}, formula: expm1(x)}
  log1p: {ids: {default: 8}, formula: log1p(x)}
  log2: {ids: {default: 9}, formula: log2(x)}
  log10: {ids: {default: 10}, formula: log10(x)}

  trunc:
    summary: x without its fraction.
    ids: {default: 11}
    formula: trunc(x)
    integer: x
    booleans: keep
    ulp: 0

  square:
    summary: x times itself.
    ids: {default: 12}
    formula: x * x
    integer: x * x
    grad: 2 * x

  positive:
    summary: x itself.
    ids: {default: 13}
    formula: x
    integer: x
    booleans: keep
    ulp: 0
