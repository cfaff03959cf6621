"""One stream's part of the printable report. Every text that is not written here goes through `escape`."""

import math
from collections.abc import Iterator
from html import escape

from priorwatch.core.reading import show
from priorwatch.daemon.report.content import Report, StreamReport
from priorwatch.daemon.report.drawing import HEIGHT, WIDTH, Drawing
from priorwatch.daemon.report.tables import NUMBER, TEXT, TIME, Row, beyond, decimals_of, listed, number, table
from priorwatch.daemon.report.words import lasting, limit, moment
from priorwatch.engine.lifecycle import ALARM
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.record.stretches import day_of

MOST_LISTED = 100
"""Of a stream's excursions, and of its gaps. Every alarm is listed."""

SUMMARY_COLUMNS = {"Stream": TEXT, "Limit": TEXT} | dict.fromkeys(
    ["Readings", "Min", "Max", "Beyond limit", "Alarms", "Longest gap"], NUMBER
)


class StreamSection:
    def __init__(self, report: Report, stream: StreamReport, place: int) -> None:
        self._report = report
        self._stream = stream
        self._anchor = f"stream-{place + 1}"
        self._unit = stream.chart.unit if stream.chart else ""
        self._words = stream.words
        self._limits = stream.limits()
        self._has_limit = any(day.has_limit for day in stream.days)
        self._figures = [] if stream.words else [stream.figures(day) for day in stream.days]
        if all(math.isnan(low) for low, _, _ in self._figures):
            self._figures = []
        self._decimals = decimals_of(value for low, high, _ in self._figures for value in (low, high))

    def _moment(self, time: float) -> str:
        return moment(time, self._report.zone.info)

    def _limit(self, below: float, above: float) -> str:
        return escape(
            self._stream.chart.expected if self._stream.chart and self._words else limit(below, above, self._unit)
        )

    def _latest_limit(self) -> str:
        chart = self._stream.chart
        if self._limits:
            return self._limit(*self._limits[-1][1:])
        return self._limit(chart.below, chart.above) if chart else "–"

    def summary(self) -> Row:
        days = self._stream.days
        figures = [found for found in self._figures if not math.isnan(found[0])]
        seconds = sum(day.beyond_limit for day in days)
        cells = [
            f'<a href="#{self._anchor}">{escape(self._stream.name)}</a>',
            self._latest_limit(),
            f"{sum(day.readings for day in days):,}",
            number(min((low for low, _, _ in figures), default=math.nan), self._decimals),
            number(max((high for _, high, _ in figures), default=math.nan), self._decimals),
            beyond(seconds, self._has_limit),
            f"{sum(episode.state == ALARM for episode in self._stream.episodes):,}",
            lasting(max(day.longest_gap for day in days)) if days else "–",
        ]
        return Row(cells, is_breach=bool(seconds))

    def parts(self, most_points: int) -> Iterator[str]:
        stream, gaps = self._stream, self._stream.gaps()
        changes = [f"{self._limit(*limits)} from {self._moment(time)}" for time, *limits in self._limits]
        yield f'<section id="{self._anchor}"><div class="head"><h2>{escape(stream.name)}</h2>'
        yield f"<p>Limit: <b>{'; '.join(changes) if changes[1:] else self._latest_limit()}</b></p>"
        yield from self._chart(most_points, gaps)
        yield f"</div>\n<h3>Alarms and silences</h3>{self._episodes()}"
        if self._has_limit:
            yield f"<h3>Excursions</h3>{self._excursions()}"
        if stream.days:
            yield f"<h3>Gaps</h3>{self._gaps(gaps)}"
        days = self._days() if stream.days else "<p>No readings were counted in this time.</p>"
        yield f"<h3>Days of {escape(stream.name)}</h3>{days}</section>\n"

    def _chart(self, most_points: int, gaps: list[tuple[float, float]]) -> Iterator[str]:
        stream, report, points = self._stream, self._report, self._stream.points(most_points)
        if not points:
            return
        start, end = stream.span(points)
        untils = [time for time, _, _ in self._limits[1:]] + [end]
        levels = [
            (value, time if index else start, untils[index])
            for index, (time, *limits) in enumerate(self._limits)
            for value in limits
            if math.isfinite(value) and not self._words
        ]
        drawing = Drawing(points, start, end, [0.0, 1.0] if self._words else [value for value, _, _ in levels])
        steps = bool(stream.chart and stream.chart.steps)
        what = "state" if self._words else escape(stream.chart.value_label) if stream.chart else "reading"
        yield f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Chart of the {what}">'
        yield from drawing.value_axis(self._words)
        yield from drawing.time_axis(report.calendar, report.zone.info, day_of(start, report.zone))
        yield from (drawing.shade(*gap, "gap") for gap in gaps if not steps)
        for episode in stream.episodes:
            if episode.state == ALARM:
                yield drawing.shade(episode.began, episode.start + episode.duration(report.snapshot.time), "alarm")
        yield from (drawing.level(*level) for level in levels)
        yield drawing.line([] if steps else gaps, steps)
        key = f"Blue: {what}. {'Dashed: the limit. ' if levels else ''}Red: trouble that raised an alarm. Grey: gaps."
        yield f'</svg><p class="soft">{key}</p>'

    def _days(self) -> str:
        unit, decimals, rows = f" ({escape(self._unit)})" if self._unit else "", self._decimals, []
        for index, day in enumerate(self._stream.days):
            cells = [f"{self._report.calendar.date_of(day.day):%Y-%m-%d %a}", f"{day.readings:,}"]
            if self._figures:
                low, high, mean = self._figures[index]
                cells += (
                    number(low, decimals),
                    number(high, decimals),
                    number(mean, None if decimals is None else decimals + 1),
                )
            cells += beyond(day.beyond_limit, day.has_limit), lasting(day.longest_gap)
            rows.append(Row(cells, is_breach=bool(day.beyond_limit)))
        figures = [f"{name}{unit}" for name in ("Min", "Max", "Mean") if self._figures]
        return table({"Day": TIME} | dict.fromkeys(["Readings", *figures, "Beyond limit", "Longest gap"], NUMBER), rows)

    def _excursions(self) -> str:
        breaches = self._stream.breaches()
        longest = sorted(breaches, key=lambda breach: -breach.seconds)[:MOST_LISTED]
        rows = [
            [
                self._moment(one.start),
                self._moment(one.end) if one.has_ended else "has not ended",
                lasting(one.seconds) + (", on and off" if one.seconds < one.end - one.start - 1.0 else ""),
                escape(self._words[1] if self._words else show(one.worst, self._unit)),
            ]
            for one in sorted(longest, key=lambda breach: breach.start)
        ]
        return listed(
            {"From": TIME, "To": TIME, "Beyond limit": NUMBER, "Worst": NUMBER}, list(map(Row, rows)), len(breaches)
        )

    def _gaps(self, gaps: list[tuple[float, float]]) -> str:
        rows = [
            [
                self._moment(start),
                "none yet" if self._stream.is_open_ended(end) else self._moment(end),
                lasting(end - start),
            ]
            for start, end in sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[:MOST_LISTED])
        ]
        return listed({"Last reading": TIME, "Next reading": TIME, "Gap": NUMBER}, list(map(Row, rows)), len(gaps))

    def _episodes(self) -> str:
        columns = {"Began": TIME, "Raised": TIME, "Ended": TIME, "What": TEXT, "Worst": NUMBER}
        return listed(columns, [self._episode(one) for one in self._stream.episodes], len(self._stream.episodes))

    def _episode(self, one: Episode) -> Row:
        end = "has not ended" if one.end is None else self._moment(one.end)
        times = self._moment(one.began), self._moment(one.start), end
        remark = "Not acknowledged."
        if one.acknowledged_at is not None:
            by = f" by <b>{escape(one.acknowledged_by)}</b>" if one.acknowledged_by else ""
            note = f": <q>{escape(one.note)}</q>" if one.note else "."
            remark = f"Acknowledged{by} at {self._moment(one.acknowledged_at)}{note}"
        return Row([*times, escape(one.reason or one.state), escape(one.shown_extreme())], remark=remark)
