"""The words of a notification."""

import re
from datetime import datetime
from itertools import takewhile

from msgspec.structs import replace

from priorwatch.daemon.notify.item import DAEMON, DIFFERENT, GONE, MONITORING, Item
from priorwatch.daemon.notify.notification import END, Medium, Notification
from priorwatch.engine.durations import show_duration
from priorwatch.engine.engine import Engine
from priorwatch.engine.lifecycle import ALARM, OK, PAUSED, SILENT
from priorwatch.engine.output.listing import SEVERITIES
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.watched import WatchedStream

MOST_SENTENCES = 10
"""Further streams are only named."""

LONGEST_TITLE = 250
SHORTEST_NAME = 24
"""A name is shortened as far as this, in bytes, to leave room for what is said of it."""

WITH_GROUP = "with its group"
"""The outcome for a stream that is `ok` while its group is in alarm."""

_MENTION = re.compile(r"(@(?=everyone|here|channel|all\b|room)|<(?=[@!]))")


def compose(items: dict[str, Item], others: int, engine: Engine, medium: Medium, is_reminder: bool) -> Notification:
    """Word these items as one notification. `others` counts the other streams in trouble."""
    items = {label: _beside_group(label, item, engine) for label, item in items.items()}
    items = dict(sorted(items.items(), key=lambda pair: _urgency(*pair)))
    title = ("Reminder: " if is_reminder else "") + _title(items)
    body = _Body(medium, engine)
    if medium.has_title:
        body.tell(items)
    elif len(items) == 1:
        body.tell(items, lead=title)
    else:
        body.add(_cut(title, medium.room - len(_COUNT_OF_THE_REST)))
        body.tell(items)
    if others:
        body.add(f"\n{counted(others, 'other stream')} {'is' if others == 1 else 'are'} still in trouble.")
    title = _cut(medium.escape(_inert(title)), LONGEST_TITLE) if medium.has_title else ""
    return Notification(title, body.text, _kind(list(items.values())), _loudness(list(items.values())))


def _beside_group(label: str, item: Item, engine: Engine) -> Item:
    """A fridge that is as warm as all the others in a power cut is `ok`, but it is not back to normal."""
    return replace(item, outcome=WITH_GROUP) if item.outcome == OK and _alarmed_group(label, engine) else item


def _alarmed_group(label: str, engine: Engine) -> WatchedStream | None:
    """The stream of this stream's group, if that is in alarm."""
    monitor_name, _, name = label.partition("/")
    monitor = engine.monitors.get(monitor_name)
    if monitor is None or monitor.peers is None or (group_name := monitor.peers.group_of(name)) is None:
        return None
    group = monitor.streams.get(group_name)
    return group if group is not None and group.rule.is_group and group.status.state == ALARM else None


def _rank(severity: str) -> int:
    return SEVERITIES.index(severity)


def _kind(items: list[Item]) -> str:
    if standing := [item.state for item in items if not item.outcome]:
        return "failure" if ALARM in standing else "warning"
    return "success" if all(item.outcome == OK for item in items) else "info"


def _loudness(items: list[Item]) -> str:
    """The first word of some trouble is loud even if that is over: a burglar shuts the door behind him."""
    severities = {item.severity for item in items if not item.outcome or item.is_new_to_them()}
    return max(severities, key=_rank, default=END)


def _urgency(label: str, item: Item) -> tuple[object, ...]:
    return bool(item.outcome), label != DAEMON, item.told is not None, -_rank(item.severity), _condition(item), label


def _trouble(state: str, reason: str | None = None) -> str:
    return "in alarm" if state == ALARM else "stuck in a pause" if reason == PAUSED else state


def _duration(seconds: float) -> str:
    return show_duration(max(1, round(seconds)))


def _condition(item: Item) -> str:
    """What is said of a stream, after "is"."""
    trouble = _trouble(item.state, item.reason)
    if item.outcome is None:
        if item.turn and item.known:
            trouble += " for another reason" if item.turn == DIFFERENT else " and much worse"
        if item.state == ALARM and item.quiet:
            trouble += f" and {_trouble(SILENT, item.reason)}"
        return trouble + _aftermath(item)
    if item.outcome == GONE:
        return "no longer watched"
    if not item.known:
        return f"no longer {trouble}{_aftermath(item)}"
    if item.outcome == WITH_GROUP:
        return f"{'reporting again' if trouble == SILENT else 'like its peers again'}, in a group that is in alarm"
    if item.outcome == OK:
        return f"back to normal{_aftermath(item)}"
    return f"reporting again{_aftermath(item)}" if trouble == SILENT else f"no longer {trouble} but {item.outcome}"


def _aftermath(item: Item) -> str:
    return " after an alarm" if item.missed and item.missed.state == ALARM != item.state else ""


def _title(items: dict[str, Item]) -> str:
    groups: dict[str, list[str]] = {}
    for label, item in items.items():
        if label != DAEMON:
            groups.setdefault(_condition(item), []).append(label)
    parts = []
    if own := items.get(DAEMON):
        work = own.cause or MONITORING
        parts.append(f"priorwatch is {work} again" if own.outcome else f"priorwatch is not {work}")
    for condition, labels in groups.items():
        item, name = items[labels[0]], _shortened(labels[0], LONGEST_TITLE // 2)
        if len(labels) > 1:
            parts.append(f"{shared(labels)}: {counted(len(labels), 'stream')} {condition}".removeprefix(": "))
        elif item.outcome and not item.known:
            parts.append(
                f"{name} was {_trouble(item.state, item.reason)} for {_duration(item.lasted)}{_aftermath(item)}"
            )
        else:
            parts.append(f"{name} is {condition}")
    return "; ".join(parts)


def shared(labels: list[str]) -> str:
    """What several streams' labels have in common, which is often the branch or the gateway at fault.

    >>> shared(["air/north/1", "air/north/2"]), shared(["air/north/1", "door/north/front"]), shared(["a/1", "b/2"])
    ('air/north', 'north', '')
    >>> shared(["air/1/gw7", "air/2/gw7"]), shared(["air/gw7-hall", "air/gw7-hut"])
    ('air/*/gw7', 'air/gw7-*')
    """
    levels = []
    for names in zip(*[label.split("/") for label in labels], strict=False):
        first, last = min(names), max(names)
        start = "".join(pair[0] for pair in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))
        levels.append(first if first == last else re.sub(r"[^-_.: ]*$", "", start) + "*")
    return re.sub(r"^(\*(/|$))+|(/\*)+$", "", "/".join(levels))


_COUNT_OF_THE_REST = "\nAnd 1,000,000 more."


class _Body:
    """Text that grows as far as its medium has room."""

    def __init__(self, medium: Medium, engine: Engine) -> None:
        self.text = ""
        self._medium = medium
        self._engine = engine
        self._room = medium.room

    def _size(self, part: str) -> int:
        return len(self._medium.escape(_inert(part)).encode())

    def add(self, part: str, spare: int = 0) -> bool:
        """Add it if it fits with so many bytes to spare, and return whether it did."""
        fits = self._size(part) + spare <= self._room
        if fits:
            self.text += self._medium.escape(_inert(part))
            self._room -= self._size(part)
        return fits

    def tell(self, items: dict[str, Item], lead: str = "") -> None:
        """The first streams get a sentence each, the next are only named, and those that do not fit are counted."""
        listing = ""
        for index, (label, item) in enumerate(items.items()):
            spare = len(_COUNT_OF_THE_REST) if index + 1 < len(items) else 0
            if not self.text:
                self._begin(label, _sentences(label, item, self._engine), lead, spare)
                continue
            if index < MOST_SENTENCES and not listing:
                sentences = _sentences(label, item, self._engine)
                part = "\n" + " ".join(sentences)
                if self.add(part, spare and self._size(part)) or (not index and self.add(f"\n{sentences[0]}", spare)):
                    continue
            condition, name = _condition(item), label or "priorwatch"
            if not self.add(f", {name}" if condition == listing else f"\n{_heading(condition, index)}: {name}", spare):
                self.add(f"\nAnd {len(items) - index:,} more." if index else "")
                return
            listing = condition

    def _begin(self, label: str, sentences: list[str], lead: str, spare: int) -> None:
        """What the stream reads must fit, so its name gives way first. A `lead` is a title with nowhere else to go."""
        first, *rest = sentences
        if lead and label:
            first = _led(lead, label, first)
        elif lead:
            first = f"{lead}. {first}"
        room = self._room - spare
        if label and (excess := self._size(first) - room) > 0:
            first = first.replace(label, _shortened(label, max(SHORTEST_NAME, len(label.encode()) - excess)), 1)
        while not self.add(first, spare) and room > 0:
            first, room = _cut(first, room), room - 8
        for sentence in rest:
            self.add(f" {sentence}", spare)


def _heading(condition: str, index: int) -> str:
    return f"Also {condition}" if index else condition.capitalize()


def _led(title: str, label: str, sentence: str) -> str:
    """A title and a sentence as one, which names the stream once.

    >>> _led("pump is in alarm", "pump", "pump reads 3 bar.")
    'pump is in alarm: it reads 3 bar.'
    """
    title = title.replace(_shortened(label, LONGEST_TITLE // 2), label, 1)
    said = sentence.removeprefix(label)
    if said == sentence or said.startswith(":"):
        return f"{title}: {said.removeprefix(': ')}"
    return f"{title}: it{said}"


def _sentences(label: str, item: Item, engine: Engine) -> list[str]:
    """What there is to say of one stream, the most needed first."""

    def moment(time: float) -> str:
        return datetime.fromtimestamp(time, engine.zone.info).strftime("%a %d %b %H:%M %Z")

    began, lasted = moment(item.since), _duration(item.lasted)
    if label == DAEMON:
        work = item.cause or MONITORING
        if item.outcome:
            return [f"priorwatch was not {work} for {lasted} from {began}: {item.message}."]
        return [f"priorwatch has not been {work} since {began}: {item.message}."]
    stream = engine.find(label)
    said = [stream.sentence_now() if stream else f"{label} is no longer watched."]
    if item.outcome == WITH_GROUP and (group := _alarmed_group(label, engine)):
        said.append(f"But {group.sentence_now()}")
    seen = ""
    if item.acknowledged_by is not None:
        seen = f", acknowledged by {item.acknowledged_by}" if item.acknowledged_by else ", acknowledged"
    if item.outcome:
        said.append(f"It was {_trouble(item.state, item.reason)} for {lasted} from {began}.")
        if item.is_new_to_them():
            said.append(f"It began with: {item.message}")
    elif item.state == ALARM:
        said.append(f"In alarm since {began} ({item.severity}{seen}).")
    else:  # The sentence of a silent stream already says since when.
        said.append(f"Severity: {item.severity}{seen}.")
    if missed := item.missed:
        when = f"for {_duration(missed.lasted)} from {moment(missed.since)}"
        said.append(f"Before that it was {_trouble(missed.state)} {when}: {missed.message}")
    return said


def _cut(text: str, room: int) -> str:
    """At most so many bytes, ending with a whole word where there is one.

    >>> _cut("reads 12.5 °C (above the limit)", 20)
    'reads 12.5 °C...'
    """
    if len(text.encode()) <= room:
        return text
    start = text.encode()[: max(room - 3, 0)].decode(errors="ignore")
    return f"{start.rpartition(' ')[0] or start}..."


def _shortened(name: str, room: int) -> str:
    """At most so many bytes. Its middle goes, since its end is what tells it from its neighbours."""
    whole, half = name.encode(), (room - 3) // 2
    return name if len(whole) <= room else (whole[:half] + b"..." + whole[-half:]).decode(errors="ignore")


def _inert(text: str) -> str:
    """A stream named @everyone must not ring a whole chat room, so an invisible character breaks up each mention."""
    return _MENTION.sub("\\1\u2060", text)
