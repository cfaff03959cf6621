"""What history adds to the bytes written, and to the time that a reading takes.

The daemon's own ledger and history run on a real state file, with no broker and on a clock that skips all waiting.
The readings come at QoS 0 and are tested against a limit, for which the daemon writes least.
"""

import asyncio
import math
import random
import sys
import tempfile
import time
from pathlib import Path

from priorwatch.daemon.state import ledger
from priorwatch.engine.messages import Message
from tests.rig.station import Station
from tests.rig.virtual import VirtualLoop

MONITORS = {"m": {"topic": "bench/s/+", "value": "v", "test": {"kind": "limit", "above": 99}, "publish": "changes"}}

LOADS = {
    # Streams, readings in one commit, seconds between commits, commits.
    "20 streams, each every 5 minutes": (20, 1, 15, 20_000),
    "10 streams, each every 10 s": (10, 1, 1, 40_000),
    "200 streams together, every 10 s": (200, 200, 10, 4000),
    "100 streams, 25,000 readings a second": (100, 500, 0.02, 3000),
    "50,000 streams, each every 4 hours": (50_000, 100, 28.8, 20_000),
}


def written():
    """Bytes given to the kernel, and bytes that it has to write to the disk."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"]), int(counts["write_bytes"])


async def run(history, streams, together, apart, commits):
    rng = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        station = Station(Path(folder)).start(MONITORS, history=history)
        ledger, before = station.service._ledger, written()
        in_history = 0.0

        def timed(work):
            def call(*arguments):
                nonlocal in_history
                began = time.process_time()
                work(*arguments)
                in_history += time.process_time() - began

            return call

        digests, archive = ledger.digests, station.history.archive
        digests.take, digests.write, digests.committed = map(timed, (digests.take, digests.write, digests.committed))
        ledger.recorders[0], archive.file = timed(ledger.recorders[0]), timed(archive.file)
        for commit in range(commits):
            topics = [f"bench/s/{(commit * together + i) % streams}" for i in range(together)]
            batch = [Message(topic, b'{"v":%.2f}' % rng.gauss(20, 1), 0, time=station.now()) for topic in topics]
            ledger.take([(message, None) for message in batch])
            ledger.commit()
            await asyncio.sleep(apart)
        after = written()
        await station.stop()
    return [(b - a) / (commits * together) for a, b in zip(before, after, strict=True)], in_history


def main():
    ledger.MOST_WORK = ledger.ENOUGH_WORK = math.inf  # Else a busy machine would save more often in one run.
    print(f"{'':40}{'bytes a reading':>16}{'history adds':>14}{'to the disk':>13}{'µs a reading':>14}")
    for name, load in LOADS.items():
        if all(word in name for word in sys.argv[1:]):
            with asyncio.Runner(loop_factory=VirtualLoop) as runner:
                (without, _), (kept, seconds) = (runner.run(run(history, *load)) for history in (False, "400d"))
            added = [b / a - 1 if a else 0 for a, b in zip(without, kept, strict=True)]
            print(
                f"{name:40}{without[0]:16,.0f}{added[0]:14.1%}{added[1]:13.1%}{1e6 * seconds / load[1] / load[3]:14.1f}"
            )


if __name__ == "__main__":
    main()
