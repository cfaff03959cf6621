# Watches the simulated sensors of `priorwatch demo` and `priorwatch simulate`.
monitors:
  freezer:                      # Is it really above -15? Spoiled food costs 20 needless checks.
    topic: demo/freezer/+
    unit: °C
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}
  bearing:                      # Is it shaking more than it should?
    topic: demo/pump/vibration
    unit: mm/s
    model: {kind: variance, mean: 0}
    test: {kind: limit, above: 2}
  oven-probes:                  # Do the two probes agree to within a degree, however the oven swings?
    topic: demo/oven
    value: [left, right]
    unit: °C
    model: {kind: difference}
    test: {kind: limit, above: 1, below: -1}
  water-pressure:               # Nothing configured: is it doing something that it has not done before?
    topic: demo/water/pressure
  fridges:                      # Does one differ from the others, or have they all moved together?
    topic: demo/fridge/+
    value: c
    time: t
    unit: °C
    peers: true
