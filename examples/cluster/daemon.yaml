# Run once with PARTITION=0 and once with PARTITION=1.
mqtt:
  url:
    - ${NODE1:-mqtt://node1:1883}
    - ${NODE2:-mqtt://node2:1883}
    - ${NODE3:-mqtt://node3:1883}
  protocol: 3.1.1
  client_id: priorwatch-${PARTITION:-0}
  status_topic: priorwatch/status/${PARTITION:-0}
monitors:
  freezer:
    topic: part/${PARTITION:-0}/+
    value: celsius
    time: time        # After a failover NATS redelivers under new packet ids; the time exposes those repeats.
    test: {kind: limit, above: -15}
    costs: {false_alarm: 1, miss: 20}
