"""This build beside another release, in one run: `replay` and the daemon, in readings a second."""

import argparse
import statistics
import sys

from benchmarks import load, matrix

CASES = {"normal, anomaly": 200_000, "normal, limit": 200_000, "multivariate, anomaly, 8 channels": 50_000}


def measure(python, case):
    settings, payload = matrix.CASES[case]
    messages = [(f"bench/s/{i % matrix.STREAMS}", payload(i).encode()) for i in range(CASES[case])]
    with load.stage() as (folder, broker):
        daemon = load.daemon(folder, broker, load.monitors(**settings))
        daemon.command[daemon.command.index(sys.executable)] = python
        replayed = matrix.through_replay(daemon, matrix.recorded(messages), python=python)
        with daemon:
            load.wait_until_answering(broker.port, daemon)
            return replayed, load.throughput(broker.port, messages, qos=0, seconds=2)[0]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.releases", description=__doc__)
    parser.add_argument("python", help="the interpreter of an environment that has the other release")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    args = parser.parse_args()
    for case in CASES:
        rounds = [(*measure(sys.executable, case), *measure(args.python, case)) for _ in range(args.rounds)]
        replay, live, other_replay, other_live = map(statistics.median, zip(*rounds, strict=True))
        print(f"{case:36} replay {replay:8,.0f} ({replay / other_replay:.2f}x)", end="")
        print(f"   daemon {live:8,.0f} ({live / other_live:.2f}x)", flush=True)


if __name__ == "__main__":
    main()
