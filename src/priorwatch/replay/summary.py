"""What each monitor made of a recording, in words."""

from collections.abc import Collection, Iterator
from datetime import datetime, tzinfo

from priorwatch.core.reading import show
from priorwatch.core.times import DAY
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.durations import show_duration
from priorwatch.engine.engine import Engine
from priorwatch.engine.lifecycle import ALARM
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.columns import aligned
from priorwatch.engine.output.sentences import counted
from priorwatch.replay.alarms import AlarmLog, AlarmRecord

MOST_NOISY = 5
MOST_UNWATCHED = 5


def summary(monitor: Monitor, records: Collection[AlarmRecord]) -> Iterator[str]:
    stats = monitor.stats
    if not stats.readings:
        yield no_readings(monitor)
        return
    duration = max(record.end for record in records) - min(record.start for record in records)
    streams = counted(len(records), "stream")
    yield f"{monitor.rule.name}: {counted(stats.readings, 'reading')} of {streams} over {show_duration(duration)}"
    yield from (f"  {name:<11}{text}" for name, text in _details(monitor, records, duration))


def _details(monitor: Monitor, records: Collection[AlarmRecord], duration: float) -> Iterator[tuple[str, str]]:
    watched = sum(record.end - record.start for record in records)

    def spent(seconds: float) -> str:
        return show_duration(seconds) + (f" ({seconds / watched:.1%} of the time)" if watched else "")

    alarms = sum(record.alarm.count for record in records)
    yield "alarms", f"{alarms:,}" + (f" ({show(alarms * DAY / duration, digits=3)} a day)" if duration else "")
    yield "in alarm", spent(sum(record.alarm.seconds for record in records))
    if silences := sum(record.silence.count for record in records):
        yield "silent", f"{counted(silences, 'time')}, {spent(sum(record.silence.seconds for record in records))}"
    yield from losses(monitor)


def no_readings(monitor: Monitor) -> str:
    return f"{monitor.rule.name}: no readings: {monitor.stats.why_no_reading()}"


def losses(monitor: Monitor) -> Iterator[tuple[str, str]]:
    """What did not become a reading, by kind."""
    stats = monitor.stats
    if stats.skips:
        causes = sorted(stats.skips.items(), key=lambda item: -item[1])
        yield "skipped", ", ".join(f"{count:,} ({cause})" for cause, count in causes)
    if stats.rejections:
        where = f" on {stats.last_topic}" if stats.last_topic else ""
        yield "rejected", f"{stats.rejections:,}, the last{where}: {stats.last_cause}"
    if stats.bad_clocks:
        yield "bad times", f"{stats.bad_clocks:,}, replaced by the time of arrival"
    if not stats.merges.finding and (doubt := stats.merges.doubt()):
        yield "merged", doubt
    misses = [miss for name, miss in stats.misses.misses.items() if miss.fields and name not in monitor.streams]
    for miss in misses[:MOST_UNWATCHED]:
        yield "not read", printable(f"{miss.sender}, which has {', '.join(miss.fields)}")
    if len(misses) > MOST_UNWATCHED:
        yield "not read", f"{len(misses) - MOST_UNWATCHED:,} more"


def mergers(engine: Engine) -> list[str]:
    """A sentence for each monitor that has taken several sensors for one, so that its results mean nothing."""
    return [f"{name}: {one.stats.merges.finding}" for name, one in engine.monitors.items() if one.stats.merges.finding]


def episodes(log: AlarmLog, zone: tzinfo) -> Iterator[str]:
    """A table of the episodes in order of time, or of the longest if there are many."""
    if not log.episodes:
        return
    rows = [("start", "lasted", "stream", "state", "message")]
    for seconds, _, one in sorted(log.longest, key=lambda entry: entry[2].start):
        start = f"{datetime.fromtimestamp(one.start, zone):%Y-%m-%d %H:%M:%S}"
        lasted = show_duration(seconds) + ("+" if one.end is None else "")
        lead = f" It began {show_duration(one.start - one.began)} earlier." if one.start - one.began >= 1.0 else ""
        worst = f" The worst was {one.shown_extreme()}." if one.extreme is not None else ""
        told = one.message.removeprefix(one.label).strip() + (lead + worst if one.state == ALARM else "")
        rows.append((start, lasted, one.label, one.state, told))
    some = f"The {len(log.longest)} longest of " if len(log.longest) < log.episodes else ""
    yield from ("", f"{some}{counted(log.episodes, 'episode')}, with times in {zone}")
    yield from aligned(rows, "<><<<")


def noisiest(log: AlarmLog) -> Iterator[str]:
    """A table of the streams with the most episodes, where there are several streams."""
    streams = [(f"{m}/{s}" if s else m, record) for m, records in log.records.items() for s, record in records.items()]
    streams.sort(key=lambda pair: (-pair[1].alarm.count - pair[1].silence.count, -pair[1].alarm.seconds))
    rows = [("stream", "alarms", "in alarm", "silences", "silent")]
    for label, record in streams[:MOST_NOISY]:
        states = (record.alarm, record.silence)
        if any(state.count for state in states):
            alarm, silence = ((f"{state.count:,}", show_duration(state.seconds)) for state in states)
            rows.append((label, *alarm, *silence))
    if len(rows) > 1 and len(streams) > 1:
        yield from ("", "The noisiest streams")
        yield from aligned(rows, "<>>>>")
