# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/composite_family
version: 2

family:
  name: index
  enum: IndexOp
  summary: Ops that give a place in each row.
  kind: row

schemes:
  default:
    summary: The id in index kernels.
    attribute: opcode

ops:
  argmax:
    summary: The place of the first NaN, or else of the first largest element.
    ids: {default: 0}
    types: {x: any}
    one_axis: true
    allows_empty: false
    formula: |
      best = row_max(x)
      return row_first(x != x if rare(best != best) else x == best)
    ulp: 0

  argmin:
    summary: The place of the first NaN, or else of the first smallest element.
    ids: {default: 1}
    types: {x: any}
    one_axis: true
    allows_empty: false
    formula: |
      best = row_min(x)
      return row_first(x != x if rare(best != best) else x == best)
    ulp: 0
