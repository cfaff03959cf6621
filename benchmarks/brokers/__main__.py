"""Put the daemon through a backlog, kills and a killed broker on each broker, and say what held."""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.brokers import servers
from tests.rig.daemons import Daemon
from tests.rig.processes import until
from tests.rig.wire import Publisher, Subscriber

MONITORS = {"m": {"topic": "s/+", "test": {"kind": "limit", "above": -1}}}
LOSS = "readings may be lost"
BACKLOG, KILLS, BETWEEN_KILLS = 3000, 10, 300
QUIET = 40.0
"""A reading that has not come after this many seconds without any is lost. NATS redelivers after 30."""


def send(broker, stream, values):
    with Publisher(broker.port) as publisher:
        for i in range(0, len(values), 100):
            publisher.publish([(f"s/{stream}", b"%d" % value) for value in values[i : i + 100]])


def outcome(subscriber, count, quiet=QUIET):
    """What became of the readings 0 to `count` - 1."""
    heard, since = 0, time.monotonic()
    while True:
        time.sleep(2)
        seqs = defaultdict(set)
        for decision in map(json.loads, list(subscriber.payloads)):
            seqs[decision["value"]].add(decision["seq"])
        if len(subscriber.payloads) > heard:
            heard, since = len(subscriber.payloads), time.monotonic()
        elif len(seqs) == count or time.monotonic() - since > quiet:
            break
    twice, firsts = sum(len(found) > 1 for found in seqs.values()), [min(seqs[value]) for value in sorted(seqs)]
    order = "in order" if firsts == sorted(firsts) else "out of order"
    return f"of {count:,} readings {count - len(seqs):,} lost, {twice:,} counted twice, {order}"


def backlog(broker, daemon):
    with Subscriber(broker.port, "priorwatch/decision/m/queued") as subscriber:
        daemon.stop()
        send(broker, "queued", range(BACKLOG))
        daemon.start().ready()
        return f"{outcome(subscriber, BACKLOG, quiet=5)}; loss reported: {LOSS in daemon.log()}"


def kills(broker, daemon):
    rng, reported = random.Random(1), False
    daemon.stop()
    daemon.start().ready()
    with Subscriber(broker.port, "priorwatch/decision/m/live") as subscriber:
        for kill in range(KILLS):
            daemon.kill()
            reported |= LOSS in daemon.log()
            send(broker, "live", range(kill * BETWEEN_KILLS, (kill + 1) * BETWEEN_KILLS))
            seen = len(subscriber.payloads)
            daemon.start()
            until(lambda seen=seen: len(subscriber.payloads) > seen, explain=daemon.log)
            time.sleep(rng.uniform(0, 0.01))
        daemon.kill()
        daemon.start().ready()
        return f"{outcome(subscriber, KILLS * BETWEEN_KILLS)}; loss reported: {reported or LOSS in daemon.log()}"


def killed_broker(broker, daemon):
    daemon.stop()
    send(broker, "away", range(100))
    time.sleep(1)
    broker.kill()
    broker.start()
    with Subscriber(broker.port, "priorwatch/decision/m/away") as subscriber:
        daemon.start().ready()
        result = outcome(subscriber, 100, quiet=3)
    with Subscriber(broker.port, "priorwatch/alarm/m/live") as alarms:
        until(lambda: any(b'"state":"alarm"' in payload for payload in alarms.payloads), explain=daemon.log)
    return f"{result}; loss reported: {LOSS in daemon.log()}; alarm restored; health {daemon.get('/healthz')[0]}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.brokers", description=__doc__)
    parser.add_argument("broker", choices=["mosquitto", "mosquitto_defaults", "nats", "aedes", "rabbitmq"])
    parser.add_argument("folder", nargs="?", help="where `npm install aedes` was run, or where rabbitmq-server is")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        getattr(servers, args.broker)(Path(name), args.folder) as broker,
        Daemon(Path(name, "daemon"), broker.url, MONITORS) as daemon,
    ):
        daemon.ready()
        print(daemon.log().split("connected to")[1].strip())
        for trial in (backlog, kills, killed_broker):
            print(f"{trial.__name__}: {trial(broker, daemon)}", flush=True)


if __name__ == "__main__":
    main()
