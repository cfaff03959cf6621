"""What the page shows of the daemon as a whole: its health, its monitors, and one page of streams."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from priorwatch.daemon.release import release
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.streams import episode_rows, stream_card
from priorwatch.engine.lifecycle import TROUBLE
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.listing import SHOWN_STATES, census
from priorwatch.engine.output.sentences import counted

PAGE_SIZE = 12
RECENT_EPISODES = 10
MOST_BROKEN = 3
"""So many monitors without a reading are explained at the top. The others are only in the list of monitors."""


def daemon_status(parts: Parts) -> dict[str, Any]:
    """What is at the top of every view."""
    service = parts.service
    broken = [monitor for monitor in service.engine.monitors.values() if _is_broken(monitor)]
    return {
        "time": service.clock(),
        "release": release(),
        "health": asdict(service.health) | {"problem": service.health.problem()},
        "undelivered": [courier.problem for courier in parts.notifier.couriers.values() if courier.problem],
        "warnings": [*_explain(broken), *_warnings(parts)],
        "working_monitors": [len(service.engine.monitors) - len(broken), len(service.engine.monitors)],
        "has_history": bool(parts.history.keep),
    }


def _is_broken(monitor: Monitor) -> bool:
    """Whether the monitor gets no readings. One that is only waiting for slow sensors after a restart is not broken."""
    stats = monitor.stats
    return not stats.readings and bool(stats.rejections or not any(s.values for s in monitor.streams.values()))


def _explain(broken: list[Monitor]) -> Iterator[str]:
    for monitor in broken[:MOST_BROKEN]:
        stats = monitor.stats
        heard = stats.skips or stats.rejections
        remedy = "Mend it in the config, and reload" if heard else "If its sensors are sending, check its `topic`"
        yield f"The monitor `{monitor.rule.name}` has had no reading: {stats.why_no_reading()}. {remedy}."
    if len(broken) > MOST_BROKEN:
        yield f"{counted(len(broken) - MOST_BROKEN, 'more monitor')} had no reading: see the list of monitors."


def _warnings(parts: Parts) -> Iterator[str]:
    health = parts.service.health
    yield from health.warnings()
    if health.reload_problem:
        yield health.reload_problem
    if health.dropped:
        yield f"Overload: {counted(health.dropped, 'QoS 0 message')} dropped since the start."
    if health.refused:
        yield f"The broker has refused {counted(health.refused, 'message')} from the daemon: check its ACLs."


def overview(parts: Parts, query: Mapping[str, str]) -> dict[str, Any]:
    """Raise ValueError if the query is malformed."""
    search, state, number = query.get("search", "").strip(), query.get("state", ""), query.get("page") or "1"
    if state and state not in SHOWN_STATES:
        raise ValueError(f"state must be one of {', '.join(SHOWN_STATES)}")
    if not (number.isdecimal() and len(number) < 10):
        raise ValueError("page must be a whole number")
    engine = parts.service.engine
    everything = census(engine, "")
    found = census(engine, search) if search else everything
    matches = len(found[state]) if state else sum(map(len, found.values()))
    pages = max(1, math.ceil(matches / PAGE_SIZE))
    page = min(max(int(number), 1), pages)
    streams = parts.listing.one_page(found, state, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    unseen = [stream for one in TROUBLE for stream in everything[one] if stream.status.acknowledged_at is None]
    return {
        "states": {state: len(streams) for state, streams in found.items()},
        "trouble": {state: len(everything[state]) for state in TROUBLE},
        "unacknowledged": {"streams": len(unseen), "monitors": sorted({stream.rule.name for stream in unseen})},
        "monitors": [_monitor(monitor) for monitor in engine.monitors.values()],
        "matches": matches,
        "page": page,
        "pages": pages,
        "streams": [stream_card(parts, stream) for stream in streams],
        "episodes": episode_rows(parts, parts.history.episodes.latest(RECENT_EPISODES)),
    }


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
        "why_no_reading": stats.why_no_reading() if _is_broken(monitor) else None,
    }
