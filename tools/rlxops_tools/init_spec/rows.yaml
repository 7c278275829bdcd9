# $hint#/definitions/composite_family
version: 2

# Each of these gets a whole kernel, and one for its backward, in the `rows` file of each language.
family:
  name: row
  enum: RowOp
  summary: Ops on the elements of each row.
  kind: row

schemes:
  default:
    summary: The id in row kernels.
    attribute: opcode

ops:
  softmax:
    from: softmax
    ids: {default: 0}

  below_top:
    summary: How far each element is below its row's largest.
    ids: {default: 1}
    formula: row_max(x) - x
