"""Whose trouble a config would tell to nobody, or to nobody at some hours."""

import re
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase

from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.notify import DestinationSettings
from priorwatch.config.settings import Settings
from priorwatch.core.reading import listed
from priorwatch.core.times import DAY, HOUR
from priorwatch.engine.hours import Hours, Span, gaps

YEAR = 366 * DAY
MOST_NAMED = 6

ANY_OTHER = "\0"
"""Stands for the streams that the config does not name. No stream has this name, and only `*` matches it."""


def warnings(settings: Settings, now: float) -> Iterator[str]:
    """A sentence for each gap in the coming year. A config with no `notify` is not meant to tell anybody."""
    coverage = _Coverage(settings, now)
    for index, destination in enumerate(settings.notify):
        yield from coverage.of_destination(index, destination)
    for name, monitor in settings.monitors.items():
        yield from coverage.of_monitor(name, monitor)


class _Coverage:
    def __init__(self, settings: Settings, now: float) -> None:
        self._settings = settings
        self._year = now, now + YEAR
        self._on_duty = [
            Hours(destination.during, settings.calendar()).spans(*self._year) if destination.during else [self._year]
            for destination in settings.notify
        ]

    def of_destination(self, index: int, destination: DestinationSettings) -> Iterator[str]:
        if not self._on_duty[index]:
            yield f"The hours of notify[{index}] do not come within a year, so it is sent nothing."
        monitors = {name: self._settings.monitors[name] for name in destination.monitors or self._settings.monitors}
        for glob in destination.streams:
            own = destination.model_copy(update={"streams": [glob]})
            if not any(_can_match(one, monitor) for name, monitor in monitors.items() for one in own.globs(name)):
                remedy = "A stream's name is what the wildcards of its topic match, and then its `id`."
                yield f"No stream can match {glob} in notify[{index}].streams. {remedy}"

    def of_monitor(self, name: str, monitor: MonitorSettings) -> Iterator[str]:
        pauses = [hours for pause in monitor.pause if (hours := pause.hours(self._settings.calendar()))]
        paused = [span for hours in pauses for span in hours.spans(*self._year)]
        if not gaps(paused, *self._year):
            yield f"The hours of {name} pause it for all of the coming year."
        by_listeners: dict[tuple[int, ...], list[str]] = {}
        names, rule = self._names(name, monitor), monitor.rule(name)
        for stream in names if self._settings.notify else ():
            severity = rule.for_stream(stream).severity
            listeners = [i for i, one in enumerate(self._settings.notify) if one.hears(name, stream, severity)]
            by_listeners.setdefault(tuple(listeners), []).append(stream)
        by_gap: dict[str, list[str]] = {}
        for indexes, streams in by_listeners.items():
            uncovered = gaps([*paused, *(span for index in indexes for span in self._on_duty[index])], *self._year)
            if uncovered:
                by_gap.setdefault(self._when(uncovered) if indexes else "", []).extend(streams)
        for when, streams in by_gap.items():
            whose = name if len(streams) == len(names) else _first_few([_label(name, one, names) for one in streams])
            yield f"No destination covers {whose}{when}."

    def _names(self, name: str, monitor: MonitorSettings) -> list[str]:
        """The streams that the config speaks of, and the rest unless it lists them. A glob stands for its matches."""
        if not _levels(monitor)[1]:
            return [""]
        if monitor.expect:
            return list(dict.fromkeys(monitor.expect))
        destinations = [one for one in self._settings.notify if not one.monitors or name in one.monitors]
        globs = [glob for one in destinations for glob in one.globs(name) if _can_match(glob, monitor)]
        return [*dict.fromkeys(re.sub(r"\[(\w)[^]]*]", r"\1", glob) for glob in [*monitor.streams, *globs]), ANY_OTHER]

    def _when(self, uncovered: list[Span]) -> str:
        """The first few in full, and how much they all come to."""
        zone, share = self._settings.zone(), sum(end - start for start, end in uncovered) / YEAR
        amount = f"{share * 168:.0f} hours a week" if share * 168 >= 1.5 else f"{share * YEAR / HOUR:.3g} hours a year"
        whole = [span for span in uncovered if span[0] > self._year[0]] or uncovered
        shown = []
        for span in whole[:3]:
            start, end = (datetime.fromtimestamp(time, zone) for time in span)
            until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%a %d %b %H:%M}"
            shown.append(f"{start:%a %d %b %H:%M} to {until}")
        outcome = "Trouble then waits until a destination's hours begin"
        return f" for about {amount}, next from {_first_few(shown)}. {outcome}"


def _levels(monitor: MonitorSettings) -> tuple[int, int]:
    return monitor.sources()[0].source().name_levels()


def _can_match(glob: str, monitor: MonitorSettings) -> bool:
    """Whether the monitor's streams have names with as many levels as the glob needs."""
    fewest, most = _levels(monitor)
    if not most:
        return fnmatchcase("", glob)
    levels = glob.removesuffix("/*").count("/") + 1
    return levels <= most and ("*" in glob or levels >= fewest)


def _label(monitor: str, stream: str, names: list[str]) -> str:
    if stream != ANY_OTHER:
        return f"{monitor}/{stream}"
    return f"the streams of {monitor} other than {_first_few(names[:-1])}"


def _first_few(parts: list[str]) -> str:
    if len(parts) > MOST_NAMED:
        parts = [*parts[: MOST_NAMED - 1], f"{len(parts) - MOST_NAMED + 1:,} more"]
    return listed(parts)
