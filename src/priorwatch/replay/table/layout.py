"""Which columns the monitors need, and where in a row's document each of them goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Final

from priorwatch.engine.circumstances.rules import GivenRule
from priorwatch.engine.decode.doubts import may_name_a_sensor
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.source import Source
from priorwatch.engine.engine import Engine
from priorwatch.replay.table.header import Header

MOST_UNREAD: Final = 8

Steps = tuple[str | int, ...]
Document = dict[str | int, Any]


class Kind(Enum):
    TIME = auto()
    VALUE = auto()
    SIGNAL = auto()  # A number by which the value is judged.
    NAME = auto()  # Text that picks the stream.
    TEXT = auto()


@dataclass(frozen=True)
class Need:
    """A path that needs a column. `reader` names the setting that reads it, and `within` is its source's `each`.

    The column may also have the name `otherwise`. A replay can go on without one that `is_optional`.
    """

    path: Path
    kind: Kind
    reader: str
    within: Steps = ()
    otherwise: Path | None = None
    is_optional: bool = False


def needs(engine: Engine, labels: Path | None = None) -> list[Need]:
    found = []
    for route in engine.routes:
        source, monitor = route.source, f"monitor {route.monitor.rule.name}"
        within = tuple(source.each.steps) if source.each else ()
        found += [Need(path, Kind.VALUE, f"`value` of {monitor}", within) for path in source.values]
        found += [Need(path, Kind.TIME, f"`time` of {monitor}", within) for path in [source.time] if path]
        found += [Need(path, Kind.NAME, f"`id` of {monitor}", within) for path in source.ids]
        found += [Need(path, Kind.NAME, f"`where` of {monitor}", within) for path, _ in source.where]
        pauses = [pause for pause in route.monitor.rule.pauses if pause.is_in_record]
        found += [Need(pause.value, Kind.VALUE, f"`pause` of {monitor}", within) for pause in pauses]
        found += [_signal(one, source, monitor, within) for one in route.monitor.rule.given if one.sibling is None]
        found += [Need(path, Kind.TEXT, "--labels", within) for path in [labels] if path]
    return found


def _signal(given: GivenRule, readings: Source, monitor: str, within: Steps) -> Need:
    """A signal with a topic of its own is in the column of its name, or else of its path."""
    path = given.source.values[0]
    otherwise = path if given.is_apart and path.steps not in ([], readings.values[0].steps) else None
    return Need(given.column.values[0], Kind.SIGNAL, f"`given` of {monitor}", within, otherwise, given.is_apart)


class ColumnMap:
    """Raises Unreadable unless there is a column for every need. `example` is a row."""

    def __init__(self, header: Header, wanted: Sequence[Need], example: Sequence[Any]) -> None:
        self._places: dict[Steps, int] = {}
        self.kinds: dict[int, Kind] = {}
        self.warnings: list[str] = []
        for need in wanted:
            if not need.path.steps:
                raise header.problem(f"{need.reader} has to name a column, as a row is no bare number")
            column = header.find(need.path)
            if column is None and need.otherwise:
                column = header.find(need.otherwise)
            if column is None and need.is_optional:
                self.warnings.append(f"no column {need.path.text!r}, for {need.reader}: the rows are judged without it")
                continue
            if column is None:
                raise header.problem(f"no column {need.path.text!r}, for {need.reader}")
            self._places[*need.within, *need.path.steps] = column
            self.kinds[column] = min(need.kind, self.kinds.get(column, need.kind), key=lambda kind: kind.value)
        for steps, column in self._places.items():
            if any(steps[:length] in self._places for length in range(len(steps))):
                raise header.problem(f"the config reads column {header.names[column]!r} as part of another")
        # The engine is also shown the columns that may tell sensors apart, so that it notices if it merges some.
        words = [
            i for i, cell in enumerate(example[: len(header.names)]) if isinstance(cell, str) and cell[:1].isalpha()
        ]
        names = [i for i, name in enumerate(header.names) if may_name_a_sensor(name)]
        for column in [i for i in dict.fromkeys(names + words) if i not in self.kinds][:MOST_UNREAD]:
            steps = (*wanted[-1].within, header.names[column])
            if not any(steps == taken[: len(steps)] for taken in self._places):
                self._places[steps], self.kinds[column] = column, Kind.TEXT

    def columns(self, *kinds: Kind) -> list[int]:
        return [column for column, kind in self.kinds.items() if kind in kinds]

    def documents(self, columns: Mapping[int, Sequence[Any]]) -> list[Document]:
        return _nested({steps: columns[column] for steps, column in self._places.items()})


def _nested(columns: Mapping[Steps, Sequence[Any]]) -> list[Document]:
    """Make one document for each row. Indexes become keys of a dict, where a path finds them as it would in a list.

    >>> _nested({("a", "b"): [1, 2], ("c",): [3, 4]})
    [{'a': {'b': 1}, 'c': 3}, {'a': {'b': 2}, 'c': 4}]
    """
    documents: list[Document] = [{} for _ in next(iter(columns.values()))]
    for key in dict.fromkeys(steps[0] for steps in columns):
        inner = {steps[1:]: cells for steps, cells in columns.items() if steps[0] == key}
        for document, cell in zip(documents, inner[()] if () in inner else _nested(inner), strict=True):
            document[key] = cell
    return documents
