version: 2
devices:
  hob: {aliases: [stove, gas-ring], bench_label: stove}
  grill: {summary: Heat from above.}
auto: [grill, hob]
