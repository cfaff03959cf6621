"""SenML (RFC 8428), in which a record's name, time and value build on base fields from earlier ones."""

import math
from typing import Any, Final

from priorwatch.engine.messages import Rejected

_BASES: Final = ("bn", "bt", "bv", "bs")
_FIELDS: Final = ("n", "t", "v", "s", "vs", "vb", "vd")
_ABSOLUTE: Final = 268435456.0
"""Times under 2²⁸ count from now."""


def resolved(document: Any, now: float) -> Any:
    """A SenML pack with its base fields applied. Any other document comes back as it is.

    >>> resolved([{"bn": "pump:", "bt": 1.7e9, "n": "flow", "v": 3}, {"n": "head", "t": -5, "v": 18}], 0.0)[1]
    {'n': 'pump:head', 't': 1699999995.0, 'v': 18}
    """
    if isinstance(document, list):
        return _resolved(document, {}, now)
    if isinstance(document, dict) and isinstance(document.get("e"), list):  # The drafts' form, as in LwM2M.
        document["e"] = _resolved(document["e"], _bases(document), now)
    return document


def _bases(record: Any) -> dict[str, Any]:
    return {key: record[key] for key in _BASES if key in record} if isinstance(record, dict) else {}


def _resolved(records: list[Any], base: dict[str, Any], now: float) -> list[Any]:
    if not base and not any(_bases(record) for record in records):
        return records
    if not any(isinstance(record, dict) and key in record for record in records for key in _FIELDS):
        return records
    for record in records:
        if not isinstance(record, dict):
            continue
        base.update(_bases(record))
        if len(str(base.get("bn", ""))) > 1024:
            raise Rejected("a SenML base name over 1024 characters")
        try:
            record["n"] = base.get("bn", "") + record.get("n", "")
            time = 0.0 + base.get("bt", 0) + record.get("t", 0)
            if time >= _ABSOLUTE or not math.isnan(now):
                record["t"] = time if time >= _ABSOLUTE else now + time
            for key in ("v", "s"):
                if "b" + key in base and record.get(key) is not None:
                    record[key] = 0 + base["b" + key] + record[key]
        except TypeError:
            raise Rejected("SenML with a base field of the wrong type") from None
    return records
