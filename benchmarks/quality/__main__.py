"""Print how good the decisions are, on recorded and simulated sensors."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.quality import Options

SUITES = sorted(m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets, one subfolder each")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--seed", type=int, default=1, help="for the simulated suites")
    parser.add_argument("--miss", type=float, default=1.0, help="the cost of a miss; a false alarm costs 1")
    args = parser.parse_args()
    if unknown := sorted(set(args.suites) - set(SUITES)):
        parser.error(f"no suite named {', '.join(unknown)}; choose from {', '.join(SUITES)}")

    options = Options(args.data, args.seed, args.miss)
    for name in args.suites or SUITES:
        try:
            for figure in importlib.import_module(f"benchmarks.quality.{name}").run(options):
                print(f"{name:8}{figure.label:68}{figure.value:.3g}", flush=True)
        except FileNotFoundError as error:
            parser.error(f"{name}: {error}")


if __name__ == "__main__":
    main()
