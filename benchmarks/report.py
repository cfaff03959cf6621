"""How long a month's report of many streams takes.

Each stream has a reading every five minutes and a thaw now and then. The last hour goes through the daemon's own
ledger, and is only in its journal. The month before is filed directly, as judging it would take many minutes.
"""

import asyncio
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from priorwatch.engine.record.point import BEYOND, Point, pack_points
from priorwatch.engine.record.stretches import pack_stretches, stretches_of
from priorwatch.engine.record.unfiled import Digest
from tests.rig.bench import NOW
from tests.rig.daemons import PRIORWATCH
from tests.rig.station import FREEZERS, Station
from tests.rig.virtual import VirtualLoop

DAYS, EVERY = 30, 300


def month(rng, end, zone):
    points, level = [], -18.0
    for n in range(DAYS * 86400 // EVERY, 0, -1):
        level = -5.0 if rng.random() < 0.0005 else level - 0.3 * (level + 18.0)
        value = round(rng.gauss(level, 0.3), 1)
        points.append(Point(end - EVERY * n, value, flags=BEYOND * (value > -15)))
    return pack_points(points), pack_stretches(stretches_of(points, zone, -float("inf"), -15.0))


async def fill(folder, streams):
    rng, station = random.Random(1), Station(folder)
    station.clock_error = time.time() - NOW - 3600
    station.start(FREEZERS)
    months = [month(rng, station.now(), station.service.engine.zone) for _ in range(10)]
    for number in range(streams):
        station.service.digests.unfiled.hold({f"freezer/{number}": Digest(*months[number % 10])})
        if number % 20 == 19:
            await station.history.file()
    await station.history.file()
    for _ in range(11):
        station.send_all([(f"freezer/{number}", round(rng.gauss(-18, 0.3), 1)) for number in range(streams)])
        await asyncio.sleep(EVERY)
    await station.kill()
    return station.config


def main():
    streams = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as folder:
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            config = runner.run(fill(Path(folder), streams))
        print(
            f"{streams:,} streams, {DAYS} days, a state file of {Path(folder, 'state.db').stat().st_size / 1e6:.0f} MB"
        )
        for options in (["--csv"], [], ["--html", f"{folder}/report.html"]):
            began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run([*PRIORWATCH, "report", config, *options], check=True, stdout=subprocess.DEVNULL)
            seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu = used.ru_utime + used.ru_stime - before.ru_utime - before.ru_stime
            print(
                f"{(options or ['table'])[0]:8}{seconds:5.1f} s, {cpu:5.1f} s of CPU, {used.ru_maxrss / 1024:4.0f} MB"
            )
        print(f"The HTML has {Path(folder, 'report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
