"""A stream's chart as the page gets it."""

import math
from bisect import bisect_left
from typing import Any

from priorwatch.engine.record.chart import Chart
from priorwatch.engine.record.point import AFTER_GAP, Point, Verdict, time_of
from priorwatch.engine.watched import WatchedStream

FIELDS = ("time", "value", "estimate", "low", "high", "p", "alarm", "expectedLow", "expectedHigh", "gap", "channel")
"""What each row of `points` holds. static/panel.js says how each of these series is drawn."""

_NO_VERDICT = Verdict(math.nan, math.nan, math.nan, math.nan, False)


def merged(recent: list[Point], kept: list[Point]) -> list[Point]:
    """Where both have the same time, take the verdict from the recent point, and a gap from either."""
    by_time = {point.time: point for point in recent}
    for point in kept:
        by_time.setdefault(point.time, point).flags |= point.flags & AFTER_GAP
    return sorted(by_time.values(), key=time_of)


def fill_in_medians(points: list[Point], group: list[Point], signals: int) -> None:
    """History keeps no signals, so a member's older points get the last of theirs from its group's own readings."""
    times = [point.time for point in group]
    for point in points:
        if point.verdict is None and 0 < (index := bisect_left(times, point.time)) < len(group):
            after, before = group[index], group[index - 1]
            nearest = after if after.time - point.time < point.time - before.time else before
            point.verdict = Verdict(math.nan, math.nan, math.nan, math.nan, False)
            point.verdict.channels = [math.nan] * (signals - 1) + [nearest.value]


def _row(point: Point, channel: int) -> tuple[float | bool, ...]:
    verdict = point.verdict or _NO_VERDICT
    belief = verdict.estimate, verdict.low, verdict.high, verdict.p_h1, verdict.alarm
    of_channel = verdict.channels[channel] if verdict.channels else math.nan
    return point.time, point.value, *belief, point.expected_low, point.expected_high, point.has(AFTER_GAP), of_channel


def chart_of(stream: WatchedStream, points: list[Point], channel: int, has_forecast: bool) -> dict[str, Any]:
    """`channel` is the one that is drawn beneath: a channel of a vector, or a signal that a value is judged by."""
    chart = Chart(stream.rule)
    return {
        "value_label": chart.value_label,
        "band_label": chart.band_label,
        "channel_label": chart.channel_label(channel) if chart.channels else None,
        "one_scale": chart.one_scale,
        "steps": chart.steps,
        "words": stream.chronicle.words() if chart.is_match else None,
        "limits": chart.limits,
        "threshold": chart.threshold,
        "fields": FIELDS,
        "points": [_row(point, channel) for point in points],
        "forecast": stream.forecast() if has_forecast else [],
    }


def bare_chart(points: list[Point]) -> dict[str, Any]:
    """Of a stream that is no longer watched."""
    rows = [_row(point, 0) for point in points]
    return {"value_label": "reading", "one_scale": True, "limits": [], "fields": FIELDS, "points": rows, "forecast": []}
