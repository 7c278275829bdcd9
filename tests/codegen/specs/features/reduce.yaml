version: 2
family: {name: reduce, enum: ReduceOp, kind: reduce, args: [total, x]}
schemes: {only: {}}
ops:
  probe_peak:
    ids: {only: 0}
    start: 0
    formula: max(abs(total), abs(x))
    integer: max(abs(total), abs(x))
    ulp: 0
  probe_damped:
    ids: {only: 1}
    start: 0
    formula: total + x
    finish: total / (count + 1)
