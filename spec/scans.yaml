# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/composite_family
version: 2

family:
  name: scan
  enum: ScanOp
  summary: Ops that give each element the total of those up to it.
  kind: row

schemes:
  default:
    summary: The id in scan kernels.
    attribute: opcode

ops:
  cumsum:
    summary: The sum of each element and those before it.
    ids: {default: 0}
    types: {x: any}
    one_axis: true
    formula: prefix_sum(x)
    ulp: 8
    ulp_of: prefix_sum(abs(x))
