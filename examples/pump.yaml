# Channels that move together: full power with little flow is a fault, though either alone is normal.
monitors:
  pump:
    topic: plant/+/pump
    value: [flow, pressure, power]
