"""SenML (RFC 8428), in which a record's name, time and value build on base fields from earlier ones."""

import math
from typing import Any, Final

from priorwatch.engine.decode.decoder import Decoder, sent_at
from priorwatch.engine.decode.json import JSON
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.messages import Message, Rejected
from priorwatch.engine.routing.topics import LONGEST_NAME

_BASES: Final = ("bn", "bt", "bu", "bv", "bs")
_OTHER_VALUES: Final = ("vs", "vb", "vd")
_VERSION: Final = 10
_ABSOLUTE: Final = 268435456.0
"""Times under 2²⁸ count from now."""


class SenmlDecoder(Decoder):
    """Gives the pack with its base fields applied.

    >>> pack = b'[{"bn": "pump:", "bt": 1.7e9, "n": "flow", "v": 3}, {"n": "head", "t": -5, "v": 18}]'
    >>> SENML.decode(Message("t", pack))[1]
    {'n': 'pump:head', 't': 1699999995.0, 'v': 18, 'bn': 'pump:'}
    """

    def parse(self, message: Message) -> Any:
        document = JSON.parse(message)
        # The drafts' form, as in LwM2M: the base fields are outside, and a record's "bv" is a boolean value.
        is_draft = isinstance(document, dict) and isinstance(document.get("e"), list)
        base = _bases(document) if is_draft else {}
        records = document["e"] if is_draft else document if isinstance(document, list) else [document]
        for record in records:
            if isinstance(record, dict):
                _check_understood(record)
                if not is_draft:
                    base.update(_bases(record))
                _resolve(record, base, sent_at(message))
        return document

    def unit_of(self, record: Any) -> str:
        return str(record.get("u", "")) if isinstance(record, dict) else ""


SENML: Final = SenmlDecoder()


def _bases(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in _BASES if key in record}


def _check_understood(record: dict[str, Any]) -> None:
    """Section 4.4: these may change what the other fields mean, so the whole pack is refused."""
    for key in record:
        if key.endswith("_"):
            raise Rejected(f"SenML with the field {excerpt(key)}, which must be understood and is not known")
    version = record.get("bver", _VERSION)
    if not _is_number(version) or version > _VERSION:
        raise Rejected(f"SenML of version {excerpt(str(version))}: only versions up to {_VERSION} are known")


def _resolve(record: dict[str, Any], base: dict[str, Any], now: float) -> None:
    prefix, name = base.get("bn", ""), record.get("n", "")
    if prefix != "":
        if not isinstance(prefix, str) or not isinstance(name, str):
            raise Rejected("SenML with a name that is not text")
        if len(prefix) > LONGEST_NAME:
            raise Rejected(f"a SenML base name over {LONGEST_NAME} characters")
        record["bn"], record["n"] = prefix, prefix + name
    if "bu" in base:
        record.setdefault("u", base["bu"])
    if "bt" in base or _is_number(record.get("t", 0)):
        time = _sum(base.get("bt", 0), record.get("t", 0))
        record["t"] = time if time >= _ABSOLUTE else None if math.isnan(now) else now + time
    # Section 4.5.4: of a base value and a value, the one that is missing counts as zero.
    is_numeric = not any(key in record for key in _OTHER_VALUES)
    has_own_fields = name != "" or "v" in record or "s" in record or not _bases(record)
    for key in ("v", "s"):
        if "b" + key in base and is_numeric and has_own_fields and record.get(key, 0) is not None:
            record[key] = _sum(base["b" + key], record.get(key, 0))


def _sum(base: Any, own: Any) -> float:
    if not _is_number(base) or not _is_number(own):
        raise Rejected("SenML with a time or a value that is not a number")
    return float(base) + float(own)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)
