"""What a report says of each stream."""

import math
from collections import defaultdict
from datetime import tzinfo

from priorwatch.core.times import LATEST
from priorwatch.daemon.history.snapshot import Selection, Snapshot
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.record.chronicle import UNKNOWN_WORDS
from priorwatch.engine.record.days import Breach, Day, LocalDays, Timeline
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.record.point import Point
from priorwatch.engine.record.stretches import day_of

SHORTEST_LISTED_GAP = 60.0


class Report:
    """It covers whole days, from `first` to `last`: every day that the selected time touches."""

    def __init__(self, snapshot: Snapshot, selection: Selection, zone: tzinfo) -> None:
        self.snapshot = snapshot
        self.zone = Zone(zone)
        self.calendar = LocalDays(zone)
        self.first, self.last = (day_of(min(max(time, 0.0), LATEST), self.zone) for time in selection[:2])
        self.start, self.end = self.calendar.start_of(self.first), self.calendar.start_of(self.last + 1)
        episodes = defaultdict(list)
        for episode in selection._replace(since=self.start, until=self.end).episodes(snapshot.archive.episodes):
            episodes[episode.label].append(episode)
        streams = [StreamReport(self, label, episodes[label]) for label in snapshot.labels(selection)]
        self.streams = [stream for stream in streams if stream.days or stream.episodes or stream.is_watched]


class StreamReport:
    def __init__(self, report: Report, label: str, episodes: list[Episode]) -> None:
        snapshot = report.snapshot
        stretches = snapshot.archive.stretches(label, report.first, report.last, report.zone)
        self.label = label
        self.name = snapshot.name(label)
        self.episodes = episodes
        self.chart = snapshot.chart(label)
        watched = snapshot.engine.find(label) if snapshot.engine else None
        self.is_watched = watched is not None
        self.words: tuple[str, str] | None = None
        """What its values 0 and 1 stand for, if it sends words."""
        if self.chart and self.chart.is_match:
            self.words = watched.chronicle.words() if watched else UNKNOWN_WORDS
        self._report = report
        self._timeline = Timeline(stretches, snapshot.quiet_for(label))
        self.days = self._timeline.days(report.calendar, report.first, report.last)

    def figures(self, day: Day) -> tuple[float, float, float]:
        """The lowest, the highest and the mean reading, or NaN. A vector that is judged as a whole has none."""
        if day.low > day.high or (self.chart and self.chart.is_distance):
            return math.nan, math.nan, math.nan
        return day.low, day.high, day.mean()

    def limits(self) -> list[tuple[float, float, float]]:
        """Each time from which other limits held, and these: below and above, or NaN."""
        found: list[tuple[float, float, float]] = []
        for one in self._timeline.stretches:
            if self._report.first <= one.day <= self._report.last and not (found and one.has_limits(*found[-1][1:])):
                found.append((one.first, one.below, one.above))
        return found

    def breaches(self) -> list[Breach]:
        return [breach for breach in self._timeline.breaches() if self._overlaps(breach.start, breach.end)]

    def gaps(self) -> list[tuple[float, float]]:
        return [gap for gap in self._timeline.gaps(SHORTEST_LISTED_GAP) if self._overlaps(*gap)]

    def is_open_ended(self, time: float) -> bool:
        """Whether no reading has come at this time or since."""
        return time > self._timeline.stretches[-1].last

    def _overlaps(self, start: float, end: float) -> bool:
        return start < self._report.end and end >= self._report.start

    def points(self, most: int) -> list[Point]:
        report = self._report
        points = report.snapshot.archive.points(self.label, report.start, math.nextafter(report.end, 0.0), most)
        return [point for point in points if not math.isnan(point.value)]

    def span(self, points: list[Point]) -> tuple[float, float]:
        """The whole days that its figures and these points cover. Points may be older than any figures."""
        zone, calendar = self._report.zone, self._report.calendar
        days = [day.day for day in self.days] + [day_of(point.time, zone) for point in points[:1] + points[-1:]]
        return calendar.start_of(min(days)), calendar.start_of(max(days) + 1)
