"""Finding streams, counting them by state, and putting them in the order in which a person should look at them."""

import re
import unicodedata
from typing import Final

from priorwatch.engine.engine import Engine
from priorwatch.engine.lifecycle import ALARM, LEARNING, OK, PAUSED, SILENT, UNHEARD
from priorwatch.engine.watched import WatchedStream

PENDING: Final = "pending"
"""An alarm that is being held back. The page shows it as a state, though it is not published as one."""

SHOWN_STATES: Final = (ALARM, SILENT, PENDING, PAUSED, OK, LEARNING)

SEVERITIES: Final = ["info", "warning", "critical"]

_NUMBER: Final = re.compile("[0-9]+")
_STROKES: Final = str.maketrans("øłđı", "oldi")  # Unicode does not take these apart.

ByState = dict[str, list[WatchedStream]]


def announced_state(stream: WatchedStream) -> str:
    """A stream that is expected, and neither heard nor overdue yet, counts as learning."""
    state = stream.status.state
    return LEARNING if state == UNHEARD else state


def shown_state(stream: WatchedStream) -> str:
    state = announced_state(stream)
    return PENDING if (state == OK or state == LEARNING) and stream.pending_until() is not None else state  # noqa: SIM109


def folded(text: str) -> str:
    """
    >>> folded("Küche/Søren")
    'kuche/soren'
    """
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKES)
    return "".join([letter for letter in letters if not unicodedata.combining(letter)])


def census(engine: Engine, search: str) -> ByState:
    """The streams whose labels hold this text, by the state that is shown."""
    found: ByState = {state: [] for state in SHOWN_STATES}
    wanted = folded(search)
    for monitor in engine.monitors.values():
        for stream in monitor.streams.values():
            if not wanted or wanted in folded(stream.id.label):
                found[shown_state(stream)].append(stream)
    return found


class Listing:
    """It remembers how labels sort, as that is slow to work out."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}

    def one_page(self, streams: ByState, state: str, skip: int, size: int) -> list[WatchedStream]:
        """Trouble comes first, by urgency; the other states follow, by name. A `state` leaves the rest out."""
        groups = [[state]] if state else [[ALARM, SILENT], [PENDING], [PAUSED], [OK], [LEARNING]]
        page: list[WatchedStream] = []
        for states in groups:
            group = [stream for one in states for stream in streams[one]]
            if len(page) < size and skip < len(group):  # Only the groups that reach into the page are sorted.
                group.sort(key=self._by_name)
                if states[0] in (ALARM, SILENT):
                    group.sort(key=_newest_first)
                    group.sort(key=_urgency)
                page += group[skip : skip + size - len(page)]
            skip = max(0, skip - len(group))
        if len(self._keys) > 1_000_000:
            self._keys = {}
        return page

    def _by_name(self, stream: WatchedStream) -> str:
        label = stream.id.label
        key = self._keys.get(label)
        if key is None:
            key = self._keys[label] = _NUMBER.sub(_with_length, folded(label))
        return key


def _with_length(number: re.Match[str]) -> str:
    """So that `room-2` sorts before `room-10`."""
    digits = number.group().lstrip("0")
    return chr(ord("0") + len(digits)) + digits


def _newest_first(stream: WatchedStream) -> float:
    return -stream.status.since


def _urgency(stream: WatchedStream) -> int:
    status = stream.status
    seen = status.acknowledged_at is not None or status.muted_until is not None
    return (len(SEVERITIES) if seen else 0) - SEVERITIES.index(status.severity)
