"""All that the page shows at one moment: the daemon, its monitors, and one page of streams."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Self

from priorwatch.daemon.web.daemon_view import STATES, DaemonView, names_by_state, shown_state
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output import sentences
from priorwatch.engine.output.recent import RecentPoints
from priorwatch.engine.watched import WatchedStream

PAGE_SIZE = 12

Group = tuple[Monitor, list[str]]
"""The names of one monitor's streams that are in the same state."""


@dataclass(frozen=True)
class Query:
    """Which streams are wanted. What is empty leaves none out."""

    search: str
    state: str
    page: int

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        state, page = given.get("state", ""), given.get("page") or "1"
        if state and state not in STATES:
            raise ValueError(f"state must be one of {', '.join(STATES)}")
        if not (page.isdecimal() and len(page) < 10):
            raise ValueError("page must be a whole number")
        return cls(given.get("search", "").strip().casefold(), state, int(page))

    def matching(self, monitor: Monitor, names: list[str]) -> list[str]:
        if not self.search:
            return names
        start = f"{monitor.rule.name}/".casefold()
        return [name for name in names if self.search in start + name.casefold()]


def status(daemon: DaemonView, history: RecentPoints, query: Query) -> dict[str, Any]:
    census = [(monitor, names_by_state(monitor)) for monitor in daemon.engine.monitors.values()]
    groups = [
        (monitor, query.matching(monitor, names[state]))
        for state in ([query.state] if query.state else STATES)
        for monitor, names in census
    ]
    matches = sum(len(names) for _, names in groups)
    pages = max(1, math.ceil(matches / PAGE_SIZE))
    page = min(max(query.page, 1), pages)
    return {
        "time": time.time(),
        "health": asdict(daemon.health) | {"problem": daemon.health.problem()},
        "states": {state: sum(len(names[state]) for _, names in census) for state in STATES},
        "monitors": [_monitor(monitor) for monitor, _ in census],
        "matches": matches,
        "page": page,
        "pages": pages,
        "streams": [_stream(stream, history) for stream in _one_page(groups, (page - 1) * PAGE_SIZE)],
    }


def _one_page(groups: list[Group], skip: int) -> list[WatchedStream]:
    """Only the groups that reach into the page are sorted."""
    streams: list[WatchedStream] = []
    for monitor, names in groups:
        wanted = PAGE_SIZE - len(streams)
        if wanted and skip < len(names):
            streams += [monitor.streams[name] for name in sorted(names)[skip : skip + wanted]]
        skip = max(0, skip - len(names))
    return streams


def _monitor(monitor: Monitor) -> dict[str, Any]:
    stats = monitor.stats
    return {
        "name": monitor.rule.name,
        "topics": list(dict.fromkeys(source.filter.text for source in monitor.rule.sources)),
        "streams": len(monitor.streams),
        "readings": stats.readings,
        "skips": stats.skips,
        "rejections": stats.rejections,
        "last_rejection": {"topic": stats.last_topic, "cause": stats.last_cause} if stats.rejections else None,
        "bad_timestamps": stats.bad_clocks,
        "why_no_reading": None if stats.readings else stats.why_no_reading(),
    }


def _stream(stream: WatchedStream, history: RecentPoints) -> dict[str, Any]:
    label, chart = stream.id.label, history.charts[stream.rule.name]
    return {
        "label": label,
        "state": shown_state(stream),
        "since": datetime.fromtimestamp(stream.status.time, UTC) if stream.status.message else None,
        "message": stream.status.message or stream.sentence_now(),
        "value": sentences.values(stream.values, stream.rule.unit),
        "chart": {
            "value_label": chart.value_label,
            "band_label": chart.band_label,
            "one_scale": chart.one_scale,
            "limits": chart.limits,
            "threshold": chart.threshold,
            "points": [(p.time, p.value, p.estimate, p.low, p.high, p.p_h1, p.alarm) for p in history.look_at(stream)],
        },
    }
