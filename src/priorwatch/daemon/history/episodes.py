"""The table of episodes."""

import math
import sqlite3
from typing import Any

from priorwatch.daemon.history.tables import size_on_disk
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import EpisodeChanged, Event, StreamRemoved
from priorwatch.engine.record.episode import WRONG_CLOCK, Episode

_FIELDS = ["monitor", "stream", "end", *Episode.layout.fields]
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM episodes"
_OPEN = "monitor = :monitor AND stream = :stream AND end IS NULL"
_NAMES = "length(CAST(monitor || stream AS BLOB))"
_TEXTS = "length(CAST(reason || message || quantity || unit || ifnull(acknowledged_by, '') || note AS BLOB))"
_SIZE = size_on_disk(f"110 + {_NAMES} + {_TEXTS}", f"20 + {_NAMES}")


class Episodes:
    """It keeps nothing in memory, so a transaction that failed can simply be made again."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def record(self, events: list[Event], engine: Engine) -> None:
        latest: dict[tuple[str, str, float], Episode] = {}  # An episode may get worse with each reading of a batch.
        for event in events:
            if isinstance(event, EpisodeChanged):
                episode = event.episode
                key = episode.label, episode.state, episode.start
                if key in latest and latest[key].end is not None:
                    self._save_all(latest, engine)
                latest[key] = episode
            elif isinstance(event, StreamRemoved):
                self._save_all(latest, engine)
                self._end(event.stream.rule.name, event.stream.name, None, engine)
        self._save_all(latest, engine)

    def _save_all(self, episodes: dict[tuple[str, str, float], Episode], engine: Engine) -> None:
        for episode in episodes.values():
            self._save(episode, engine)
        episodes.clear()

    def reconcile(self, engine: Engine) -> None:
        """Bring the open episodes into line with an engine that has changed unseen."""
        for stored in self._found(f"{_SELECT} WHERE end IS NULL"):
            stream = engine.find(stored.label)
            if stream is None or (stream.status.state, stream.status.since) != (stored.state, stored.start):
                self._end(stored.monitor, stored.stream, (stream and stream.status.since) or None, engine)
            elif stream.chronicle.episode is not None:
                stream.chronicle.recall(stored)
        for stream in engine.streams():
            if stream.chronicle.episode is not None:
                self._save(stream.chronicle.episode, engine)

    def _save(self, episode: Episode, engine: Engine) -> None:
        row = {field: getattr(episode, field) for field in _FIELDS}
        changes = ", ".join(f"{field} = :{field}" for field in Episode.layout.fields)
        same = f"{_OPEN} AND state = :state AND start = :start"
        if not self._execute(f"UPDATE episodes SET {changes} WHERE {same}", row).rowcount and not self._reopen(row):
            self._end(episode.monitor, episode.stream, episode.start, engine)
            self._execute(
                f"INSERT INTO episodes ({', '.join(_FIELDS)}) VALUES (:{', :'.join(_FIELDS)})", row | {"end": None}
            )
        if episode.end is not None:
            self._end(episode.monitor, episode.stream, episode.end, engine)

    def _reopen(self, row: dict[str, Any]) -> bool:
        """An episode that ended with its monitor's removal goes on if that edit is undone. Return whether it does."""
        changes = ", ".join(f"{field} = :{field}" for field in Episode.layout.fields)
        latest = "id = (SELECT max(id) FROM episodes WHERE monitor = :monitor AND stream = :stream)"
        same = f"{latest} AND state = :state AND start = :start AND noticed = :noticed"
        query = f"UPDATE episodes SET {changes}, end = NULL, noticed_end = NULL, ended = NULL WHERE {same}"
        return self._execute(query, row).rowcount > 0

    def _end(self, monitor: str, stream: str, time: float | None, engine: Engine) -> None:
        """With no `time`, it ends now, by the clock that it started on."""
        on_its_clock = f":wall - iif(noticed - start > {WRONG_CLOCK}, noticed - start, 0)"
        self._execute(
            f"UPDATE episodes SET end = max(start, ifnull(:time, {on_its_clock})), noticed_end = :wall, "
            f"ended = :now WHERE {_OPEN}",
            {"monitor": monitor, "stream": stream, "time": time, "wall": engine.clock.wall(), "now": engine.clock.now},
        )

    def expire(self, ended_before: float, most: int) -> int:
        """Delete up to `most` of the oldest that ended before this time on the listening clock. Return how many."""
        oldest = "SELECT id FROM episodes WHERE ended < ? ORDER BY id LIMIT ?"
        return self._execute(f"DELETE FROM episodes WHERE id IN ({oldest})", (ended_before, most)).rowcount

    def size(self) -> tuple[int, int]:
        """How many rows there are, and the bytes that they take."""
        [(count, size)] = self._execute(f"SELECT count(*), total({_SIZE}) FROM episodes")
        return count, int(size)

    def between(self, since: float, until: float, monitor: str | None = None) -> list[Episode]:
        """Those that overlap this time by the sensor's clock or by the daemon's, in order of their start."""
        overlaps = "(began <= ?2 AND ifnull(end >= ?1, TRUE)) OR (noticed <= ?2 AND ifnull(noticed_end >= ?1, TRUE))"
        query = f"{_SELECT} WHERE ({overlaps}) AND (?3 IS NULL OR monitor = ?3) ORDER BY start, id"
        return self._found(query, since, until, monitor)

    def latest(self, most: int, since: float) -> list[Episode]:
        """The newest first, of those that had not ended at this time."""
        newest = "SELECT id FROM episodes ORDER BY id DESC LIMIT ?"
        query = f"{_SELECT} WHERE id IN ({newest}) AND ifnull(noticed_end >= ?, TRUE)"
        return self._found(f"{query} ORDER BY id DESC", most, since)

    def of_stream(self, label: str, most: int, since: float = -math.inf, until: float = math.inf) -> list[Episode]:
        """The newest first, of those that had not ended at `since` and had begun at `until`."""
        monitor, _, name = label.partition("/")
        chosen = "SELECT id FROM episodes WHERE monitor = ? AND stream = ? ORDER BY id DESC"
        query = f"{_SELECT} WHERE id IN ({chosen}) AND ifnull(noticed_end >= ?, TRUE) AND began <= ?"
        return self._found(f"{query} ORDER BY id DESC LIMIT ?", monitor, name, since, until, most)

    def _found(self, query: str, *values: object) -> list[Episode]:
        return [_episode(row) for row in self._execute(query, values)]


def _episode(row: tuple[Any, ...]) -> Episode:
    episode = Episode(row[0], row[1])
    for field, value in zip(_FIELDS, row, strict=True):
        setattr(episode, field, value)
    return episode
