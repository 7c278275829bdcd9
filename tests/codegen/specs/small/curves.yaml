version: 2

family:
  name: curve
  enum: Curve
  summary: Functions of one number.
  kind: unary
  args: [t]

schemes:
  old:
    summary: The first numbering.
  later:
    attribute: code

# Tests of faults count on the line numbers of this file.
ops:
  ramp:
    summary: Rises from zero.
    ids: {old: 0, later: 2}
    formula: t if t > 0 else 0
  bend:
    ids: {old: 1, later: 0}
    params: {gain: 0.5}
    formula: gain * grow(t)
  flip:
    ids: {old: 2, later: 1}
    formula: -t
    integer: -t
