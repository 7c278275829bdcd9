version: 1
family: {name: curve, enum: Curve, kind: unary, args: [t]}
schemes:
  old: {partial: true, reserved: [7, 10..12]}
ops:
  flip: {ids: {old: 0}, formula: -t}
  "on": {ids: {old: 2}, formula: 2 * t}
retired:
  tilt: {old: 1}
