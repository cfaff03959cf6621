"""The words of a notification."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from priorwatch.daemon.notify.agenda import DAEMON, GONE, Item
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.engine import Engine
from priorwatch.engine.lifecycle import ALARM, OK
from priorwatch.engine.output.listing import SEVERITIES
from priorwatch.engine.output.sentences import counted

MOST_SENTENCES = 10
"""Further streams are only named."""

_MENTION = re.compile(r"(@(?=everyone|here|channel|all\b|room)|<(?=[@!]))")


class Notification(NamedTuple):
    title: str
    body: str
    kind: str
    """Apprise's type, which many services show as a colour or an icon."""


class Undelivered(Exception):
    """A notification did not arrive. The text says why in our own words, because Apprise's may quote the URL."""


def compose(items: dict[str, Item], others: int, engine: Engine, room: int) -> Notification:
    """Word these items as one notification of at most `room` bytes. `others` counts the other streams in trouble."""
    labels = sorted(items, key=lambda label: _urgency(label, items[label]))
    standing = [item for item in items.values() if not item.outcome]
    title = _title(labels, items)
    if all(item.told is not None for item in items.values()):
        title = f"Reminder: {title}"
    footer = f"\n{counted(others, 'other stream')} {'is' if others == 1 else 'are'} still in trouble." if others else ""
    body = _body(labels, items, engine, room - len(footer)) + footer
    is_alarm = any(item.state == ALARM for item in standing)
    kind = "failure" if is_alarm else "warning" if standing else "success" if _all_ok(items) else "info"
    return Notification(_inert(title), body, kind)


def _all_ok(items: dict[str, Item]) -> bool:
    return all(item.outcome == OK for item in items.values())


def _urgency(label: str, item: Item) -> tuple[object, ...]:
    severity = SEVERITIES.index(item.severity)
    return bool(item.outcome), label != DAEMON, item.told is not None, -severity, item.state, label


def _trouble(item: Item) -> str:
    return "in alarm" if item.state == ALARM else item.state


def _lasted(item: Item) -> str:
    return show_duration(max(1, round(item.lasted)))


def _condition(item: Item) -> str:
    if item.outcome is None:
        return "in alarm and silent" if item.state == ALARM and item.quiet else _trouble(item)
    if item.outcome == GONE:
        return "no longer watched"
    if not item.known:
        return f"no longer {_trouble(item)}"
    return "back to normal" if item.outcome == OK else f"no longer {_trouble(item)} but {item.outcome}"


def _title(labels: list[str], items: dict[str, Item]) -> str:
    streams = [label for label in labels if label != DAEMON]
    parts = []
    if DAEMON in items:
        parts.append("priorwatch is monitoring again" if items[DAEMON].outcome else "priorwatch is not monitoring")
    if len(streams) == 1:
        item = items[streams[0]]
        missed = item.outcome and not item.known
        words = f"was {_trouble(item)} for {_lasted(item)}" if missed else f"is {_condition(item)}"
        parts.append(f"{streams[0]} {words}")
    elif streams:
        (first, count), *rest = Counter(_condition(items[label]) for label in streams).items()
        parts.append(", ".join([f"{counted(count, 'stream')} {first}", *[f"{n:,} {words}" for words, n in rest]]))
    return "; ".join(parts)


def _body(labels: list[str], items: dict[str, Item], engine: Engine, room: int) -> str:
    """The first streams get a sentence each, the next are only named, and those that do not fit are counted."""
    room -= len("\nAnd 1,000,000 more.")
    body, listing = "", ""
    for index, label in enumerate(labels):
        part = ""
        if index < MOST_SENTENCES and not listing:
            part = _inert(("\n" if body else "") + _sentence(label, items[label], engine))
        if not part or (body and len(part.encode()) > room / 2):
            condition = _condition(items[label])
            part = _inert(f", {label}" if condition == listing else f"\nAlso {condition}: {label}")
            listing = condition
        if body and len(part.encode()) > room:
            return f"{body}\nAnd {len(labels) - index:,} more."
        body += part.encode()[:room].decode(errors="ignore")
        room -= len(part.encode())
    return body


def _sentence(label: str, item: Item, engine: Engine) -> str:
    began = datetime.fromtimestamp(item.since, engine.zone.info).strftime("%a %d %b %H:%M %Z")
    condition, lasted = _trouble(item), _lasted(item)
    if label == DAEMON:
        if item.outcome:
            return f"priorwatch was not monitoring for {lasted} from {began}: {item.message}."
        return f"priorwatch has not been monitoring since {began}: {item.message}."
    stream = engine.find(label)
    now = stream.sentence_now() if stream else f"{label} is no longer watched."
    if item.outcome:
        missed = "" if item.known else f" It began with: {item.message}"
        return f"{now} It was {condition} for {lasted} from {began}.{missed}"
    seen = ""
    if item.acknowledged_by is not None:
        seen = f", acknowledged by {item.acknowledged_by}" if item.acknowledged_by else ", acknowledged"
    if item.state != ALARM:  # The sentence of a silent stream already says since when.
        return f"{now} Severity: {item.severity}{seen}."
    return f"{now} In alarm since {began} ({item.severity}{seen})."


def _inert(text: str) -> str:
    """A stream named @everyone must not ring a whole chat room, so an invisible character breaks up each mention."""
    return _MENTION.sub("\\1\u2060", text)
