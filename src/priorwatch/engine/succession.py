"""What a new engine takes over from the one that an edit of the config replaces."""

from collections.abc import Iterator

from priorwatch.core.state import Reader, Writer
from priorwatch.engine.decode.units import power_between
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, Notice, StreamRemoved
from priorwatch.engine.judge import drop_posterior
from priorwatch.engine.lifecycle import ALARM, UNHEARD
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.routing.subscriptions import covers
from priorwatch.engine.routing.topics import is_name
from priorwatch.engine.watched import WatchedStream


def hand_over(old: Engine, new: Engine) -> list[Event]:
    """Call this once `new` has the streams that were saved for its own rules. Return what the edit brings about."""
    events: list[Event] = []
    for name, before in old.monitors.items():
        after = new.monitors.get(name)
        heirs = {} if after is None else _inherit(before, after)
        for stream in before.streams.values():
            if stream.status.state != UNHEARD and heirs.get(stream.id.name) != stream.id.name:
                events.append(StreamRemoved(stream.id, old.clock.wall()))
        if after is not None:
            _reconsider(before, after, heirs)
        events += [Notice(name, text) for text in _losses(before, after, heirs)]
    for name, after in new.monitors.items():
        if name not in old.monitors:
            _reconsider(None, after, {})
    return events + new.take_events()


def _inherit(before: Monitor, after: Monitor) -> dict[str, str]:
    """Give `after` each stream whose numbers mean the same to it. Return their names, old and new."""
    was, now = before.rule.fingerprints, after.rule.fingerprints
    if _is_rescaled(before, after):
        return {}
    if was.identity == now.identity:
        return {name: name for name in before.streams if name in after.streams}
    heirs: dict[str, str] = {}
    writer = Writer()
    reader = Reader(writer.layouts)
    for stream in before.streams.values() if was.meaning == now.meaning else ():
        name = _new_name(stream, after)
        if name is None:
            continue
        saved = reader.read(writer.dump(stream))
        if was.model != now.model:
            drop_posterior(saved.fields["judge"])
        after.restore(name, saved)
        if name in after.streams:
            heirs[stream.id.name] = name
    return heirs


def _is_rescaled(before: Monitor, after: Monitor) -> bool:
    """Whether a unit has another prefix, as from W to kW. Any other edit of it only changes a label."""
    pairs = zip(before.rule.sources, after.rule.sources, strict=False)
    return any(power_between(old.unit, new.unit) for old, new in pairs)


def _new_name(stream: WatchedStream, after: Monitor) -> str | None:
    """What the new filters would call this stream, or None if they do not match its topics."""
    names = set()
    for old, source in zip(stream.inputs, after.rule.sources, strict=True):
        if old.topic is None or old.source.filter.text == source.filter.text:
            names.add(stream.id.name)
        elif covers(source.filter.text, old.topic):
            levels = old.topic.split("/")
            ids = stream.id.name.removeprefix(old.source.filter.name(levels)).removeprefix("/")
            names.add("/".join([part for part in (source.filter.name(levels), ids) if part]))
        else:
            return None
    name = names.pop()
    return name if not names and is_name(name) else None


def _reconsider(before: Monitor | None, after: Monitor, heirs: dict[str, str]) -> None:
    """Have each stream look again at its last reading, unless nothing that bears on it has changed."""
    watched = set(heirs.values())
    for name, stream in after.streams.items():
        if name not in watched:  # It was saved before an earlier edit, which this one undoes.
            stream.last.doubt = "it was not watched for a time"
        was = before.streams[name].rule.fingerprints if before is not None and heirs.get(name) == name else None
        now = stream.rule.fingerprints
        if was is None or (was.identity, was.judgement, was.signal) != (now.identity, now.judgement, now.signal):
            if was is None or was.signal != now.signal:
                stream.signal(after.pauses_of(name))
            stream.reconsider()


def _losses(before: Monitor, after: Monitor | None, heirs: dict[str, str]) -> Iterator[str]:
    lost = [stream for name, stream in before.streams.items() if name not in heirs and stream.last.values]
    if lost:
        yield f"the edit has {_what_happened(before, after, counted(len(lost), 'stream'))}"
    if after is not None and heirs and before.rule.fingerprints.model != after.rule.fingerprints.model:
        yield f"the edit of `model` has reset the posteriors of {counted(len(heirs), 'stream')}"
    ended = [
        stream.id.label
        for name, stream in before.streams.items()
        if stream.status.state == ALARM
        and (after is None or name not in heirs or after.streams[heirs[name]].status.state != ALARM)
    ]
    if ended:
        others = f" and {len(ended) - 20:,} more" if len(ended) > 20 else ""
        yield f"the edit has ended the alarm of {', '.join(ended[:20])}{others}"


def _what_happened(before: Monitor, after: Monitor | None, streams: str) -> str:
    if after is None:
        return f"removed the monitor and its {streams}"
    was, now = before.rule.fingerprints.meaning, after.rule.fingerprints.meaning
    changed = [f"`{key}`" for key in was | now if was.get(key) != now.get(key)]
    changed += ["`unit`"] if _is_rescaled(before, after) else []
    return f"reset {streams}, because {' and '.join(changed)} changed" if changed else f"left out {streams}"
