# Freezers and fridges that publish a bare number, as on shop/freezer/aisle-1/temperature.
mqtt: {url: "${MQTT_URL:-mqtt://localhost:1883}"}
monitors:
  freezer:
    topic: shop/freezer/+/temperature
    unit: °C
    invalid: [-127]                      # What an unplugged DS18B20 reads.
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}    # Spoiled stock costs twenty needless call-outs.
    severity: critical
    alarm: {for: 15m}                    # An open door wakes nobody.
    pause:                               # Nor does a defrost, unless its heater sticks.
      topic: shop/freezer/+/defrost
      is: true
      settle: 20m
      at_most: 40m
    streams:
      ice-cream-*: {test: {above: -18}}  # These have to be colder.
    silent_after: 10m                    # A dead probe wakes someone,
    expect: [aisle-1, aisle-2]           # even one that is never heard at all.
  fridge:
    topic: shop/fridge/+/temperature
    unit: °C
    test: {kind: limit, below: 2, above: 8}
    costs: {false_alarm: 1, miss: 20}
    alarm: {for: 15m, clear_margin: 0.5}
  fridge-wear:                           # A fridge that is failing grows warm long before it reaches its limit.
    topic: shop/fridge/+/temperature
    unit: °C
    given: [{topic: shop/air/temperature, name: shop air}]
    peers: true                          # A heat wave is one alarm, for all the fridges.
    severity: info
    alarm: {for: 1h}
  door:
    topic: shop/+/+/door
    test: {kind: equals, to: open}
    alarm: {for: 15m}
    silent_after: false                  # A door that nobody uses is no fault.
