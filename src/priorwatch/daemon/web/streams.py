"""What the page shows of one stream: its card, and its own page with its history."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from priorwatch.core.reading import show
from priorwatch.core.times import DAY
from priorwatch.daemon.history.episodes import Episode
from priorwatch.daemon.web.parts import Parts
from priorwatch.engine.lifecycle import TROUBLE, UNHEARD
from priorwatch.engine.output.chart import Chart, Point
from priorwatch.engine.output.listing import shown_state
from priorwatch.engine.output.marks import Mark
from priorwatch.engine.watched import WatchedStream

FEW_POINTS = 30
"""A card with fewer points than this, as after a restart, is filled up from the history."""

MOST_MARKS = 1200
MOST_EPISODES = 200

Row = tuple[float, float, float | None, float | None, float | None, float | None, bool, float, float, bool]
"""A point of a chart: time, value, estimate, its low and high, P(H1), alarm, expected low and high, gap."""


def stream_card(parts: Parts, stream: WatchedStream) -> dict[str, Any]:
    rows = [_row(point) for point in parts.recent.look_at(stream)]
    if 0 < len(rows) < FEW_POINTS:
        rows = _merged(rows, parts.history.latest_marks(stream.id.label, rows[0][0]))
    return _described(stream, rows)


def stream_detail(parts: Parts, query: Mapping[str, str]) -> dict[str, Any]:
    """Raise ValueError if the query is malformed. A stream that is no longer watched still has its history."""
    label, now = query.get("stream", ""), parts.service.clock()
    stream = parts.service.engine.find(label)
    end = _seconds(query, "to", now)
    span = _seconds(query, "last", _first_span(stream, now))
    start = _seconds(query, "from", end - span)
    until = end if query.get("to") else math.inf  # A sensor's clock may be ahead.
    points = parts.recent.look_at(stream) if stream else []
    rows = [_row(point) for point in points if start <= point.time <= until]
    rows = _merged(rows, parts.history.marks(label, start, until, MOST_MARKS))
    return {
        "stream": _described(stream, rows) if stream else _gone(label, rows),
        "range": (start, end),
        "episodes": episode_rows(parts, parts.history.episodes.of_stream(label, MOST_EPISODES, until)),
    }


def _first_span(stream: WatchedStream | None, now: float) -> float:
    """A stream's page opens on the last day, or on enough to show its last reading and how its trouble began."""
    if stream is None:
        return now
    began = stream.status.since if stream.status.state in TROUBLE else now
    return max(DAY, 1.5 * (now - min(began, stream.time if stream.values else now)))


def _seconds(query: Mapping[str, str], key: str, default: float) -> float:
    try:
        seconds = float(query.get(key) or default)
    except ValueError:
        seconds = math.nan
    if not abs(seconds) < 1e11:
        raise ValueError(f"{key} must be a number of seconds")
    return seconds


def _row(p: Point) -> Row:
    return p.time, p.value, p.estimate, p.low, p.high, p.p_h1, p.alarm, p.expected_low, p.expected_high, p.gap


def _merged(rows: list[Row], marks: list[Mark]) -> list[Row]:
    """Where both have the same time, take the posterior from the recent row, and a gap from either."""
    by_time: dict[float, Row] = {row[0]: row for row in rows}
    for time, value, low, high, gap in marks:
        known = by_time.get(time)
        by_time[time] = (
            (*known[:9], gap or known[9]) if known else (time, value, None, None, None, None, False, low, high, gap)
        )
    return [by_time[time] for time in sorted(by_time)]


def _described(stream: WatchedStream, rows: list[Row]) -> dict[str, Any]:
    status, chart = stream.status, Chart(stream.rule)
    if chart.is_match:
        rows = [(*row[:2], None, None, None, *row[5:]) for row in rows]
    return {
        "label": stream.id.label,
        "state": shown_state(stream),
        "since": None if status.state == UNHEARD else datetime.fromtimestamp(status.since, UTC),
        "severity": stream.rule.severity,
        "acknowledged": status.acknowledged_at and {"by": status.acknowledged_by, "time": status.acknowledged_at},
        "muted_until": status.muted_until,
        "pending_until": stream.pending_until(),
        "last_heard": stream.last_heard(),
        "quiet": status.quiet,
        "can_accept": stream.rule.can_accept,
        "message": stream.sentence_now(),
        "value": stream.narrator().value(),
        "value_time": stream.time if stream.values else None,
        "chart": {
            "value_label": chart.value_label,
            "band_label": chart.band_label,
            "one_scale": chart.one_scale,
            "steps": chart.steps,
            "is_match": chart.is_match,
            "limits": chart.limits,
            "threshold": chart.threshold,
            "points": rows,
            "forecast": stream.forecast(),
        },
    }


def _gone(label: str, rows: list[Row]) -> dict[str, Any]:
    chart = {"value_label": "reading", "one_scale": True, "limits": [], "points": rows, "forecast": []}
    return {"label": label, "state": "gone", "message": "No such stream is being watched.", "value": "", "chart": chart}


def episode_rows(parts: Parts, episodes: list[Episode]) -> list[dict[str, Any]]:
    oldest = parts.history.oldest()
    return [
        episode._asdict() | {"label": episode.label, "extreme": _extreme(parts, episode)}
        for episode in episodes
        if episode.end is None or episode.end >= oldest
    ]


def _extreme(parts: Parts, episode: Episode) -> str:
    monitor = parts.service.engine.monitors.get(episode.monitor)
    unit = monitor.rule.unit if monitor and not monitor.rule.has_distance else ""
    return "" if episode.extreme is None else show(episode.extreme, unit)
