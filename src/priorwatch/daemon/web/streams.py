"""What the page shows of one stream: its card, and its own page with its history."""

import math
from collections.abc import Mapping
from typing import Any

from priorwatch.core.times import DAY, LATEST
from priorwatch.daemon.web.cards import card_of
from priorwatch.daemon.web.charts import bare_chart, fill_in_medians, merged
from priorwatch.daemon.web.parts import Parts
from priorwatch.engine.events import StreamId
from priorwatch.engine.output.listing import shown_label
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.record.point import Point
from priorwatch.engine.watched import WatchedStream

FEW_POINTS = 30
"""A card with fewer points than this, as after a restart, is filled up from the history."""

LONGEST_FIRST_SPAN = 90 * DAY
MOST_POINTS = 1200
MOST_EPISODES = 200
EPISODE_FIELDS = (
    "label",
    "state",
    "began",
    "start",
    "end",
    "reason",
    "message",
    "acknowledged_by",
    "acknowledged_at",
    "note",
)


def stream_card(parts: Parts, stream: WatchedStream) -> dict[str, Any]:
    points, archive, label = parts.recent.look_at(stream), parts.history.archive, stream.id.label
    if 0 < len(points) < FEW_POINTS:
        points = merged(points, archive.latest_points(label, parts.history.oldest(), points[-1].time))
    return card_of(stream, points)


def stream_detail(parts: Parts, query: Mapping[str, str]) -> dict[str, Any]:
    """Raise ValueError if the query is malformed. A stream that is no longer watched still has its history."""
    label, now, history = query.get("stream", ""), parts.service.clock(), parts.history
    stream = parts.service.engine.find(label)
    end = seconds_in(query, "to", now)
    span = seconds_in(query, "last", _first_span(stream, now))
    start = seconds_in(query, "from", end - span)
    until = end if query.get("to") else math.inf  # A sensor's clock may be ahead.
    recent = [point for point in parts.recent.look_at(stream) if start <= point.time <= until] if stream else []
    points = merged(recent, history.archive.points(label, max(start, history.oldest()), until, MOST_POINTS))
    if stream is not None and (group := _group_of(parts, stream)) is not None:
        medians = history.archive.points(group, max(start, history.oldest()), until, MOST_POINTS)
        fill_in_medians(points, medians, len(stream.rule.compared_with))
    channel = query.get("channel", "")
    chosen = int(channel) if channel.isdecimal() and len(channel) < 10 else None
    return {
        "stream": card_of(stream, points, chosen) if stream else _gone(parts, label, points),
        "range": (start, end),
        "episodes": episode_rows(parts, _episodes(parts, label, until)),
    }


def _group_of(parts: Parts, stream: WatchedStream) -> str | None:
    """The label of its group's stream."""
    peers = parts.service.engine.monitors[stream.rule.name].peers
    name = None if peers is None else peers.group_of(stream.id.name)
    return None if name is None else StreamId(stream.rule, name).label


def _episodes(parts: Parts, label: str, until: float) -> list[Episode]:
    """The latest, whatever time is shown. If that time is before them all, its own follow."""
    table, oldest = parts.history.archive.episodes, parts.history.oldest()
    latest = table.of_stream(label, MOST_EPISODES, oldest)
    if len(latest) < MOST_EPISODES or until == math.inf:
        return latest
    return latest + [
        one for one in table.of_stream(label, MOST_EPISODES, oldest, until) if one.start < latest[-1].start
    ]


def _first_span(stream: WatchedStream | None, now: float) -> float:
    """A stream's page opens on the last day, or on enough to show its last reading and how its trouble began.

    One that is heading for a limit shows as much of its past as of its future.
    """
    if stream is None:
        return now
    episode, eta = stream.chronicle.episode, stream.maths.test.eta()
    began = min(episode.began if episode else now, stream.time if stream.values else now)
    return max(DAY, 1.5 * (now - began), min(eta[0], LONGEST_FIRST_SPAN) if eta else 0.0)


def seconds_in(query: Mapping[str, str], key: str, default: float) -> float:
    try:
        seconds = float(query.get(key) or default)
    except ValueError:
        seconds = math.nan
    if not abs(seconds) < LATEST:
        raise ValueError(f"{key} must be a number of seconds")
    return seconds


def _name(parts: Parts, label: str) -> str:
    monitor = parts.service.engine.monitors.get(label.partition("/")[0])
    return shown_label(monitor.rule, label) if monitor else label


def _gone(parts: Parts, label: str, points: list[Point]) -> dict[str, Any]:
    card = {"label": label, "name": _name(parts, label), "state": "gone", "value": "", "channels": []}
    return card | {"message": "No such stream is being watched.", "chart": bare_chart(points)}


def episode_rows(parts: Parts, episodes: list[Episode]) -> list[dict[str, Any]]:
    now = parts.service.clock()
    return [
        {field: getattr(episode, field) for field in EPISODE_FIELDS}
        | {"name": _name(parts, episode.label), "extreme": episode.shown_extreme(), "duration": episode.duration(now)}
        for episode in episodes
    ]
