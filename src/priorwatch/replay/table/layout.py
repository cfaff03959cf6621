"""Which columns the monitors need, and where in a row's document each of them goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.engine import Engine
from priorwatch.replay.table.sheet import Sheet

Steps = tuple[str | int, ...]


class Kind(Enum):
    TIME = "time"
    NUMBER = "number"
    TEXT = "text"


@dataclass(frozen=True)
class Need:
    """A path, and who reads it. Under `each`, it starts `within` the document."""

    path: Path
    kind: Kind
    reader: str
    within: Steps = ()


def needs(engine: Engine, time: Path | None, labels: Path | None) -> list[Need]:
    """The first need for a time is the clock."""
    found = [Need(time, Kind.TIME, "--time")] if time else []
    for route in engine.routes:
        source, monitor = route.source, f"monitor {route.monitor.rule.name}"
        within = tuple(source.each.steps) if source.each else ()
        found += [Need(path, Kind.NUMBER, f"`value` of {monitor}", within) for path in source.values]
        found += [Need(path, Kind.TIME, f"`time` of {monitor}", within) for path in [source.time] if path]
        found += [Need(path, Kind.TEXT, f"`id` of {monitor}", within) for path in source.ids]
        found += [Need(path, Kind.TEXT, f"`where` of {monitor}", within) for path, _ in source.where]
        found += [Need(path, Kind.TEXT, "--labels", within) for path in [labels] if path]
    return found


class Layout:
    """Raises Unreadable unless the sheet has a column for every need."""

    def __init__(self, sheet: Sheet, wanted: Sequence[Need]) -> None:
        self._places: dict[Steps, int] = {}
        self._kinds: dict[int, Kind] = {}
        for need in wanted:
            if not need.path.steps:
                raise sheet.problem(f"{need.reader} has to name a column, as a row is no bare number; {sheet.listed()}")
            column = sheet.find(need.path)
            if column is None:
                raise sheet.problem(f"no column {excerpt(need.path.text)}, for {need.reader}; {sheet.listed()}")
            self._places[*need.within, *need.path.steps] = column
            if self._kinds.get(column, Kind.TEXT) is Kind.TEXT:
                self._kinds[column] = need.kind
        for steps, column in self._places.items():
            if any(steps[:length] in self._places for length in range(len(steps))):
                raise sheet.problem(f"the config reads column {excerpt(sheet.names[column])} as part of another")

    def columns(self, kind: Kind) -> list[int]:
        return [column for column, its_kind in self._kinds.items() if its_kind is kind]

    def documents(self, columns: Mapping[int, Sequence[Any]]) -> list[dict[str | int, Any]]:
        return _nested({steps: columns[column] for steps, column in self._places.items()})


def _nested(columns: Mapping[Steps, Sequence[Any]]) -> list[dict[str | int, Any]]:
    """One document for each row. A path finds an index among a dict's keys as well as in a list.

    >>> _nested({("a", "b"): [1, 2], ("c",): [3, 4]})
    [{'a': {'b': 1}, 'c': 3}, {'a': {'b': 2}, 'c': 4}]
    """
    keys = list(dict.fromkeys(steps[0] for steps in columns))
    fields = [
        columns[key,] if (key,) in columns else _nested({s[1:]: cells for s, cells in columns.items() if s[0] == key})
        for key in keys
    ]
    documents: list[dict[str | int, Any]] = [{} for _ in fields[0]]
    for key, cells in zip(keys, fields, strict=True):
        for document, cell in zip(documents, cells, strict=True):
            document[key] = cell
    return documents
