# Pumps that publish {"current": 12.1, "pressure": 4.0, "vibration": 2.1, "bearing": 54},
# and their speed whenever it changes.
mqtt: {url: "${MQTT_URL:-mqtt://localhost:1883}"}
monitors:
  pressure:
    topic: plant/+/pump
    value: pressure
    unit: bar
    test: {kind: limit, below: 2}
    pause: {value: current, is: {below: 1}, settle: 3m}   # A pump at rest has no pressure.
  vibration:
    topic: plant/+/pump
    value: vibration
    unit: mm/s
    test: {kind: limit, above: 4.5}
    pause: {value: current, is: {below: 1}}               # A stop does not mend a worn bearing.
  load:                                                   # Is the current what it usually is at this speed?
    inputs:
      - {topic: plant/+/speed, name: speed, reports: on_change}
      - {topic: plant/+/pump, value: current, name: current}
    pause: {topic: plant/+/speed, is: 0}
  bearing:                                                # Is it warmer than its work and the weather explain?
    topic: plant/+/pump
    value: bearing
    unit: °C
    given:
      - current
      - {topic: weather/roof, value: temp, name: outdoor}
    peers: true                                           # And warmer than the other pumps, if there are three.
