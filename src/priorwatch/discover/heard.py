"""All that was heard, in bounded memory."""

import enum
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from priorwatch.config.fields import TopicFilter
from priorwatch.config.mqtt import MqttSettings
from priorwatch.discover import meters, names
from priorwatch.discover.records import DOUBTFUL_IDS, Labels, Sighting, SightingFinder
from priorwatch.discover.switches import Trouble, trouble
from priorwatch.engine.decode.json import JSON
from priorwatch.engine.decode.numbers import to_number
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.messages import Message, Rejected
from priorwatch.engine.routing.own import OwnTopics

MOST_TOPICS = 20_000
MOST_SERIES = 50_000
SERIES_PER_FIELD = 1000
MOST_LEFT_OUT = 60
MOST_CAUSES = 5
STEADY_RISES = 10
"""A number whose name gives no hint is taken for a counter if it has risen this often and never fallen."""

_TOPIC: TypeAdapter[str] = TypeAdapter(TopicFilter)
_OWN_FIELDS = ({"monitor", "stream", "seq"}, {"topic", "cause", "count"})
_SERIAL = re.compile(r"\d+|[0-9a-f-]{24,}", re.IGNORECASE)


class Content(enum.Enum):
    """What a topic carries."""

    NOTHING = enum.auto()
    NUMBER = enum.auto()
    DOCUMENT = enum.auto()
    NO_SENSOR = enum.auto()


@dataclass(slots=True)
class HeardSeries:
    """The values that one sensor has sent in one field."""

    last: float
    count: int = 1
    rises: int = 0
    falls: int = 0

    def add(self, number: float) -> None:
        self.count += 1
        self.rises += number > self.last
        self.falls += number < self.last
        self.last = number


@dataclass(slots=True, eq=False)
class HeardField:
    """One path on one topic. It has a series for each sensor that sends it."""

    topic: str
    first: Sighting
    unit: str
    time: str
    series: dict[Labels, HeardSeries] = field(default_factory=dict)

    def name(self) -> str:
        """The name of what is measured. It comes from the path, or from the topic if the path is as bare as `value`."""
        return names.last_telling(self.first.keys) or names.quantity_in(self.topic.split("/"))

    def ids(self) -> tuple[str, ...]:
        """The paths that tell its sensors apart."""
        paths = dict.fromkeys(path for labels in self.series for path, _ in labels)
        certain = self.first.each or self.first.radio
        return tuple(path for path in paths if certain or path not in DOUBTFUL_IDS or self._names_sensors(path))[:8]

    def _names_sensors(self, path: str) -> bool:
        texts = {dict(labels).get(path, "") for labels in self.series}
        recurs = sum(series.count for series in self.series.values()) >= 2 * len(texts)
        return len(texts) > 1 and (recurs or (len(texts) < 20 and not any(map(_SERIAL.fullmatch, texts))))

    def sensors(self) -> int:
        ids = self.ids()
        return len({tuple(label for label in labels if label[0] in ids) for labels in self.series})

    def trouble(self) -> Trouble | None:
        """For a switch, what it says when something is wrong."""
        name = self.first.keys[-1] if self.first.keys else self.name()  # A lamp may be named `front door`.
        return trouble(name, self.first.switch) if self.first.switch else None

    def is_battery(self) -> bool:
        """Whether it is a battery's charge in percent, or its warning."""
        if self.first.switch:
            return (found := self.trouble()) is not None and found.kind == "battery"
        is_percent = all(
            series.last <= 100 and (series.last > 15 or series.last.is_integer()) for series in self.series.values()
        )
        return is_percent and self.unit in ("", "%") and self.is_of_battery()

    def is_of_battery(self) -> bool:
        return names.is_battery(self.name()) or names.is_battery(" ".join(self.first.keys[-2:]))

    def is_counter(self) -> bool:
        if self.first.switch or self.is_battery() or any(series.falls for series in self.series.values()):
            return False
        steady = all(series.rises >= STEADY_RISES for series in self.series.values())
        in_counter = self.first.keys[:1] == ("COUNTER",)  # Tasmota calls its counters C1 to C4.
        is_total = names.is_counter(self.name()) or meters.is_total(self.topic, self.name(), self.unit)
        return is_total or in_counter or (steady and not names.is_gauge(self.name()))


class Census:
    """The topics and fields heard so far. `is_full` is set once there were too many to keep them all."""

    def __init__(self, zone: Zone) -> None:
        self.messages = 0
        self.topics: dict[str, Content] = {}
        self.fields: dict[tuple[str, str, str], HeardField] = {}  # By topic, `each` and `value`.
        self.left_out: set[str] = set()  # Names of housekeeping fields.
        self.unreadable: dict[str, str] = {}  # A few causes, each with a topic.
        self.is_full = False
        self._series = 0
        self._zone = zone
        defaults = MqttSettings()
        self._own_topics = OwnTopics(defaults.prefix, defaults.status())

    def hear(self, message: Message) -> None:
        self.messages += 1
        topic = message.topic
        if self._own_topics.include(topic):
            return
        if not _can_be_named(topic):
            self._note_unreadable(topic[:200], "a config cannot name this topic")
            return
        if topic not in self.topics and len(self.topics) >= MOST_TOPICS:
            self.is_full = True
            return
        content = self._read(message) if names.is_sensor_topic(topic) else Content.NO_SENSOR
        if content is not Content.NOTHING or topic not in self.topics:
            self.topics[topic] = content

    def _read(self, message: Message) -> Content:
        try:
            document = JSON.decode(message)
            if _is_a_daemons(document):
                return Content.NO_SENSOR
            finder = SightingFinder(message, self._zone)
            sightings = list(finder.sightings(document))
            for sighting in sightings:
                self._add(message.topic, sighting)
            self.left_out.update(sorted(finder.left_out)[: MOST_LEFT_OUT - len(self.left_out)])
            if isinstance(document, dict | list):
                return Content.DOCUMENT
            if sightings:
                return Content.NUMBER
            return Content.NOTHING if to_number(document) is None else Content.NO_SENSOR
        except Rejected as cause:
            self._note_unreadable(message.topic, str(cause))
            return Content.NO_SENSOR

    def _note_unreadable(self, topic: str, cause: str) -> None:
        if len(self.unreadable) < MOST_CAUSES and topic not in self.unreadable.values():
            self.unreadable.setdefault(cause, topic)

    def _add(self, topic: str, sighting: Sighting) -> None:
        key = (topic, sighting.each, sighting.value)
        known = self.fields.get(key) or HeardField(topic, sighting, sighting.unit, sighting.time)
        if sighting.time != known.time:
            known.time = ""
        if sighting.unit != known.unit and not known.first.unit_follows:
            known.unit = sighting.unit if sighting.unit_follows else ""
        if sighting.labels in known.series:
            known.series[sighting.labels].add(sighting.number)
        elif self._series >= MOST_SERIES:
            self.is_full = True
        elif len(known.series) < SERIES_PER_FIELD:
            self._series += 1
            known.series[sighting.labels] = HeardSeries(sighting.number)
            self.fields[key] = known


def _can_be_named(topic: str) -> bool:
    try:
        _TOPIC.validate_python(topic)
    except ValueError:
        return False
    return "+" not in topic and "#" not in topic


def _is_a_daemons(document: Any) -> bool:
    """Whether this is the output of a priorwatch with another prefix."""
    return isinstance(document, dict) and any(keys <= document.keys() for keys in _OWN_FIELDS)
