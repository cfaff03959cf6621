# Velocity samples about zero, as in {"velocity": -1.3}. Their sd is the RMS that vibration limits are set on.
monitors:
  bearing:
    topic: plant/+/vibration
    value: velocity
    unit: mm/s
    model: {kind: variance, mean: 0}
    test: {kind: limit, above: 4.5}
    costs: {false_alarm: 1, miss: 5}
    publish: 10s                         # Samples come fast: publish changes, and otherwise every 10 s.
