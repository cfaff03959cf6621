"""Signs that a config reads less than its sensors send: several sensors in one stream, or one that is passed over."""

import re
from typing import Any, Final

from priorwatch.engine.decode.numbers import excerpt, numeric_fields
from priorwatch.engine.decode.paths import LONGEST_KEY, Path, spell

FIRST: Final = 1024
RUN: Final = 16
EVERY: Final = 499
"""After the FIRST readings, only a RUN of EVERY so many is looked at. That keeps the cost out of sight."""

KEPT_FOR: Final = 65536
"""After so many readings the evidence is dropped, which bounds its memory."""

MOST_FIELDS: Final = 64
MOST_TOPICS: Final = 1000
MOST_LOOKS: Final = 8
MOST_NAMED: Final = 20

_THINGS: Final = "entity|sensor|dev|node|mote|probe|meter|station|logger|machine|tag|serial|channel|asset|room|zone"
_NAMED_BY: Final = re.compile(
    rf"(?:{_THINGS})(?:ice|s)?[ _-]?(?:id|eui|addr|address|no|nr|number|key|label)?|.*name|"
    r"id|n|mac|model|topic|host|location|site|metric|series|source|_field|_?measurement",
    re.IGNORECASE,
)
# Under a heading such as `room` or `probe`, numbers are more likely to be readings.
_NUMBERED_BY: Final = re.compile(
    rf"(?:{_THINGS}|unit).*(?:id|no|nr|number)|id|channel|device|node|mote|serial|station", re.IGNORECASE
)
_NUMERIC: Final = re.compile(r"[-+]?[0-9.,]+(?:\s.*)?")


def may_name_a_sensor(key: str, value: str = "") -> bool:
    """
    >>> [may_name_a_sensor(key) for key in ("entity_id", "DeviceName", "message_id", "state")]
    [True, True, False, False]
    >>> may_name_a_sensor("room", "hall"), may_name_a_sensor("room", "21.5"), may_name_a_sensor("room_id", "21")
    (True, False, True)
    """
    return (_NUMBERED_BY if _NUMERIC.fullmatch(value) else _NAMED_BY).fullmatch(key[:LONGEST_KEY]) is not None


class _Turns:
    """The values that one field has taken in the records of one stream."""

    def __init__(self, value: str, time: float) -> None:
        self._last = value
        self._time = time
        self._seen = {value}
        self._evidence = 0
        self._names = 0  # How many of them may have named a sensor.

    def few_names(self) -> list[str]:
        """Two of its values, if they look like the names of a few sensors."""
        return sorted(self._seen)[:2] if 2 <= len(self._seen) <= self._names // 3 else []

    def rival(self, value: str, time: float, is_name: bool) -> str:
        """Another sensor's value, once it is clear that two take turns, or else ""."""
        before, at_once = self._last, time == self._time
        self._last, self._time = value, time
        self._names += is_name
        if value == before:
            return ""
        if value in self._seen and (is_name or at_once):
            self._evidence += 1
        self._seen.add(value)
        # A serial number that wraps around is no name: it takes many values, and seldom repeats one.
        return before if self._evidence >= max(2 if is_name else 5, len(self._seen) // 2) else ""


class MergeDetector:
    """Finds a field that tells apart the sensors which one stream is made of. `finding` says so, once there is one."""

    def __init__(self, read: list[Path]) -> None:
        self.finding = ""
        self._read = {spell(path.steps) for path in read}
        self._count = -1
        self._turns: dict[tuple[str, str], _Turns] = {}
        self._earlier_doubt = ""

    def see(self, stream: str, record: Any, time: float) -> bool:
        """Take the record of a reading. Return whether it has led to the finding."""
        self._count += 1
        if self._count % KEPT_FOR == 0:
            self._earlier_doubt = self.doubt()
            self._turns.clear()
        if self._count >= FIRST and self._count % EVERY >= RUN:
            return False
        if self.finding or not isinstance(record, dict) or len(record) > MOST_FIELDS:
            return False
        for key, value in record.items():
            if key == "tags" and isinstance(value, dict) and len(value) <= MOST_FIELDS:
                for tag, text in value.items():
                    self._see_field(stream, [key, tag], text, time, True)
            elif isinstance(key, str) and isinstance(value, (str, int)) and not isinstance(value, bool):
                is_name = may_name_a_sensor(key, str(value)[:80])
                if is_name or (isinstance(value, str) and not _NUMERIC.fullmatch(value[:80])):
                    self._see_field(stream, [key], value, time, is_name)
        return bool(self.finding)

    def doubt(self) -> str:
        """A sentence on a name that changed within a stream, but not by turns: a sensor may just have been renamed."""
        for (_, path), turns in self._turns.items():
            if names := turns.few_names():
                return f"{path} is both {names[0]!r} and {names[1]!r}: if these are two sensors, add {path} to `id`"
        return self._earlier_doubt

    def _see_field(self, stream: str, steps: list[str], value: Any, time: float, is_name: bool) -> None:
        path, text = spell(steps), str(value)[:80]
        if self.finding or not text or len(path) > LONGEST_KEY or path in self._read:
            return
        turns = self._turns.get((stream, path))
        if turns is None:
            self._turns[stream, path] = _Turns(text, time)
        elif rival := turns.rival(text, time, is_name):
            which = f"the stream {excerpt(stream)}" if stream else "one stream"
            self.finding = (
                f"several sensors seem to share {which}: {path} is {rival!r} and {text!r} by turns. "
                f"Add {path} to `id`, or pick one with `where`"
            )


class Miss:
    """A sender whose records have numbers, but not the wanted one."""

    def __init__(self, sender: str) -> None:
        self.sender = sender[:300]
        self.fields: list[str] = []
        self.looks = 0


class MissDetector:
    """Keeps the senders that have not had the wanted field, by the name that their streams would have."""

    def __init__(self, wanted: list[Path]) -> None:
        self.misses: dict[str, Miss] = {}
        self._wanted = [path for path in wanted if path.steps]
        self._named = 0

    def see(self, stream: str, sender: str, record: Any) -> str:
        """Take a record of a stream that does not exist. Return a finding if it has a field of nearly that name."""
        if stream not in self.misses and len(self.misses) < MOST_TOPICS:
            self.misses[stream] = Miss(sender)
        miss = self.misses.get(stream)
        if miss is None or miss.looks >= MOST_LOOKS:
            return ""
        miss.looks += 1
        fields = list(numeric_fields(record))
        miss.fields = miss.fields or fields[:4]
        for path in self._wanted if self._named < MOST_NAMED else []:
            if near := [found for found in fields if _is_near(found, path)][:4]:
                miss.fields, miss.looks = near, MOST_LOOKS
                self._named += 1
                return f"{miss.sender!r} is not watched: it has no {path.text}, but it has {', '.join(near)}"
        return ""


def _is_near(found: str, wanted: Path) -> bool:
    """
    >>> [_is_near(found, Path("DS18B20.Temperature")) for found in ('"DS18B20-1".Temperature', "temp_C", "Humidity")]
    [True, True, False]
    """
    own, other = str(wanted.steps[-1]).lower(), found.rpartition(".")[2].strip('"').lower()
    return own == other or (min(len(own), len(other)) >= 3 and (own[:4] in other or other[:4] in own))
