"""Readings a second through each interface, and as a multiple of another release's if one is named.

`replay`, `learn` and `backtest` are given ten sensors that report once a minute, at a usual size and at ten times that.
The two commands are timed whole, with their start.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime

from benchmarks import load, matrix

CASES = {"normal, anomaly": 50_000, "normal, limit": 50_000, "multivariate, anomaly, 8 channels": 15_000}
STREAMS, GAP = 10, 60

BACKTEST = """
import json, sys, time
import pandas as pd, priorwatch
rows = [json.loads(json.loads(line)["payload"]) for line in open(sys.argv[1])]
frame = pd.DataFrame(rows, pd.date_range("2026-01-01", periods=len(rows), freq="min"))
config = {"monitors": {"m": json.loads(sys.argv[2])}}
priorwatch.backtest(config, frame[:10])
start = time.perf_counter()
priorwatch.backtest(config, frame)
print(time.perf_counter() - start)
"""


def recording(payload, count):
    """As mosquitto_sub writes it."""
    start = time.time() - count * GAP / STREAMS
    for i in range(count):
        moment = datetime.fromtimestamp(start + i * GAP / STREAMS, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ+0000")
        yield json.dumps({"tst": moment, "topic": f"bench/s/{i % STREAMS}", "payload": payload(i)}) + "\n"


def seconds_of(python, *arguments):
    start, command = time.perf_counter(), ["taskset", "-c", str(load.CORES[-1]), python, "-m", "priorwatch"]
    subprocess.run([*command, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start


def measure(python, case):
    (settings, payload), rates = matrix.CASES[case], {}
    with load.stage() as (folder, broker):
        daemon, path = load.daemon(folder, broker, load.monitors(**settings)), folder / "recording.jsonl"
        daemon.command[daemon.command.index(sys.executable)] = python
        with daemon:
            load.wait_until_answering(broker.port, daemon)
            messages = [(f"bench/s/{i % STREAMS}", payload(i).encode()) for i in range(CASES[case])]
            rates["daemon"] = load.throughput(broker.port, messages, qos=0, seconds=2)[0]
        for count in (CASES[case], 10 * CASES[case]):
            path.write_text("".join(recording(payload, count)))
            for state in daemon.state.parent.glob(f"{daemon.state.name}*"):
                state.unlink()
            for command in ("replay", "learn"):
                rates[f"{command}, {count:,}"] = count / seconds_of(python, command, daemon.config, path)
            monitor = json.dumps({"value": "v", **settings})
            rates[f"backtest, {count:,}"] = count / float(
                subprocess.check_output([python, "-c", BACKTEST, path, monitor])
            )
    return rates


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.releases", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("others", nargs="*", help="the interpreter of an environment with another release, and pandas")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    args = parser.parse_args()
    for case in CASES:
        rounds = [[measure(python, case) for python in (sys.executable, *args.others)] for _ in range(args.rounds)]
        for name in rounds[0][0]:
            own, *others = (statistics.median(rates[name] for rates in runs) for runs in zip(*rounds, strict=True))
            print(f"{case:36}{name:20}{own:10,.0f}", *(f"{own / other:6.2f}x" for other in others), flush=True)


if __name__ == "__main__":
    main()
