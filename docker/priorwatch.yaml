# Put your monitors here, then: docker compose kill -s HUP priorwatch
mqtt: {url: "${MQTT_URL:-mqtt://mosquitto:1883}"}
monitors:
  freezer:
    topic: demo/freezer/+
    unit: °C
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}
  water-pressure:
    topic: demo/water/+
