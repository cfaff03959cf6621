"""What the page shows of the daemon as a whole: its health, its monitors, and one page of streams."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from priorwatch.core.times import DAY
from priorwatch.daemon.release import release
from priorwatch.daemon.service import Service
from priorwatch.daemon.web.cards import TAKE_UP_EDIT
from priorwatch.daemon.web.parts import Parts
from priorwatch.daemon.web.streams import episode_rows, stream_card
from priorwatch.engine.decode.source import EMPTY, INVALID
from priorwatch.engine.lifecycle import TROUBLE
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.output.listing import SHOWN_STATES, census
from priorwatch.engine.output.sentences import counted, moment

PAGE_SIZE = 12
RECENT_EPISODES = 10
LOSS_IS_SHOWN_FOR = DAY
MOST_BROKEN = 3
"""So many monitors without a reading are explained at the top. The others are only in the list of monitors."""


def daemon_status(parts: Parts) -> dict[str, Any]:
    """What is at the top of every view."""
    service, health = parts.service, parts.service.health
    problems = {
        "judging_problem": health.judging_problem(),
        "publishing_problem": health.publishing_problem(),
        "notify_problem": health.notify_problem,
    }
    broken = [monitor for monitor in service.engine.monitors.values() if _is_broken(monitor)]
    announced = Counter(stream.status.state for stream in service.engine.streams())
    return {
        "time": service.clock(),
        "zone": str(service.engine.zone.info),
        "utc_offset": service.engine.zone.utc_offset(service.clock()),
        "trouble": {state: announced[state] for state in TROUBLE},
        "release": release(),
        "health": problems,
        "past_losses": list(_past_losses(service)),
        "undelivered": [courier.problem for courier in parts.notifier.couriers.values() if courier.problem],
        "warnings": [*_explain(broken), *_warnings(parts)],
        "working_monitors": [len(service.engine.monitors) - len(broken), len(service.engine.monitors)],
        "has_history": bool(parts.history.keep),
    }


def _is_broken(monitor: Monitor) -> bool:
    """Whether the monitor has never had a reading. Once it has, its config is right, and its cards say what is not."""
    return not monitor.stats.readings and not any(stream.judge.has_reading() for stream in monitor.streams.values())


def _explain(broken: list[Monitor]) -> Iterator[str]:
    for monitor in broken[:MOST_BROKEN]:
        stats = monitor.stats
        remedy = "If its sensors are sending, check its `topic`"
        if stats.rejections or INVALID in stats.skips or EMPTY in stats.skips:
            remedy = f"If that is a sensor's error, check the sensor. If not, edit the config, and then {TAKE_UP_EDIT}"
        elif stats.skips:
            remedy = f"Edit the config, and then {TAKE_UP_EDIT}"
        yield f"The monitor `{monitor.rule.name}` has had no reading: {stats.why_no_reading()}. {remedy}."
    if len(broken) > MOST_BROKEN:
        yield f"{counted(len(broken) - MOST_BROKEN, 'more monitor')} had no reading: see the list of monitors."


def _warnings(parts: Parts) -> Iterator[str]:
    health = parts.service.health
    yield from health.warnings()
    if health.reload_problem:
        yield f"The daemon still runs on its earlier config, as {health.reload_problem}"


def _past_losses(service: Service) -> Iterator[str]:
    """These are over, so people may dismiss them."""
    health = service.health
    if health.last_loss and service.clock() - health.last_loss_at < LOSS_IS_SHOWN_FOR:
        when = moment(health.last_loss_at, service.engine.zone.info)
        yield f"Readings may be lost ({when}): {health.last_loss}"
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
        "all_states": {state: len(streams) for state, streams in everything.items()},
        "unacknowledged": {"streams": len(unseen), "monitors": sorted({stream.rule.name for stream in unseen})},
        "monitors": [_monitor(monitor) for monitor in engine.monitors.values()],
        "matches": matches,
        "page": page,
        "pages": pages,
        "streams": [stream_card(parts, stream) for stream in streams],
        "episodes": episode_rows(parts, parts.history.archive.episodes.latest(RECENT_EPISODES, parts.history.oldest())),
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
