"""SenML (RFC 8428), in which a record's name, time and value build on base fields from earlier ones."""

import math
from typing import Any, Final

from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.topics import LONGEST_NAME

_BASES: Final = ("bn", "bt", "bu", "bv", "bs")
_VALUES: Final = ("v", "s", "vs", "vb", "vd")
_ABSOLUTE: Final = 268435456.0
"""Times under 2²⁸ count from now."""


def resolved(document: Any, now: float) -> Any:
    """A SenML pack with its base fields applied. Any other document comes back as it is.

    >>> resolved([{"bn": "pump:", "bt": 1.7e9, "n": "flow", "v": 3}, {"n": "head", "t": -5, "v": 18}], 0.0)[1]
    {'n': 'pump:head', 't': 1699999995.0, 'v': 18}
    """
    if isinstance(document, list):
        if _is_pack(document, {}):
            base: dict[str, Any] = {}
            for record in document:
                if isinstance(record, dict):
                    base.update(_bases(record))
                    _resolve(record, base, now)
    elif isinstance(document, dict) and isinstance(document.get("e"), list):
        # The drafts' form, as in LwM2M: the base fields are outside, and a record's "bv" is a boolean value.
        base = _bases(document)
        if _is_pack(document["e"], base):
            for record in document["e"]:
                if isinstance(record, dict):
                    _resolve(record, base, now)
    return document


def _bases(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in _BASES if key in record}


def _is_pack(records: list[Any], base: dict[str, Any]) -> bool:
    """Whether there is anything to resolve. Other senders use these short keys too: "bt" may be a battery."""
    keys = set(base)
    looks_back = False
    dated = _is_number(base.get("bt")) and base["bt"] >= _ABSOLUTE
    for record in records:
        if isinstance(record, dict):
            keys.update(record)
            looks_back = looks_back or (_is_number(record.get("t")) and record["t"] < 0)
            dated = dated or (_is_number(record.get("bt")) and record["bt"] >= _ABSOLUTE)
    if keys.isdisjoint(_VALUES):
        return False
    return dated or "bn" in keys or "bv" in keys or ("n" in keys and (looks_back or not keys.isdisjoint(_BASES)))


def _resolve(record: dict[str, Any], base: dict[str, Any], now: float) -> None:
    prefix, name = base.get("bn", ""), record.get("n", "")
    if not isinstance(prefix, str) or not isinstance(name, str):
        raise Rejected("SenML with a name that is not text")
    if len(prefix) > LONGEST_NAME:
        raise Rejected(f"a SenML base name over {LONGEST_NAME} characters")
    record["n"] = prefix + name
    if "bu" in base:
        record.setdefault("u", base["bu"])
    time = _sum(base.get("bt", 0), record.get("t", 0))
    record["t"] = time if time >= _ABSOLUTE else None if math.isnan(now) else now + time
    for key in ("v", "s"):
        if "b" + key in base and record.get(key) is not None:
            record[key] = _sum(base["b" + key], record[key])


def _sum(base: Any, own: Any) -> float:
    if not _is_number(base) or not _is_number(own):
        raise Rejected("SenML with a time or a value that is not a number")
    return float(base) + float(own)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)
