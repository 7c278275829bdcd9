version: 2
variables:
  OVEN_HEAT: {summary: How hot., group: baking, type: int, default: 180}
