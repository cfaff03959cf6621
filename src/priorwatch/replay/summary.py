"""What each monitor made of a recording, in words."""

from collections.abc import Collection, Iterator

from priorwatch.core.reading import show
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.sentences import counted
from priorwatch.replay.alarms import AlarmRecord

DAY = 86400.0


def summary(monitor: Monitor, histories: Collection[AlarmRecord]) -> Iterator[str]:
    stats = monitor.stats
    if not stats.readings:
        yield f"{monitor.rule.name}: no readings: {stats.why_no_reading()}"
        return
    duration = max(history.end for history in histories) - min(history.start for history in histories)
    streams = counted(len(histories), "stream")
    yield f"{monitor.rule.name}: {counted(stats.readings, 'reading')} of {streams} over {show_duration(duration)}"
    yield from (f"  {name:<11}{text}" for name, text in _details(monitor, histories, duration))


def _details(monitor: Monitor, histories: Collection[AlarmRecord], duration: float) -> Iterator[tuple[str, str]]:
    stats = monitor.stats
    watched = sum(history.end - history.start for history in histories)

    def spent(seconds: float) -> str:
        return show_duration(seconds) + (f" ({seconds / watched:.1%} of the time)" if watched else "")

    alarms = sum(history.alarm.count for history in histories)
    yield "alarms", f"{alarms:,}" + (f" ({show(alarms * DAY / duration, digits=3)} a day)" if duration else "")
    yield "in alarm", spent(sum(history.alarm.seconds for history in histories))
    if silences := sum(history.silence.count for history in histories):
        yield "silent", f"{counted(silences, 'time')}, {spent(sum(history.silence.seconds for history in histories))}"
    if stats.skips:
        causes = sorted(stats.skips.items(), key=lambda item: -item[1])
        yield "skipped", ", ".join(f"{count:,} ({cause})" for cause, count in causes)
    if stats.rejections:
        where = f" on {stats.last_topic}" if stats.last_topic else ""
        yield "rejected", f"{stats.rejections:,}, the last{where}: {stats.last_cause}"
    if stats.bad_clocks:
        yield "bad times", f"{stats.bad_clocks:,}, replaced by the time of arrival"
