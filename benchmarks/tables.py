"""The speed of `learn` and `backtest` in rows a second of CPU time, and the memory of `learn`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SENSORS = 10
TESTS = {"anomaly": {"kind": "anomaly"}, "limit": {"above": 30}}
OPTIONS = ["--value", "state", "--time", "last_changed", "--id", "entity_id", "--match", "sensor.{stream}_temperature"]


def history(rows):
    """As Home Assistant exports it: one sensor after another, so that it has to be sorted."""
    import numpy as np  # Not before `learn` is started, whose peak of memory would begin at ours.
    import pandas as pd

    each = rows // SENSORS
    times = pd.date_range("2025-01-01 00:00:07", periods=each, freq="min", tz="UTC", name="last_changed")
    daily = 20 + 2 * np.sin(np.arange(each) / 1440 * 2 * np.pi)
    rng = np.random.default_rng(1)
    return pd.concat(
        pd.DataFrame({"entity_id": f"sensor.{i}_temperature", "state": rng.normal(daily, 0.1).round(2)}, times)
        for i in range(SENSORS)
    )


def learn(folder, rows, test):
    config, file = folder / "config.yaml", folder / f"{rows}.csv"
    if not file.exists():
        write = f"from benchmarks.tables import history; history({rows}).to_csv({str(file)!r})"
        subprocess.run([sys.executable, "-c", write], check=True)
    config.write_text(
        json.dumps({"state": f"{test}-{rows}.db", "monitors": {"m": {"topic": "s/+", "test": TESTS[test]}}})
    )
    command = [sys.executable, "-m", "priorwatch", "learn", config, file, *OPTIONS]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return rows / (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024


def backtest(rows, test):
    import priorwatch

    frame, started = history(rows), time.process_time()
    result = priorwatch.backtest({"monitors": {"m": {"value": "state", "id": "entity_id", "test": TESTS[test]}}}, frame)
    return len(result) / (time.process_time() - started)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for rows, test in ((250_000, "anomaly"), (1_000_000, "anomaly"), (1_000_000, "limit")):
            speed, memory = learn(Path(folder), rows, test)
            print(f"learn, {test}, {rows:,} rows: {speed:,.0f} rows/s, {memory:.0f} MiB", flush=True)
    for test in TESTS:
        print(f"backtest, {test}: {backtest(300_000, test):,.0f} rows/s", flush=True)


if __name__ == "__main__":
    main()
