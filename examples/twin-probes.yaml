# Two probes in each oven, on topics of their own, must agree to within a degree however the oven swings.
monitors:
  probes:
    inputs:
      - {topic: oven/+/left, unit: °C}
      - {topic: oven/+/right, unit: °C}
    model: {kind: difference}
    test: {kind: limit, below: -1, above: 1}
