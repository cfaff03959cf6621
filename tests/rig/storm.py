"""Killing the daemon again and again under QoS 1 load."""

import json
import random
import time

from tests.rig.brokers import Mosquitto
from tests.rig.daemons import Daemon
from tests.rig.processes import until
from tests.rig.wire import Publisher, Subscriber

MONITORS = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": 0.3}}}


def essence(decision):
    """A decision without its time of arrival, which no two runs share."""
    return json.dumps({key: value for key, value in decision.items() if key != "time"}, sort_keys=True)


def storm(folder, protocol, constant, readings, kills, seed=1):
    """Return the distinct decision payloads that were published, and the decisions of an undisturbed run."""
    rng = random.Random(seed)
    messages = [("s/0", "1") if constant else (f"s/{i % 10}", f"{rng.gauss(0, 1):.4f}") for i in range(readings)]
    share = -(-readings // kills)
    with (
        Mosquitto(folder) as broker,
        Daemon(folder / "daemon", broker.url, MONITORS, {"protocol": protocol}) as daemon,
        Subscriber(broker.port, "priorwatch/decision/#") as subscriber,
        Publisher(broker.port) as publisher,
    ):
        daemon.ready()
        for kill in range(kills):
            seen = len(subscriber.payloads)
            publisher.publish([(t, p.encode()) for t, p in messages[kill * share : (kill + 1) * share]])
            if rng.random() < 0.2:
                time.sleep(rng.uniform(0, 0.8))  # While it starts and recovers.
            else:
                until(lambda seen=seen: len(subscriber.payloads) > seen, explain=daemon.log)
                time.sleep(rng.uniform(0, share / 20_000))
            daemon.kill()
            daemon.start()
        publisher.publish([("s/end", b"0")])
        until(lambda: b'"stream":"end"' in b"".join(subscriber.payloads[-1:]), 600, daemon.log)
        expected = daemon.replay([*messages, ("s/end", "0")], "decision")
    return [json.loads(payload) for payload in set(subscriber.payloads)], expected
