"""The unit that a payload gives for a number, after it or beside it."""

import re
from typing import Any

from priorwatch.discover.names import words
from priorwatch.engine.decode.paths import spell

_AFTER = re.compile(
    r"\s*[-+−]?[0-9][0-9.,]*+\s*+"
    r"([°º] ?[CF]?|[℃℉CFK]|% ?(?:RH|rH)?|pp[mb]|lu?x|rpm|psi|dB[Am]?|mph|gal|min"
    r"|[µμumchkM]?(?:Wh?|VA?|Ah?|Pa|bar|Hz|g|m[²³23]?|[lL]|s|S|N|Ω)(?:/(?:s|min|h|m[²³23]|cm|[lL]))?)[\s\0]*"
)
_BESIDE = ("unit", "units", "u", "uom", "unit_of_measurement", "Unit")
_TASMOTA = {"temperature": "TempUnit", "dew point": "TempUnit", "pressure": "PressureUnit"}


def unit_after(leaf: Any) -> str:
    """
    >>> unit_after("23.7 °C"), unit_after("1.2kW"), unit_after("3rd")
    ('°C', 'kW', '')
    """
    match = _AFTER.fullmatch(leaf) if isinstance(leaf, str) else None
    return match[1] if match else ""


def unit_beside(steps: list[str | int], parent: dict[str, Any], record: Any, alone: bool) -> tuple[str, str]:
    """The unit in a neighbouring field, and that field's path. A plain `unit` counts only for a number that is `alone`.

    >>> unit_beside(["flow", "v"], {"v": 3.2, "u": "l/s"}, {}, alone=True)
    ('l/s', 'flow.u')
    """
    key = str(steps[-1])
    candidates = [(parent.get(name), [*steps[:-1], name]) for name in (f"{key}_unit", *(_BESIDE if alone else ()))]
    if isinstance(record, dict) and words(key) in _TASMOTA:
        candidates.append((record.get(_TASMOTA[words(key)]), [_TASMOTA[words(key)]]))
    return next(
        ((text, spell(at)) for text, at in candidates if isinstance(text, str) and _is_showable(text)), ("", "")
    )


def _is_showable(unit: str) -> bool:
    return 0 < len(unit) <= 16 and unit.isprintable() and not unit[0].isdigit()
