# docker compose up                    the broker and the daemon
# docker compose --profile demo up     and simulated sensors
# docker compose exec priorwatch sh -c 'kill -HUP 1'     reload the config
services:
  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./docker/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - broker:/mosquitto/data

  priorwatch:
    build: .
    restart: unless-stopped
    depends_on: [mosquitto]
    ports: ["127.0.0.1:8686:8686"]
    volumes:
      - ./docker:/config:ro
      - state:/state
      - /etc/localtime:/etc/host-localtime:ro
    environment:
      TZ: ${TZ:-/etc/host-localtime}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8686/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 20s

  sensors:
    profiles: [demo]
    build: .
    command: [simulate, /config/priorwatch.yaml]
    restart: on-failure
    depends_on:
      priorwatch: {condition: service_healthy}
    volumes:
      - ./docker:/config:ro

volumes:
  broker:
  state:
