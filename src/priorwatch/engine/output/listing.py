"""Finding streams, counting them by state, and putting them in the order in which a person should look at them."""

import re
import unicodedata
from typing import Final
from urllib.parse import unquote

from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.engine import Engine
from priorwatch.engine.inputs.unread import Unread
from priorwatch.engine.lifecycle import ALARM, LEARNING, OK, PAUSED, SILENT, UNHEARD, UNREADABLE
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream

PENDING: Final = "pending"
"""An alarm that is being held back. The page shows it as a state, though it is not published as one."""

ANNOUNCED_STATES: Final = (ALARM, SILENT, PAUSED, OK, LEARNING)
SHOWN_STATES: Final = (*ANNOUNCED_STATES, PENDING, UNREADABLE)
"""A stream is shown as `unreadable` from its first such message, while it is not yet announced as silent."""

SEVERITIES: Final = ["info", "warning", "critical"]

_NUMBER: Final = re.compile("[0-9]+")
_SEPARATORS: Final = re.compile(r"[\W_]+")
_STROKES: Final = str.maketrans("øłđı", "oldi")  # Unicode does not take these apart.

ByState = dict[str, list[WatchedStream]]


def announced_state(stream: WatchedStream) -> str:
    """A stream that is expected, and neither heard nor overdue yet, counts as learning."""
    state = stream.status.state
    return LEARNING if state == UNHEARD else state


def shown_state(stream: WatchedStream) -> str:
    state = announced_state(stream)
    if state != OK and state != LEARNING:
        return state
    if stream.pending_until() is not None:
        return PENDING
    return state if stream.intake.unread is None or unread_of(stream) is None else UNREADABLE


def unread_of(stream: WatchedStream) -> Unread | None:
    """What is arriving in place of its readings, unless that has stopped too."""
    unread = stream.intake.unread
    return unread if unread is not None and unread.what and stream.intake.is_arriving(unread) else None


def shown_label(rule: Rule, label: str) -> str:
    """An id is escaped to make it a topic level. People know it as it was sent, such as `tank #1`."""
    if "%" not in label or not any(source.ids for source in rule.sources):
        return label
    monitor, slash, name = label.partition("/")
    return monitor + slash + printable(unquote(name))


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
    """The streams whose labels hold this text, by the state that is shown. One separator is as good as another."""
    found: ByState = {state: [] for state in SHOWN_STATES}
    wanted = folded(search)
    words = _SEPARATORS.sub(" ", wanted).strip()
    for monitor in engine.monitors.values():
        for stream in monitor.streams.values():
            if not wanted or _holds(stream, wanted, words):
                found[shown_state(stream)].append(stream)
    return found


def _holds(stream: WatchedStream, text: str, words: str) -> bool:
    label = folded(shown_label(stream.rule, stream.id.label))
    return text in label or (" " in words and words in _SEPARATORS.sub(" ", label))


class Listing:
    """It remembers how labels sort, as that is slow to work out."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}

    def one_page(self, streams: ByState, state: str, skip: int, size: int) -> list[WatchedStream]:
        """Trouble comes first, by urgency; the other states follow, by name. A `state` leaves the rest out."""
        groups = [[state]] if state else [[ALARM, SILENT], [PENDING], [UNREADABLE], [PAUSED], [OK], [LEARNING]]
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
            key = self._keys[label] = sort_key(label)
        return key


def sort_key(label: str) -> str:
    return _NUMBER.sub(_with_length, folded(label))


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
