"""The long runs of the delivery promise: a storm of kills and reloads, and ten minutes of overload."""

import argparse
import itertools
import multiprocessing
import tempfile
import time
from pathlib import Path

from benchmarks import load
from tests.rig.processes import until
from tests.rig.storm import essence, storm
from tests.rig.wire import Publisher

READINGS = 75_000
"""More than there are packet ids, so that those wrap during the storm."""

BLOWS = {"kills": 100, "broker_kills": 10, "reloads": 10}


def is_undisturbed(protocol, constant, two):
    with tempfile.TemporaryDirectory() as folder:
        published, expected = storm(Path(folder), protocol, constant, READINGS, two=two, **BLOWS)
    same = sorted(map(essence, published)) == sorted(map(essence, expected))
    run = f"MQTT {protocol}, {'constant' if constant else 'varying'} payloads"
    print(f"{run}: {len(published):,} distinct decisions, {'the same as' if same else 'NOT'} undisturbed", flush=True)
    return same


def kills(two_brokers):
    """The four storms run side by side, since each spends much of its time waiting."""
    with multiprocessing.Pool(4) as pool:
        assert all(pool.starmap(is_undisturbed, itertools.product(("5", "3.1.1"), (False, True), [two_brokers])))


def overload(seconds):
    messages = load.readings(100, 50_000)
    chunks = [load.encode(messages[i : i + load.CHUNK]) for i in range(0, len(messages), load.CHUNK)]
    with load.stage() as (folder, broker), load.daemon(folder, broker, load.monitors()) as daemon:
        load.wait_until_answering(broker.port, daemon)
        rate = 2 * load.throughput(broker.port, messages, qos=0)[0]

        def counts():
            return daemon.metric("priorwatch_readings_total"), daemon.metric("priorwatch_dropped_messages_total")

        before, sent, start, memory = sum(counts()), 0, time.monotonic(), {}
        with Publisher(broker.port) as publisher:
            while (elapsed := time.monotonic() - start) < seconds:
                time.sleep(max(0.0, sent / rate - elapsed))
                publisher.send(chunks[sent // load.CHUNK % len(chunks)])
                sent += load.CHUNK
                memory[int(10 * elapsed / seconds)] = daemon.megabytes()
            until(lambda: sum(counts()) - before == sent, explain=lambda: f"{counts()} of {sent + before}")
        print(f"{sent:,} readings at {sent / seconds:,.0f} a second: {counts()[1]:,.0f} dropped, all the rest judged")
        print("MB at each tenth of the run:", *(f"{megabytes:.0f}" for megabytes in memory.values()))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("run", choices=["kills", "overload"])
    parser.add_argument("--two-brokers", action="store_true", help="publish to a second one, and kill each in turn")
    parser.add_argument("--seconds", type=float, default=600, help="of overload")
    args = parser.parse_args()
    kills(args.two_brokers) if args.run == "kills" else overload(args.seconds)


if __name__ == "__main__":
    main()
