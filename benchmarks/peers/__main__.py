"""Readings a second, and memory, of each contender on the same broker and load."""

import argparse
import statistics
import sys

from benchmarks import load
from benchmarks.peers.node_red import node_red
from tests.rig.processes import Process


def module(name, folder, *arguments):
    return Process([sys.executable, "-m", f"benchmarks.peers.{name}", *arguments], folder / "peer.log")


CONTENDERS = {
    "priorwatch": lambda folder, broker, qos: load.Daemon(folder, broker.url, load.monitors()),
    "aiomqtt + River": lambda folder, broker, qos: module("river_peer", folder, broker.port),
    "Node-RED": lambda folder, broker, qos: node_red(folder, broker.port, changes=False),
    "broker's limit": lambda folder, broker, qos: module("relay", folder, broker.port, qos),
    "priorwatch, changes": lambda folder, broker, _: load.Daemon(folder, broker.url, load.monitors(publish="changes")),
    "Node-RED, changes": lambda folder, broker, qos: node_red(folder, broker.port, changes=True),
}


def measure(name, qos, seconds):
    with load.stage() as (folder, broker), load.on_its_own_core(CONTENDERS[name](folder, broker, qos)) as contender:
        load.wait_until_answering(broker.port, contender)
        messages = load.readings(100, 100_000)
        load.throughput(broker.port, messages, qos, seconds=2)  # Past learning, and past the JIT's warm-up.
        rate, answered = load.throughput(broker.port, messages, qos, seconds)
        assert answered == 1 or "changes" in name, f"{name} answered {answered:.2%} of the readings"
        return rate, contender.megabytes(peak=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--only", default="", help="run the contenders whose name has this in it")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    args = parser.parse_args()
    runs = {(name, qos): [] for name in CONTENDERS if args.only in name for qos in (0, 1)}
    for _ in range(args.rounds):
        for name, qos in runs:
            runs[name, qos].append(measure(name, qos, args.seconds))
    print(f"{'':22}{'QoS':>4}{'readings/s':>12}{'lowest':>10}{'highest':>10}{'peak MB':>10}")
    for (name, qos), results in runs.items():
        rates, memory = zip(*results, strict=True)
        figures = f"{statistics.median(rates):12,.0f}{min(rates):10,.0f}{max(rates):10,.0f}{max(memory):10.0f}"
        print(f"{name:22}{qos:4}{figures}")


if __name__ == "__main__":
    main()
