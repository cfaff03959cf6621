# The exact posteriors of all readings so far. `priorwatch check` gives the error probabilities of the last monitor.
monitors:
  mean:
    topic: textbook/mean
    model: {kind: mean, sd: 2, prior: {mean: 0, sd: 10}, tracking: false}
    test: {kind: limit, above: 1}
  variance:
    topic: textbook/variance
    model: {kind: variance, mean: 0, tracking: false}
    test: {kind: limit, above: 1.5}
  normal:
    topic: textbook/normal
    model: {kind: normal, tracking: false}
    test: {kind: limit, below: -1, above: 1}
  two-samples:
    inputs: [{topic: textbook/first}, {topic: textbook/second}]
    model: {kind: difference, tracking: false}
    test: {kind: limit, above: 0}
  two-densities:
    topic: textbook/states
    model: {tracking: false}
    test: {kind: states, h0: {mean: 0, sd: 1}, h1: {mean: 0, sd: 2}}
