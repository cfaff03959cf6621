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
WARM_UP, BATCH = 2, 500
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


def seconds_for(engine, encoder, messages):
    started = time.process_time()
    for message in messages:
        engine.receive(message)
    encoder.encode(engine.take_events())
    return time.process_time() - started


def rates(streams, rounds):
    """The cases take turns with each batch, so that a machine whose speed varies is as slow for all of them."""
    engines = {name: taught_engine(keys, streams, random.Random(1)) for name, keys in CASES.items()}
    encoders = {name: MqttEncoder(engine.topics) for name, engine in engines.items()}
    rng, spent = random.Random(2), dict.fromkeys(CASES, 0.0)
    gc.collect()
    gc.freeze()
    for number in range(WARM_UP + rounds):
        messages = one_round(TAUGHT_ROUNDS + number, streams, rng)
        for i in range(0, streams, BATCH):
            for name, engine in engines.items():
                spent[name] += seconds_for(engine, encoders[name], messages[i : i + BATCH]) * (number >= WARM_UP)
    return {name: streams * rounds / seconds for name, seconds in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=12, help="how many readings of each stream are timed")
    args = parser.parse_args()
    collect_seldom()  # As the command line does.
    found = rates(args.streams, args.rounds)
    for name, rate in found.items():
        print(f"{name:10}{rate:10,.0f} readings a second{rate / found['alone']:7.2f}")


if __name__ == "__main__":
    main()
