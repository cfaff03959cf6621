"""Which of a monitor's settings an edit can change without losing what was learned."""

import hashlib
from typing import TYPE_CHECKING, Any

import orjson

from priorwatch.engine.decode.units import prefix_power
from priorwatch.engine.rule import Fingerprints

if TYPE_CHECKING:
    from priorwatch.config.monitor import MonitorSettings

_OF_NUMBERS = ("value", "rate", "where", "id", "each")


def identity(monitor: "MonitorSettings") -> str:
    """Saved streams are filed under this, so the same settings must give the same text in every release."""
    powers = [prefix_power(source.unit) for source in monitor.sources()]
    return _digest([identity_without_unit(monitor), powers]) if any(powers) else identity_without_unit(monitor)


def identity_without_unit(monitor: "MonitorSettings") -> str:
    return _digest([_meaning(monitor), _model(monitor), [source.topic for source in monitor.sources()]])


def fingerprints(name: str, monitor: "MonitorSettings", variant: "MonitorSettings") -> Fingerprints:
    """`variant` is the monitor itself, or the monitor as one entry of its `streams` changes it."""
    judgement = [variant.test, variant.costs, variant.alarm, variant.severity, variant.silent_after]
    pauses = [pause.identity() for pause in monitor.pause]
    return Fingerprints(identity(monitor), _meaning(monitor), _model(monitor), repr(judgement), repr([name, pauses]))


def _meaning(monitor: "MonitorSettings") -> dict[str, str]:
    keys: dict[str, Any] = {key: [getattr(source, key) for source in monitor.sources()] for key in _OF_NUMBERS}
    keys["wrap"] = monitor.wrap
    keys["test.kind"] = monitor.test.kind
    keys["model.kind"] = monitor.model.kind if monitor.model.reads_vector else None
    if any(source.scaling() for source in monitor.sources()):  # Monitors without it keep their saved identity.
        keys["scale"] = [source.scaling() for source in monitor.sources()]
    return {key: _digest(value) for key, value in keys.items()}


def _model(monitor: "MonitorSettings") -> str:
    """A tracking model soon forgets its prior and can change its rates as it runs, so neither is in its digest."""
    tracks = monitor.model.tracking is not None
    given = monitor.model.model_dump(exclude_defaults=True, exclude={"tracking", "prior"} if tracks else {"tracking"})
    return _digest(given | {"kind": monitor.model.kind, "tracks": tracks})


def _digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
