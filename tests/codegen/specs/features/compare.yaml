version: 2
family: {name: compare, enum: CmpOp, kind: compare, args: [a, b]}
schemes: {only: {}}
ops:
  probe_close:
    ids: {only: 0}
    params: {tolerance: 0.5}
    formula: abs(a - b) <= tolerance
  probe_divides:
    ids: {only: 1}
    formula: int(b) % int(a) == 0
    integer: b % a == 0
