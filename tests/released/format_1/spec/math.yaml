version: 1
functions:
  rest: {from: mod}
  power: {from: pow}
