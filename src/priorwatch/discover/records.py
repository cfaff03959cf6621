"""One message taken apart: its records, and the numbers in them with their times, units and senders."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from priorwatch.discover import names
from priorwatch.discover.switches import switch_words
from priorwatch.discover.units import unit_after, unit_beside
from priorwatch.engine.decode.numbers import to_number, within_range
from priorwatch.engine.decode.paths import LONGEST_KEY, leaves, spell, unwrapped
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.messages import Message, Rejected
from priorwatch.engine.sampler import AHEAD, BEHIND

MOST_NODES = 400
MOST_RECORDS = 200
LONGEST_ARRAY = 8
"""A longer array of numbers is a waveform or a history, not a set of channels."""

RADIO_IDS = ("model", "channel", "id")
DOUBTFUL_IDS = ("id", "ID", "Id", "name")
"""Outside a batch, these keys may be a message's serial number and not a sensor's name."""

_IDS = frozenset(
    ["sensor", "sensorid", "sensorname", "device", "deviceid", "devicename", "devid", "deveui", "node", "nodeid", "mac"]
)
_BATCH_IDS = frozenset(["n", "tag", "tagname", "channel", "key", "address"])
_TIMES = frozenset(["time", "timestamp", "ts", "t", "datetime", "lastseen", "receivedat", "measuredat"])
_ENVELOPES = {"end_device_ids": "decoded_payload", "deviceInfo": "object", "rxInfo": "object"}
"""A key that marks a LoRaWAN server's envelope, and the key under which the sensor's own fields are."""

Steps = list[str | int]
Labels = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Sighting:
    """One number or switch in one message. `labels` are the paths that may name its sensor, with their values."""

    value: str
    each: str
    keys: tuple[str, ...]
    number: float
    switch: tuple[str, str] | None  # Its words for off and on, where `number` is 0 and 1.
    unit: str
    unit_follows: bool
    unit_path: str
    time: str
    labels: Labels
    has_quality: bool
    radio: bool


class SightingFinder:
    """Finds the sightings in one message, and notes the housekeeping that it passes over in `left_out`."""

    def __init__(self, message: Message, zone: Zone) -> None:
        self._message = message
        self._zone = zone
        self.left_out: set[str] = set()

    def sightings(self, document: Any) -> Iterator[Sighting]:
        batches = self._batches(document)
        for steps, records in batches:
            for record in records[:MOST_RECORDS]:
                yield from self._in_record(record, spell(steps), [])
        yield from self._in_record(document, "", [steps for steps, _ in batches])

    def _batches(self, document: Any) -> list[tuple[Steps, list[Any]]]:
        """Find the arrays whose records each name a sensor or carry a time."""
        if _envelope(document):
            return []
        arrays: dict[tuple[str | int, ...], list[Any]] = {}
        for steps, _ in leaves(document, MOST_NODES * 4):
            depth = next((i for i, step in enumerate(steps) if isinstance(step, int)), None)
            if depth is not None:
                arrays[tuple(steps[:depth])] = _containers(document, steps)[depth]
        if isinstance(document, list) and document:
            arrays[()] = document
        return [
            (list(steps), array)
            for steps, array in arrays.items()
            if not any(names.is_housekeeping(str(step)) for step in steps)
            and any(self._labels(record, True) or self._time_key(record, True) for record in array[:3])
        ]

    def _in_record(self, record: Any, each: str, batches: list[Steps]) -> Iterator[Sighting]:
        labels = self._labels(record, bool(each))
        radio = _is_radio(record) or self._message.topic.startswith("rtl_433/")
        has_quality = isinstance(record, dict) and isinstance(record.get("q"), bool)
        numbers = [
            (steps, leaf, number, switch)
            for steps, leaf in leaves(record, MOST_NODES)
            if not any(steps[: len(batch)] == batch for batch in batches)
            and (number := _number(leaf, switch := switch_words(self._name(steps), leaf))) is not None
            and self._is_measured(record, steps, labels, radio)
        ]
        neighbours = Counter(tuple(steps[:-1]) for steps, _, _, switch in numbers if not switch)
        for steps, leaf, number, switch in numbers:
            containers = _containers(record, steps)
            unit, unit_path = unit_after(leaf), ""
            follows = bool(unit)
            if not unit and not switch and steps and isinstance(steps[-1], str):
                alone = neighbours[tuple(steps[:-1])] == 1 or names.is_generic(steps[-1])
                unit, unit_path = unit_beside(steps, containers[-1], record, alone)
            time = self._time_path(steps, containers, bool(each))
            keys = tuple(step for step in steps if isinstance(step, str))
            yield Sighting(
                spell(steps), each, keys, number, switch, unit, follows, unit_path, time, labels, has_quality, radio
            )

    def _name(self, steps: Steps) -> str:
        return names.last_telling([*self._message.topic.split("/"), *(step for step in steps if isinstance(step, str))])

    def _is_measured(self, record: Any, steps: Steps, labels: Labels, radio: bool) -> bool:
        path, containers, inner = spell(steps), _containers(record, steps), _envelope(record)
        if len(path) > LONGEST_KEY or path in dict(labels) or (inner and inner not in steps):
            return False
        if any(isinstance(node, list) and len(node) > LONGEST_ARRAY for node in containers):
            return False
        if steps and _squashed(steps[-1]) in _TIMES and self._age(containers[-1][steps[-1]]) < 50 * BEHIND:
            return False
        keys = [step for step in steps if isinstance(step, str)]
        if not names.last_telling(keys) and not labels:
            keys.append(names.last_telling(self._message.topic.split("/")))
        dull = [key for key in keys if names.is_housekeeping(key, radio) or key == "tags"]
        self.left_out.update(dull[:1])
        return not dull

    def _labels(self, record: Any, in_batch: bool) -> Labels:
        if not isinstance(record, dict):
            return ()
        if _is_radio(record):
            return tuple((key, str(record.get(key))[:80] if _is_label(record.get(key)) else "") for key in RADIO_IDS)
        found = [
            ([key], value)
            for key, value in record.items()
            if key in DOUBTFUL_IDS or _squashed(key) in _IDS or (in_batch and _squashed(key) in _BATCH_IDS)
        ]
        if isinstance(record.get("tags"), dict):  # Telegraf
            found += [(["tags", key], value) for key, value in record["tags"].items() if len(key) <= LONGEST_KEY]
        levels = self._message.topic.split("/")
        labels = [(spell(steps), str(value)[:80]) for steps, value in found[:8] if _is_label(value)]
        return tuple((path, text) for path, text in labels if in_batch or text not in levels)

    def _time_path(self, steps: Steps, containers: list[Any], in_batch: bool) -> str:
        """The outermost believable timestamp on the way to a number, or ""."""
        for depth, node in enumerate(containers):
            if key := self._time_key(node, in_batch):
                return spell([*steps[:depth], key])
        return ""

    def _time_key(self, node: Any, in_batch: bool) -> str:
        oldest = BEHIND if in_batch or self._message.retain else AHEAD
        for key in node if isinstance(node, dict) and len(node) <= MOST_NODES else ():
            if _squashed(key) in _TIMES and -AHEAD <= self._age(node[key]) <= oldest:
                return str(key)
        return ""

    def _age(self, field: Any) -> float:
        age = self._message.time - self._zone.timestamp(field, self._message.time)
        return math.inf if math.isnan(age) else age


def _containers(record: Any, steps: Steps) -> list[Any]:
    """The objects and arrays that a path leads through."""
    nodes = [record]
    for step in steps:
        node = nodes[-1][step]
        nodes.append(unwrapped(node) if isinstance(node, str) else node)
    return nodes[:-1]


def _number(leaf: Any, switch: tuple[str, str] | None) -> float | None:
    if switch:
        return float(str(leaf).strip().lower() == switch[1])
    try:
        number = to_number(leaf, unit_after(leaf))
        return None if number is None else within_range(number)
    except Rejected:
        return None


def _squashed(key: str | int) -> str:
    return str(key)[:40].lower().replace("_", "").replace("-", "")


def _is_label(value: Any) -> bool:
    return type(value) in (str, int) and value != ""


def _is_radio(record: Any) -> bool:
    """Whether this is an event from rtl_433, which hears every sensor in range."""
    return isinstance(record, dict) and {"time", "model"} <= record.keys() and ("id" in record or "channel" in record)


def _envelope(record: Any) -> str:
    return next((inner for mark, inner in _ENVELOPES.items() if isinstance(record, dict) and mark in record), "")
