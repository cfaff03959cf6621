# A home on Zigbee2MQTT. Each monitor takes the devices whose messages have its field.
mqtt: {url: "${MQTT_URL:-mqtt://localhost:1883}"}
homeassistant: true
monitors:
  leak:
    topic: zigbee2mqtt/#
    exclude: &not_devices
      [zigbee2mqtt/bridge/#, zigbee2mqtt/+/set, zigbee2mqtt/+/+/set, zigbee2mqtt/+/get, zigbee2mqtt/+/+/get]
    value: water_leak
    test: {kind: equals, to: true}
    severity: critical
  door:
    topic: zigbee2mqtt/#
    exclude: *not_devices
    value: contact
    test: {kind: equals, to: false}      # Zigbee2MQTT says false for a door that is open.
    alarm: {for: 10m}
  battery:
    topic: zigbee2mqtt/#
    exclude: *not_devices
    value: battery
    unit: "%"
    test: {kind: limit, below: 15}
    severity: info
    silent_after: false                  # The monitors above already miss these devices.
  oil:
    topic: cellar/tank/level
    unit: "%"
    test: {kind: limit, below: 20, within: 7d}   # Warn in time to order more.
  fridge:                                # No settings: it learns what the fridge usually does.
    topic: zigbee2mqtt/fridge-plug
    value: power
    unit: W
