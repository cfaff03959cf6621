"""The signal of a pause, as each format carries it."""

from typing import Any, Final

from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.source import Source
from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.branches import STEM
from priorwatch.engine.routing.topics import as_level

_SENML_VALUES: Final = ("v", "vb", "vs")

Said = list[tuple[str, Any]]
"""The names of streams, or the starts of such names, each with the signal's value, or None if that is unreadable."""


class Signal:
    """The signal at the `value` of this source, in JSON. The other formats are its subclasses."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._value = source.values[0]
        self.label = _label(self._value)  # The name of its record, in the formats whose records have names.

    def read(self, document: Any, name: str) -> Said:
        """What a message says, whose topic gives this name. Raise Rejected if it cannot be read."""
        field = self._value.find(document)
        if field is None and isinstance(document, str) and document:
            raise Rejected(f"{excerpt(document)} has no {self._value.text}")
        is_about_something_else = field is None and isinstance(document, dict)
        return [] if is_about_something_else else [(name, field)]


class InfluxSignal(Signal):
    """A line that has the monitor's `id` tags speaks for that stream alone."""

    def read(self, document: Any, name: str) -> Said:
        said: Said = []
        for record in document:
            if not isinstance(record, Rejected) and (field := self._value.find(record)) is not None:
                said.append((self.source.stream_name(record, name), field))
        if not said and document and all(isinstance(record, Rejected) for record in document):
            raise Rejected(str(document[0]))
        return said if document else [(name, None)]


class SenmlSignal(Signal):
    """`value` is a record's name, with or without its base name, or else a path in the pack or in its records."""

    def read(self, document: Any, name: str) -> Said:
        pack = document.get("e") if isinstance(document, dict) else document
        if not isinstance(pack, list) or (self._value.steps and self._value.find(document) is not None):
            pack = [document]
        said: Said = []
        for record in pack:
            if not isinstance(record, dict):
                said += super().read(record, name)
            elif (base := self._base_if_named(record)) is not None:
                said.append((self._stem(name, base), _senml_value(record)))
            elif (field := self._value.find(record) if self._value.steps else _senml_value(record)) is not None:
                said.append((name, field))
        return said

    def _base_if_named(self, record: dict[str, Any]) -> str | None:
        whole, base = record.get("n"), record.get("bn", "")
        if whole == self.label:
            return ""
        return base if isinstance(base, str) and whole == base + self.label else None

    def _stem(self, name: str, base: str) -> str:
        """Where streams go by their records' names, a device's signal is for those that share its base name."""
        if not base or [path.text for path in self.source.ids] != ["n"]:
            return name
        return f"{name}/{as_level(base)}{STEM}" if name else f"{as_level(base)}{STEM}"


class SparkplugSignal(Signal):
    """`value` is the name of a metric. The document is a report's records."""

    def read(self, document: Any, name: str) -> Said:
        records = [record for record in document if isinstance(record, dict) and "historical" not in record]
        return [(name, record["value"]) for record in records if record["name"] == self.label]


def _label(path: Path) -> str:
    return str(path.steps[0]) if len(path.steps) == 1 else path.text


def _senml_value(record: dict[str, Any]) -> Any:
    return next((record[key] for key in _SENML_VALUES if key in record), None)
