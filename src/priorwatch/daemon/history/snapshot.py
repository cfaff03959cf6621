"""The record as it stands in a state file, read from outside the daemon, which may be running."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from priorwatch.config.load import settings_from_rules
from priorwatch.daemon.history.archive import Archive
from priorwatch.daemon.history.digests import DigestLog
from priorwatch.daemon.history.episodes import Episodes
from priorwatch.daemon.state.file import view_state
from priorwatch.daemon.state.recovery import recover
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.output.listing import shown_label, sort_key
from priorwatch.engine.record.chart import Chart
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.rule import Rule


class Selection(NamedTuple):
    """A time, and the monitor and the stream if only one is wanted."""

    since: float = -math.inf
    until: float = math.inf
    monitor: str | None = None
    stream: str | None = None

    def includes(self, label: str) -> bool:
        monitor, _, stream = label.partition("/")
        return self.monitor in (None, monitor) and self.stream in (None, stream)

    def episodes(self, table: Episodes) -> list[Episode]:
        found = table.between(self.since, self.until, self.monitor)
        return [episode for episode in found if self.includes(episode.label)]


class Snapshot:
    """It plays the journal as the daemon would after a crash, so it has every reading up to the last commit.

    `time` is that commit's. There is no `engine` if no daemon has run on the file.
    """

    def __init__(self, store: Store) -> None:
        log = DigestLog(store, enabled=True)
        self.archive = Archive(store.database, log)
        [(self.time,)] = store.database.execute("SELECT (SELECT now + away FROM journal ORDER BY id DESC LIMIT 1)")
        self.engine: Engine | None = None
        if rules := store.fact("rules"):
            self.engine = settings_from_rules(rules).engine()
            recover(self.engine, store, self.time, log.take_replayed)
            log.unfiled.hold(log.unfiled.digest(self.engine.zone))

    def labels(self, selection: Selection) -> list[str]:
        """Of the streams that have readings or are expected to, in order."""
        watched = {stream.id.label for stream in self.engine.streams()} if self.engine else set()
        return sorted(filter(selection.includes, self.archive.labels() | watched), key=sort_key)

    def _rule(self, label: str) -> Rule | None:
        name, _, stream = label.partition("/")
        monitor = self.engine.monitors.get(name) if self.engine else None
        return None if monitor is None else monitor.rule.for_stream(stream)

    def chart(self, label: str) -> Chart | None:
        """None if its monitor has been removed."""
        return Chart(rule) if (rule := self._rule(label)) else None

    def name(self, label: str) -> str:
        """As people know it."""
        return shown_label(rule, label) if (rule := self._rule(label)) else label

    def quiet_for(self, label: str) -> float:
        """For how long a stream's last reading has stood, if it is silent or its readings stand until they change."""
        stream = self.engine.find(label) if self.engine else None
        if stream is None or not (stream.status.quiet or Chart(stream.rule).steps):
            return 0.0
        return float(self.time - (stream.last_heard() or self.time))


@contextmanager
def snapshot_of(path: Path) -> Iterator[Snapshot]:
    """Raise StateError if the file cannot be read."""
    with view_state(path) as store:
        yield Snapshot(store)
