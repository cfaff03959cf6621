"""How long `pip install .` takes in a new environment, and the most memory that all its processes hold at once.

    python -m benchmarks.install [CHECKOUT ...] [--into FOLDER]

Each checkout is copied first, so nothing is left from an earlier build. Run it on a quiet machine.
"""

import argparse
import contextlib
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

LOOK_EVERY = 0.1
SOURCES = ["src", "pyproject.toml", "setup.py", "constraints.txt", "README.md", "LICENSE"]


def copy(checkout, folder):
    folder.mkdir(parents=True)
    for name in SOURCES:
        if (checkout / name).is_dir():
            shutil.copytree(checkout / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
        else:
            shutil.copy(checkout / name, folder)


def resident_bytes(process):
    """Of a process and its descendants. Pages that they share count for each."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss
    return total


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def install(checkout, folder):
    """Return the wall seconds, the CPU seconds, the peak bytes, and what the installed program says of itself."""
    source, programs = folder / "source", folder / "venv" / "bin"
    copy(checkout, source)
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    command = [programs / "pip", "install", "--quiet", "--constraint", source / "constraints.txt", source]
    started, cpu, peak = time.monotonic(), cpu_seconds(), 0
    with psutil.Popen(command) as pip:
        while pip.poll() is None:
            peak = max(peak, resident_bytes(pip))
            time.sleep(LOOK_EVERY)
    if pip.returncode:
        sys.exit(f"{checkout} cannot be installed")
    wall, cpu = time.monotonic() - started, cpu_seconds() - cpu
    return wall, cpu, peak, subprocess.check_output([programs / "priorwatch", "--version"], text=True).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="*", type=Path, default=[Path()])
    parser.add_argument("--into", type=Path, help="keep the environments in this folder, to time them afterwards")
    options = parser.parse_args()
    print("| Checkout | Seconds | CPU seconds | Peak memory | Build |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for i, checkout in enumerate(options.checkouts):
            wall, cpu, peak, version = install(checkout, (options.into or Path(scratch)) / str(i))
            print(f"| {checkout} | {wall:.0f} | {cpu:.0f} | {peak / 1e6:,.0f} MB | {version} |", flush=True)


if __name__ == "__main__":
    main()
