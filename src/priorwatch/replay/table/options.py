"""The options that fit a table to a live config, so that the config need not be edited."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.settings import Settings
from priorwatch.config.sources import SourceSettings
from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.paths import Path, spell
from priorwatch.engine.output.sentences import counted
from priorwatch.replay.recording import Unreadable
from priorwatch.replay.table.dates import Order
from priorwatch.replay.table.header import Header
from priorwatch.replay.table.layout import Document, Kind, Need
from priorwatch.replay.table.sheet import Batch

STREAM: Final = "{stream}"
"""In a pattern, it stands for the stream's name. In a document, it is the key of that name's levels."""

MOST_LEVELS: Final = 8


@dataclass
class TableOptions:
    """The options given for a table. Call `settings` first. The methods raise Unreadable if the options cannot work."""

    monitor: str | None = None
    values: Sequence[Path] = ()
    time: Path | None = None
    ids: Sequence[Path] = ()
    match: str | None = None
    stream: str | None = None
    where: Sequence[tuple[Path, str]] = ()
    order: Order | None = None
    decimal: str | None = None
    unmatched: dict[str, None] = field(default_factory=dict)  # A few of the ids that `match` has left out.

    def __post_init__(self) -> None:
        pattern = re.escape(self.match or "").replace(re.escape(STREAM), "(.+)").replace(r"\*", ".*")
        self._pattern = re.compile(pattern)
        self._levels = 1
        self._conditions: dict[str, str | None] = {}  # What the config's `where` and `pause` read, by path.
        self.assumed: list[tuple[Need, str | None]] = []  # The conditions that the table has no column for.
        self._names: dict[str, list[str] | None] = {}

    def is_for_tables(self) -> bool:
        return bool(self.values or self.ids or self.match or self.stream or self.where)

    def settings(self, live: Settings) -> Settings:
        """The live config, changed to read the table's columns."""
        names = list(live.monitors) if self.monitor is None else [self.monitor]
        if names[0] not in live.monitors or (self.values and len(names) > 1):
            fault = "--value needs --monitor" if self.monitor is None else f"--monitor: there is no {self.monitor!r}"
            raise Unreadable(f"{fault}: choose from {', '.join(live.monitors)}")
        if self.stream and (STREAM in self.match if self.match else self.ids):
            raise Unreadable("--stream gives all rows one name, so they cannot also be named by --id")
        if self.match and len(self.ids) != 1:
            self.ids = [Path(text) for name in names for text in live.monitors[name].sources()[0].id if not self.ids]
            if len({path.text for path in self.ids}) != 1:
                raise Unreadable("--match needs one --id: the column that it is matched against")
        return live.model_copy(update={"monitors": {name: self._monitor(name, live.monitors[name]) for name in names}})

    def _monitor(self, name: str, monitor: MonitorSettings) -> MonitorSettings:
        channels = len(monitor.channel_names())
        if self.values and len(self.values) != channels:
            raise Unreadable(f"--value: {name} reads {counted(channels, 'number')} at a time: give as many columns")
        for pause in monitor.pause if self.values else ():
            if pause.is_in_record():
                self._conditions.setdefault(pause.value, None)
        if not monitor.inputs:
            return monitor.model_copy(update=self._changes(monitor, self.values))
        inputs = [
            one.model_copy(update=self._changes(one, self.values[i : i + 1])) for i, one in enumerate(monitor.inputs)
        ]
        return monitor.model_copy(update={"inputs": inputs})

    def _changes(self, source: SourceSettings, values: Sequence[Path]) -> dict[str, Any]:
        changes: dict[str, Any] = {"each": None} if self.is_for_tables() else {}
        if values:
            self._conditions |= source.where
            changes["format"], changes["value"] = "json", [path.text for path in values]
            changes["time"] = self.time.text if self.time else source.time
        if self.match or self.stream:
            self._levels = max(self._levels, min(source.source().name_levels()[1], MOST_LEVELS))
            changes["id"] = [spell([STREAM, i]) for i in range(self._levels) if self.stream or self._pattern.groups]
        elif self.ids:
            changes["id"] = [path.text for path in self.ids]
        return changes

    def needs(self, wanted: list[Need], header: Header | None = None) -> list[Need]:
        """List the columns to read, with the time first. Conditions that the `header` lacks go to `assumed` instead."""
        found = [Need(self.time, Kind.TIME, "--time")] if self.time else []
        found += [Need(path, Kind.NAME, "--id") for path in self.ids[:1] if self.match]
        found += [Need(path, Kind.NAME, "--where") for path, _ in self.where]
        for need in wanted:
            if header is not None and need.path.text in self._conditions and header.find(need.path) is None:
                self.assumed.append((need, self._conditions[need.path.text]))
            elif need.path.steps[:1] != [STREAM]:
                found.append(replace(need, is_optional=True) if self.values and need.kind is Kind.SIGNAL else need)
        return found

    def select(self, header: Header, lines: Sequence[int], cells: list[Sequence[str]]) -> Batch:
        """The rows that pass --match and --where."""
        tests = [[cell.strip(BLANKS) == text for cell in cells[header.find(path) or 0]] for path, text in self.where]
        if self.match:
            ids = cells[header.find(self.ids[0]) or 0]
            passes = {cell: self._name(cell.strip(BLANKS)) is not None for cell in dict.fromkeys(ids)}
            tests += [] if all(passes.values()) else [list(map(passes.__getitem__, ids))]
        kept = list(map(all, zip(*tests, strict=True)))
        if all(kept):
            return lines, cells
        return list(itertools.compress(lines, kept)), [list(itertools.compress(column, kept)) for column in cells]

    def _name(self, text: str) -> list[str] | None:
        """The levels of the stream's name, or None for a row that does not match."""
        if text not in self._names:
            if len(self._names) > 100_000:
                self._names.clear()
            found = self._pattern.fullmatch(text)
            name = self.stream or "/".join(found.groups()) if found else None
            self._names[text] = None if name is None else name.split("/", self._levels - 1)
            if not found and len(self.unmatched) < 10:
                self.unmatched[text[:200]] = None
        return self._names[text]

    def why_no_row(self) -> str:
        if not self.unmatched:
            return "no row fits --where"
        return f"no row fits --match {self.match!r}: the column holds {', '.join(map(repr, self.unmatched))}"

    def completed(self, documents: list[Document]) -> list[Document]:
        """Add what the engine looks for and no column holds: the assumed conditions, and the stream's name."""
        for need, value in self.assumed:
            for document in documents:
                for step in need.path.steps[:-1]:
                    document = document.setdefault(step, {})
                document[need.path.steps[-1]] = value
        if self.match:
            find, known = self.ids[0].find, self._names
            for document in documents:
                text = find(document) or ""
                document[STREAM] = known.get(text) or self._name(str(text))
        elif self.stream:
            for document in documents:
                document[STREAM] = self.stream.split("/", self._levels - 1)
        return documents
