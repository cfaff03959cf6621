"""The table of episodes. An episode lasts for as long as a stream's `state` is trouble and its `since` the same."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, StreamId
from priorwatch.engine.lifecycle import ALARM, TROUBLE, Status
from priorwatch.engine.output.episodes import normal_value, steps_of

MOST_EPISODES = 250_000
LONGEST_MESSAGE = 300

SCHEMA = (
    # `ended` is on the listening clock, so that a machine's wrong date deletes nothing.
    """CREATE TABLE IF NOT EXISTS episodes (
        id INTEGER PRIMARY KEY, monitor TEXT NOT NULL, stream TEXT NOT NULL, state TEXT NOT NULL, start REAL NOT NULL,
        end REAL, reason TEXT, severity TEXT, message TEXT, acknowledged_by TEXT, acknowledged_at REAL,
        low REAL, high REAL, normal REAL, ended REAL
    )""",
    "CREATE INDEX IF NOT EXISTS episodes_by_stream ON episodes (monitor, stream, end)",
)

_OPEN = "monitor = ? AND stream = ? AND end IS NULL"
_COLUMNS = """monitor, stream, state, start, end, reason,
    CASE normal <= (low + high) / 2 WHEN TRUE THEN high WHEN FALSE THEN low END,
    acknowledged_by, acknowledged_at, severity, message"""


class Episode(NamedTuple):
    monitor: str
    stream: str
    state: str
    start: float
    end: float | None
    reason: str | None
    extreme: float | None
    acknowledged_by: str | None
    acknowledged_at: float | None
    severity: str
    message: str
    """The sentence that it began with."""

    @property
    def label(self) -> str:
        return f"{self.monitor}/{self.stream}" if self.stream else self.monitor


class Episodes:
    """It keeps nothing in memory, so a transaction that failed can simply be made again."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def record(self, events: list[Event], now: float) -> None:
        """`now` is on the listening clock, here and below."""
        for step in steps_of(events):
            key = step.stream.rule.name, step.stream.name
            if step.status and step.status.state == ALARM:  # The reading that raises an alarm comes before it.
                self._follow(step.stream, step.status, now, step.expected)
            if extent := step.extent:
                self._execute(
                    "UPDATE episodes SET low = min(ifnull(low, ?1), ?1), high = max(ifnull(high, ?2), ?2) "
                    f"WHERE NOT ifnull(low <= ?1 AND ?2 <= high, FALSE) AND state = 'alarm' AND {_OPEN}",
                    (extent.low, extent.high, *key),
                )
            if step.status and step.status.state != ALARM:
                self._follow(step.stream, step.status, now)

    def reconcile(self, engine: Engine) -> None:
        """Bring the open episodes into line with an engine that has changed unseen."""
        now = engine.clock.now
        for monitor, name in self._execute("SELECT monitor, stream FROM episodes WHERE end IS NULL").fetchall():
            stream = engine.monitors[monitor].streams.get(name) if monitor in engine.monitors else None
            if stream is None or stream.status.state not in TROUBLE:
                self._end(monitor, name, (stream and stream.status.since) or engine.clock.wall(), now)
        for stream in engine.streams():
            if stream.status.state in TROUBLE:
                self._follow(stream.id, stream.status, now)

    def _follow(self, stream: StreamId, status: Status, now: float, expected: float = math.nan) -> None:
        key = stream.rule.name, stream.name
        standing = self._execute(f"SELECT state, start FROM episodes WHERE {_OPEN}", key).fetchone()
        if standing != (status.state, status.since):
            self._end(*key, status.since or status.time, now)
            if status.state not in TROUBLE:
                return
            # An alarm that a timer raises has no reading of its own, so it starts with the last one.
            is_drawn = status.state == ALARM and isinstance(status.value, float) and not stream.rule.wrap
            value = status.value if is_drawn else None
            begun = (
                status.state,
                status.since,
                status.cause or status.reason,
                status.severity,
                status.message[:LONGEST_MESSAGE],
            )
            self._execute(
                "INSERT INTO episodes (monitor, stream, state, start, reason, severity, message, low, high, normal) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*key, *begun, value, value, normal_value(stream, expected)),
            )
        if status.acknowledged_at is not None:
            self._execute(
                f"UPDATE episodes SET acknowledged_by = ?, acknowledged_at = ? WHERE {_OPEN}",
                (status.acknowledged_by, status.acknowledged_at, *key),
            )

    def _end(self, monitor: str, name: str, time: float, now: float) -> None:
        self._execute(f"UPDATE episodes SET end = max(start, ?), ended = ? WHERE {_OPEN}", (time, now, monitor, name))

    def prune(self, ended_before: float, most: int) -> int:
        """Delete up to `most` of those that are too old or too many, and return how many. Open ones stay."""
        [(count,)] = self._execute("SELECT count(*) FROM episodes")
        surplus = min(most, count - MOST_EPISODES)
        before, limit = (math.inf, surplus) if surplus > 0 else (ended_before, most)
        oldest = "SELECT id FROM episodes WHERE ended < ? ORDER BY id LIMIT ?"
        return self._execute(f"DELETE FROM episodes WHERE id IN ({oldest})", (before, limit)).rowcount

    def between(self, since: float, until: float, monitor: str | None = None) -> Iterator[Episode]:
        """Those that overlap this time, in order of their start."""
        query = f"""SELECT {_COLUMNS} FROM episodes
            WHERE start <= ?2 AND (end IS NULL OR end >= ?1) AND (?3 IS NULL OR monitor = ?3) ORDER BY start, id"""
        return map(Episode._make, self._execute(query, (since, until, monitor)))

    def latest(self, most: int) -> list[Episode]:
        """The newest first."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM episodes ORDER BY id DESC LIMIT ?", (most,))
        return list(map(Episode._make, rows))

    def of_stream(self, label: str, most: int, until: float = math.inf) -> list[Episode]:
        """The newest first."""
        monitor, _, name = label.partition("/")
        chosen = "SELECT id FROM episodes WHERE monitor = ? AND stream = ? ORDER BY id DESC"
        query = f"SELECT {_COLUMNS} FROM episodes WHERE id IN ({chosen}) AND start <= ? ORDER BY id DESC LIMIT ?"
        return list(map(Episode._make, self._execute(query, (monitor, name, until, most))))
