"""What `peers` and `given` cost: the engine's rate with them, over its rate without.

    python -m benchmarks.circumstances [--streams N] [--rounds N]

Each reading is decoded and judged, and its posterior and decision are encoded, as in the daemon. There is no broker
and no disk. The rate is by CPU time, from after the streams have begun to judge by their circumstances.
"""

import argparse
import gc
import json
import math
import random
import time

from priorwatch.config.settings import Settings
from priorwatch.core.state import Reader, Writer
from priorwatch.daemon.garbage import collect_seldom
from priorwatch.engine.messages import Message
from priorwatch.engine.output.mqtt import MqttEncoder

START, GAP = 1.75e9, 600
TAUGHT_STREAMS, TAUGHT_ROUNDS = 12, 10 * 144
CASES = {"alone": {}, "peers": {"peers": True}, "two given": {"given": ["load", "air"]}}


def one_round(number, streams, rng):
    messages, air = [], 10 + 4 * math.sin(number / 23) + 2 * math.sin(number / 170)
    for k in range(streams):
        load = rng.uniform(40, 60)
        record = {"x": round(air + 0.01 * load + rng.gauss(0, 0.3), 2), "load": round(load, 1), "air": round(air, 1)}
        messages.append(Message(f"s/{k}", json.dumps(record).encode(), 0, False, START + GAP * (number + k / streams)))
    return messages


def taught_engine(keys, streams, rng):
    """Teaching 10,000 streams for ten days would take long, so a few are taught and the rest are their copies."""
    monitors = {"m": {"topic": "s/+", "value": "x", **keys}}
    engine = Settings.model_validate({"timezone": "UTC", "monitors": monitors}).engine()
    for number in range(TAUGHT_ROUNDS):
        for message in one_round(number, TAUGHT_STREAMS, rng):
            engine.receive(message)
        engine.take_events()
    monitor, writer = engine.monitors["m"], Writer()
    blob = writer.dump(monitor.streams["0"])
    for k in range(TAUGHT_STREAMS, streams):
        monitor.restore(str(k), Reader(writer.layouts).read(blob))
    if monitor.peers:
        monitor.peers.forget_all()  # So that all the members found the group.
    return engine


def rate(keys, streams, rounds):
    rng = random.Random(1)
    engine = taught_engine(keys, streams, rng)
    encoder, spent, warm_up = MqttEncoder(engine.topics), 0.0, 2
    gc.collect()
    gc.freeze()
    for number in range(warm_up + rounds):
        messages = one_round(TAUGHT_ROUNDS + number, streams, rng)
        started = time.process_time()
        for i in range(0, streams, 500):
            for message in messages[i : i + 500]:
                engine.receive(message)
            encoder.encode(engine.take_events())
        spent += (time.process_time() - started) * (number >= warm_up)
    gc.unfreeze()
    return streams * rounds / spent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=12, help="how many readings of each stream are timed")
    args = parser.parse_args()
    collect_seldom()  # As the command line does.
    rates = {}
    for name, keys in CASES.items():
        rates[name] = rate(keys, args.streams, args.rounds)
        print(f"{name:10}{rates[name]:10,.0f} readings a second{rates[name] / rates['alone']:7.2f}", flush=True)


if __name__ == "__main__":
    main()
