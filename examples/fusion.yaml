# One water level, from a good gauge that reports seldom and a poor one that reports often.
monitors:
  level:
    inputs:
      - {topic: tank/radar, unit: m}
      - {topic: tank/ultrasound, unit: m}
    model:
      kind: linear
      matrix: [[1], [1]]                 # Both measure the one unknown,
      noise: [[0.0001, 0], [0, 0.01]]    # with sds of 1 cm and 10 cm.
    test: {kind: limit, of: 0, above: 4.5}
    costs: {false_alarm: 1, miss: 10}
