version: 2
family: {name: glaze, enum: Glaze, kind: unary, args: [t]}
schemes:
  front: {attribute: code, reserved: [1, 3..5]}
  rear: {partial: true}
ops:
  twice_over:
    ids: {front: 0, rear: 40}
    formula: t + t
  cubed:
    ids: {front: 2}
    formula: t * t * t
  by_hand:
    ids: {front: 6, rear: 7}
    formula: t / 2
retired:
  burnt: {front: 7, rear: 8}
