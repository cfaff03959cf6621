# Put your monitors here, then: docker compose exec priorwatch sh -c 'kill -HUP 1'
mqtt: {url: "${MQTT_URL:-mqtt://mosquitto:1883}"}
monitors:
  freezer:
    topic: demo/freezer/+
    unit: °C
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}
  water-pressure:
    topic: demo/water/+
