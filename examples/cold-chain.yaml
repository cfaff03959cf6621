# Freezers and fridges that publish a bare number, as on shop/freezer/aisle-1/temperature.
mqtt: {url: "${MQTT_URL:-mqtt://localhost:1883}"}
monitors:
  freezer:
    topic: shop/freezer/+/temperature
    unit: °C
    invalid: [-127]                      # What an unplugged DS18B20 reads.
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}    # Spoiled stock costs twenty needless call-outs.
    alarm: {for: 15m}                    # A door opening or a defrost wakes nobody.
    silent_after: 10m                    # A dead probe does.
    expect: [aisle-1, aisle-2]           # Even one that is never heard at all.
  fridge:
    topic: shop/fridge/+/temperature
    unit: °C
    test: {kind: limit, below: 2, above: 8}
    costs: {false_alarm: 1, miss: 20}
    alarm: {for: 15m}
