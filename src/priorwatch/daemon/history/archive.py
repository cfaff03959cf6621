"""All that is recorded of the streams, whether it is filed yet or not."""

import math
import sqlite3

from priorwatch.daemon.history.blocks import BLOCK_POINTS, BlockTable
from priorwatch.daemon.history.days import DayTable
from priorwatch.daemon.history.digests import DigestLog
from priorwatch.daemon.history.episodes import Episodes
from priorwatch.daemon.history.tables import key_of
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.record.point import LATE, Point, unpack_points, without_copies
from priorwatch.engine.record.stretches import Stretch, by_day, in_order
from priorwatch.engine.record.thinning import thin


class Archive:
    def __init__(self, database: sqlite3.Connection, log: DigestLog) -> None:
        self.episodes = Episodes(database)
        self.blocks = BlockTable(database)
        self.days = DayTable(database)
        self._execute = database.execute
        self._log = log

    def labels(self) -> set[str]:
        """Those of the streams that have digested readings."""
        return {label for (label,) in self._execute("SELECT label FROM recorded_streams")} | set(self._log.unfiled.held)

    def points(self, label: str, start: float, end: float, most: int | None = None) -> list[Point]:
        """A stream's points from this time, in order: all that are kept, or at most so many with their extremes."""
        packed = self.blocks.between(label, start, end, most or math.inf) + self._log.unfiled.points(label)
        points = without_copies(unpack_points(packed, start, end))
        return thin(points, most) if most else points

    def latest_points(self, label: str, start: float, end: float) -> list[Point]:
        """The last few of them."""
        points = unpack_points(self.blocks.latest(label) + self._log.unfiled.points(label), start, end)
        return without_copies(points[-2 * BLOCK_POINTS :])

    def stretches(self, label: str, first: int, last: int, zone: Zone) -> list[Stretch]:
        """The figures of a stream's digested readings on these days, and on the nearest beyond them, in order."""
        return self._with_held(label, self.days.around(label, first, last), zone)

    def _with_held(self, label: str, filed: list[Stretch], zone: Zone) -> list[Stretch]:
        held = self._log.unfiled.held.get(label)
        if held is None:
            return filed

        def kept(start: float, end: float) -> list[Point]:
            return unpack_points(self.blocks.between(label, start, end) + held.points, start, end)

        return in_order(filed + held.stretches(), zone, kept)

    def file(self, label: str, zone: Zone, now: float) -> None:
        """Within a transaction, put what is held of a stream into its own rows. `now` is on the listening clock."""
        held = self._log.unfiled.held[label]
        stretches = held.stretches()
        self.days.replace(label, self._with_held(label, self.days.on(label, list(by_day(stretches))), zone), now)
        points = unpack_points(held.points)
        if late := [point.time for point in points if point.has(LATE)]:
            points = without_copies(points, unpack_points(self.blocks.between(label, late[0], late[-1])))
        readings, grown = sum(stretch.readings for stretch in stretches), self.blocks.add(label, points, now)
        self._execute(
            "INSERT INTO recorded_streams VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT (key) DO UPDATE SET step = ?3, written = ?4, readings = readings + ?5, size = size + ?6",
            (key_of(label), label, self._log.step, int(now), readings, grown),
        )
