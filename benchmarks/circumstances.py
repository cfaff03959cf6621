"""What `peers` and `given` cost: the daemon's rate with them, over its rate on the same readings without."""

import argparse
import statistics

from benchmarks import settled

CASES = {"alone": {}, "peers": {"peers": True}, "two given": {"given": ["load", "air"]}}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.circumstances", description=__doc__)
    parser.add_argument("--streams", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    args = parser.parse_args()
    runs = {name: [] for name in CASES}
    for _ in range(args.rounds):
        for name, settings in CASES.items():
            runs[name].append(settled.measure(args.streams, args.seconds, with_signals=True, **settings))
    found = {name: settled.Figures(*map(statistics.median, zip(*runs[name], strict=True))) for name in CASES}
    for name, figures in found.items():
        print(f"{name:10}{figures.rate:10,.0f} readings a second{figures.rate / found['alone'].rate:7.2f}", end="")
        print(f"{figures.megabytes:7.0f} MB{figures.bytes_a_reading:7,.0f} bytes written a reading")


if __name__ == "__main__":
    main()
