"""A report as one HTML file. Every text that is not written here goes through `escape`."""

import math
from collections.abc import Iterable, Iterator
from html import escape

from priorwatch.core.reading import show
from priorwatch.daemon.report.content import Report, StreamReport
from priorwatch.daemon.report.drawing import HEIGHT, WIDTH, Drawing
from priorwatch.daemon.report.style import POLICY, STYLE
from priorwatch.daemon.report.words import lasting, limit, moment
from priorwatch.engine.lifecycle import ALARM
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.record.days import Day
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.record.stretches import day_of

MOST_POINTS, FEWEST_POINTS, SHARED_POINTS = 1400, 200, 200_000
"""Of one chart, and of all."""

MOST_LISTED = 100
"""Of a stream's excursions, and of its gaps. Every alarm is listed."""

DAYS_FOR_A_PAGE = 14
"""In a report of so many days, each stream begins a page."""

METHOD = (
    "Every reading counts, also one that came late or during a pause. A reading stands until the next, so the time "
    "beyond the limit runs from a reading that is beyond it to the next that is not, whether or not an alarm was "
    "raised. Each day has its own part of a gap. A chart shows real readings, among them the lowest and the highest."
)


def document(report: Report) -> Iterator[str]:
    days = sorted({day.day for stream in report.streams for day in stream.days})
    dates = dict.fromkeys(str(report.calendar.date_of(day)) for day in days[:1] + days[-1:])
    title = f"Monitoring record{', ' if dates else ''}{' to '.join(dates)}"
    zone, time = report.zone.info, report.snapshot.time
    facts = [counted(len(report.streams), "stream"), f"times in {escape(str(zone))}"]
    facts.append(f"recorded by priorwatch up to {moment(time, zone)}" if time else "")
    has_own_pages = len(days) >= DAYS_FOR_A_PAGE and len(report.streams) > 1
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n<title>{title}</title>\n'
        f'<style>{STYLE}</style>\n<body class="{"own-pages" if has_own_pages else ""}">\n'
        f'<header><h1>{title}</h1><p class="soft">{" · ".join(filter(None, facts))}</p></header>\n'
    )
    sections = [_Section(report, stream, number) for number, stream in enumerate(report.streams)]
    if sections[1:]:
        columns = ["Stream", "Limit", "#Readings", "#Min", "#Max", "#Beyond limit", "#Alarms", "#Longest gap"]
        yield _table(columns, [section.summary() for section in sections])
    yield f'<p class="soft">{METHOD}</p>\n'
    most = max(FEWEST_POINTS, min(MOST_POINTS, SHARED_POINTS // max(1, len(sections))))
    for section in sections:
        yield "".join(section.parts(most))
    yield '<footer class="sign"><span>Checked by</span><span>Date</span><span>Signature</span></footer>\n</html>\n'


Row = tuple[bool, list[str]]
"""Whether it tells of a breach, and its cells as HTML."""


def _table(columns: list[str], rows: Iterable[Row]) -> str:
    """A column whose name begins with # holds numbers, and with @ times."""
    kinds = [{"#": ' class="n"', "@": ' class="t"'}.get(name[0], "") for name in columns]
    head = "".join(f"<th{kind}>{name.lstrip('#@')}</th>" for name, kind in zip(columns, kinds, strict=True))
    cells = "".join(f"<td{kind}>{{}}</td>" for kind in kinds)
    plain, bad = f"<tr>{cells}</tr>\n", f'<tr class="bad">{cells}</tr>\n'
    body = "".join((bad if is_bad else plain).format(*row) for is_bad, row in rows)
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>\n'


def _number(value: float, digits: int = 6) -> str:
    return show(value, digits=digits) if math.isfinite(value) else "–"


def _beyond(seconds: float, has_limit: bool) -> str:
    return f"<b>{lasting(seconds)}</b>" if seconds else "0" if has_limit else "–"


class _Section:
    """One stream's."""

    def __init__(self, report: Report, stream: StreamReport, number: int) -> None:
        self._report = report
        self._stream = stream
        self._anchor = f"stream-{number + 1}"
        self._unit = stream.chart.unit if stream.chart else ""
        self._words = stream.words
        self._limits = stream.limits()
        self._has_limit = any(day.has_limit for day in stream.days)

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

    def _figures(self, day: Day) -> tuple[float, float, float]:
        return (math.nan, math.nan, math.nan) if self._words else self._stream.figures(day)

    def summary(self) -> Row:
        days = self._stream.days
        figures = [found for found in map(self._figures, days) if not math.isnan(found[0])]
        beyond = sum(day.beyond_limit for day in days)
        return bool(beyond), [
            f'<a href="#{self._anchor}">{escape(self._stream.name)}</a>',
            self._latest_limit(),
            f"{sum(day.readings for day in days):,}",
            _number(min((found[0] for found in figures), default=math.nan)),
            _number(max((found[1] for found in figures), default=math.nan)),
            _beyond(beyond, self._has_limit),
            f"{sum(episode.state == ALARM for episode in self._stream.episodes):,}",
            lasting(max(day.longest_gap for day in days)) if days else "–",
        ]

    def parts(self, most_points: int) -> Iterator[str]:
        stream, gaps = self._stream, self._stream.gaps()
        changes = [f"{self._limit(*limits)} from {self._moment(time)}" for time, *limits in self._limits]
        yield f'<section id="{self._anchor}"><div class="head"><h2>{escape(stream.name)}</h2>'
        yield f"<p>Limit: <b>{'; '.join(changes) if changes[1:] else self._latest_limit()}</b></p>"
        yield from self._chart(most_points, gaps)
        yield "</div>\n<h3>Days</h3>"
        yield self._days() if stream.days else "<p>No readings were counted in this time.</p>"
        if self._has_limit:
            yield f"<h3>Excursions</h3>{self._excursions()}"
        if stream.days:
            yield f"<h3>Gaps</h3>{self._gaps(gaps)}"
        columns = ["@Began", "@Raised", "@Ended", "What", "Worst", "Acknowledged", "Note"]
        listed = _table(columns, map(self._episode, stream.episodes)) if stream.episodes else "<p>None.</p>"
        yield f"<h3>Alarms and silences</h3>{listed}</section>\n"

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
        what = escape(
            stream.chart.value_label if stream.chart and not self._words else "state" if self._words else "reading"
        )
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
        def row(day: Day) -> Row:
            low, high, mean = self._figures(day)
            return bool(day.beyond_limit), [
                f"{self._report.calendar.date_of(day.day):%Y-%m-%d %a}",
                f"{day.readings:,}",
                *(_number(low), _number(high), _number(mean, 4)),
                _beyond(day.beyond_limit, day.has_limit),
                lasting(day.longest_gap),
            ]

        unit = f" ({escape(self._unit)})" if self._unit else ""
        columns = ["@Day", "#Readings", f"#Min{unit}", f"#Max{unit}", f"#Mean{unit}", "#Beyond limit", "#Longest gap"]
        return _table(columns, map(row, self._stream.days))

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
        return _listed(["@From", "@To", "#Beyond limit", "#Worst"], rows, len(breaches))

    def _gaps(self, gaps: list[tuple[float, float]]) -> str:
        rows = [
            [
                self._moment(start),
                "none yet" if self._stream.is_open_ended(end) else self._moment(end),
                lasting(end - start),
            ]
            for start, end in sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[:MOST_LISTED])
        ]
        return _listed(["@Last reading", "@Next reading", "#Gap"], rows, len(gaps))

    def _episode(self, one: Episode) -> Row:
        seen = one.acknowledged_at
        return False, [
            self._moment(one.began),
            self._moment(one.start),
            "has not ended" if one.end is None else self._moment(one.end),
            escape(one.reason or one.state),
            escape(one.shown_extreme()),
            "no" if seen is None else f"{escape(one.acknowledged_by or '(no name)')}, {self._moment(seen)}",
            escape(one.note),
        ]


def _listed(columns: list[str], rows: list[list[str]], count: int) -> str:
    some = f'<p class="soft">These are the {len(rows)} longest of {count:,}.</p>' if count > len(rows) else ""
    return _table(columns, [(False, row) for row in rows]) + some if rows else "<p>None.</p>"
