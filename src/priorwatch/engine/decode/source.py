"""Where a monitor's readings are: which topics, and which fields of their messages."""

import math
from collections.abc import Sequence
from typing import Any, Final

from mypy_extensions import mypyc_attr

from priorwatch.core.reading import TRUTHS, Vector
from priorwatch.engine.decode.decoder import LATE, Decoder
from priorwatch.engine.decode.numbers import excerpt, to_number, within_range
from priorwatch.engine.decode.paths import Path, unwrapped
from priorwatch.engine.decode.scaling import Scaling
from priorwatch.engine.decode.units import is_same, power_between
from priorwatch.engine.decode.words import StateReader, code_of, number_in
from priorwatch.engine.durations import show_duration
from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.topics import DEEPEST_NAME, Filter, Router, as_level

POSITION: Final = "#"
"""As an `id`, it stands for the position of a record in its array."""

_WILL_TOPICS: Final = ("lwt", "availability", "online", "$state")
"""The last level of a last will's topic, in Tasmota, Zigbee2MQTT, Shelly and Homie."""

# Why a record was skipped.
ABSENT: Final = "field absent or null"
EMPTY: Final = "no value"
INVALID: Final = "listed as invalid"
UNWANTED: Final = "fails where"


@mypyc_attr(acyclic=True)
class Sample:
    """One record's values, one for each path. `skip` is why it is no reading, and `cause` why it was rejected."""

    def __init__(self, record: Any, stream: str, values: list[float | None], skip: str, cause: str = "") -> None:
        self.record = record
        self.stream = stream
        self.values = values
        self.skip = skip
        self.cause = cause
        self.word: Any = None  # The value as it was sent, where that need not be a number.
        self.among = 0  # The length of its array, if its position there names its stream.
        self.brief = False  # Whether its posterior is left out, to bound what one message costs.
        self.is_stored = False  # Whether its sender kept it through an outage, so that it is late whatever its time.
        self.signals: Vector = ()  # What it is compared with.
        self.time = math.nan
        self.stamped = False  # Whether `time` is the sender's own, and not the time of arrival.


class Source:
    def __init__(
        self,
        topic: str,
        decoder: Decoder,
        value: Sequence[str] = (".",),
        time: str | None = None,
        id: Sequence[str] = (),
        each: str | None = None,
        where: dict[str, str | None] | None = None,
        exclude: Sequence[str] = (),
        invalid: Sequence[float | str] = (),
        unit: str = "",
        repeat_window: float = 0.0,
        rate: float = 0.0,
        reports: str = "auto",
        words: StateReader | None = None,
        rebirth: bool = True,
        scaling: Scaling | None = None,
    ) -> None:
        self.filter = Filter(topic)
        self.decoder = decoder
        self.values = [Path(text) for text in value]
        self.time = Path(time) if time else None
        self.by_position = each is not None and POSITION in id
        self.ids = [Path(text) for text in id if text != POSITION or not self.by_position]
        self.each = Path(each) if each else None
        self.where = [(Path(text), wanted) for text, wanted in (where or {}).items()]
        self.unit = unit
        self.repeat_window = repeat_window
        self.rate = rate
        self.reports = reports
        self.on_change = reports == "on_change"
        self.words = words
        self.is_will = words is not None and (words.reads_wills or self.filter.levels[-1].lower() in _WILL_TOPICS)
        self.keeps_value = self.on_change or words is not None  # So that a retained message is the present value.
        self.rebirth = rebirth
        self.signal_names: set[str] = set()  # Of the records among its own that are the signals of pauses.
        self._invalid = frozenset(invalid)
        self._scaling = scaling
        self._picks_unit = "u" in (where or {})
        self.has_exclusions = bool(exclude)
        self._excluded: Router[str] | None = None
        for text in exclude:
            self._excluded = self._excluded or Router()
            self._excluded.add(text.split("/"), text)

    def excludes(self, levels: list[str]) -> bool:
        return self._excluded is not None and bool(self._excluded.match(levels))

    def name_levels(self) -> tuple[int, int]:
        """The fewest and the most levels that the name of one of its streams can have."""
        singles = self.filter.levels.count("+")
        most = singles + len(self.ids) + int(self.by_position)
        return singles, DEEPEST_NAME if self.filter.levels[-1] == "#" else most

    def shown_unit(self) -> str:
        return f"{self.unit} per {show_duration(self.rate)}".lstrip() if self.rate else self.unit

    def records(self, document: Any) -> list[Any]:
        if self.each is None:
            return [document]
        found = self.each.find(document)
        if isinstance(found, str):
            found = unwrapped(found)
        if isinstance(found, list):
            return found
        if found is None and isinstance(document, (dict, list)):
            return []
        return [document if found is None else found]  # Senders of batches leave the brackets off a single one.

    def name_at(self, name: str, position: int) -> str:
        """As much of a stream's name as the topic and the record's position give."""
        return f"{name}/{position}".removeprefix("/") if self.by_position else name

    def stream_name(self, record: Any, name: str) -> str:
        """The whole name of a record's stream, of which the topic gives this much."""
        return "/".join(([name] if name else []) + self._id_levels(record)) if self.ids else name

    def sample(self, record: Any, stream: str) -> Sample:
        """Read one record of this stream."""
        if isinstance(record, Rejected):  # The decoder could not read this part of the message.
            raise Rejected(str(record))
        if not isinstance(record, (dict, list)) and self.values[0].steps:
            # No path leads into bare text, but text that cannot be read at all is worth a complaint.
            return Sample(record, stream, [], self._why_not_a_record(record))
        for path, wanted in self.where:
            if not _same(path.find(record), wanted):
                return Sample(record, stream, [], UNWANTED)
        if standing := self.decoder.standing(record):
            return self._not_the_present(record, stream, standing)
        return self._read(record, stream)

    def _read(self, record: Any, stream: str) -> Sample:
        if self.words is not None:
            return self._word_sample(record, stream, self.words)
        values: list[float | None] = []
        skip = ABSENT
        for path in self.values:
            field = path.find(record)
            number = self._number(field, path.steps)
            reading = None if number is None else self._reading(number, field, record)
            if reading is None:
                values.append(None)
                if skip and (field is not None or not path.steps):
                    skip = EMPTY if number is None and not self._is_invalid_word(field) else INVALID
            else:
                values.append(within_range(reading))
                skip = ""
        return Sample(record, stream, values, skip)

    def _not_the_present(self, record: Any, stream: str, standing: str) -> Sample:
        """A stored reading keeps its values, as other late ones do."""
        sample = self._read(record, stream) if standing == LATE else Sample(record, stream, [], standing)
        sample.is_stored = standing == LATE
        return sample

    def _reading(self, number: float, field: Any, record: Any) -> float | None:
        """What a field's number stands for, or None if it is not valid."""
        if self._invalid and number in self._invalid:
            return None
        if self.unit and (stated := self.decoder.unit_of(record)):
            number = self._in_own_unit(number, stated)
        return number if self._scaling is None else self._scaling.reading(number, field)

    def _in_own_unit(self, number: float, stated: str) -> float:
        power = power_between(stated, self.unit)
        if power is None and not self._picks_unit and not is_same(stated, self.unit):
            remedy = "change `unit`, or pick the records of one unit with `where: {u: ...}`"
            raise Rejected(f"a record in {excerpt(stated)}, which is not the monitor's unit, {self.unit}: {remedy}")
        return float(f"{number * math.pow(10.0, power):.15g}") if power else number

    def _why_not_a_record(self, text: Any) -> str:
        if self._is_invalid_word(text):
            return INVALID
        return ABSENT if self.words or self._number(text) is not None else EMPTY

    def _word_sample(self, record: Any, stream: str, words: StateReader) -> Sample:
        field = self.values[0].find(record)
        if not isinstance(field, (dict, list)) and field in self._invalid:
            return Sample(record, stream, [], INVALID)
        if (self._scaling is not None or self._invalid) and (number := number_in(field)) is not None:
            reading = self._reading(float(number), number, record)
            if reading is None:
                return Sample(record, stream, [], INVALID)
            field = field if reading == float(number) else reading
        word = words.word(field, not self.values[0].steps)
        if word is None:
            return Sample(record, stream, [], ABSENT if field is None and self.values[0].steps else EMPTY)
        sample = Sample(record, stream, [code_of(word)], "")
        sample.word = word
        return sample

    def _number(self, field: Any, steps: list[str | int] | None = None) -> float | None:
        return None if self._is_invalid_word(field) else to_number(field, self.unit, steps)

    def _is_invalid_word(self, field: Any) -> bool:
        return isinstance(field, str) and field.strip() in self._invalid

    def _id_levels(self, record: Any) -> list[str]:
        levels = []
        for path in self.ids:
            part = path.find(record)
            if isinstance(part, (dict, list)):
                raise Rejected(f"the id at {path.text} is neither text nor a number")
            if part is not None and part != "":
                levels.append(as_level(_text(part)[:1024]))
        return levels


def _text(part: Any) -> str:
    if isinstance(part, bool):
        return "true" if part else "false"
    return str(int(part) if isinstance(part, float) and part.is_integer() else part)


def _same(found: Any, wanted: str | None) -> bool:
    """Whether a field has the value that the config spells; quotes on either side make no difference."""
    if found is None or wanted is None:
        return found is None and wanted is None
    if isinstance(found, (dict, list)):
        return False
    if isinstance(found, bool):
        return TRUTHS.get(wanted.lower()) is found
    if wanted.lower() in ("true", "false"):
        return _text(found).lower() == wanted.lower()
    if isinstance(found, str):
        return found == wanted
    try:
        return bool(found == (int(wanted) if wanted.isdigit() else float(wanted)))
    except ValueError:
        return False
