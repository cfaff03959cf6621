"""A field's content as a number, as no reading, or as a cause for rejection."""

import math
import re
from typing import Any, Final

from priorwatch.core.reading import LARGEST, TRUTHS
from priorwatch.engine.decode.paths import leaves, spell
from priorwatch.engine.decode.units import power_between
from priorwatch.engine.messages import Rejected

NO_READING: Final = re.compile(
    r"|-{1,3}|[-+]?(nan(\(\w*\))?|inf|infinity)|null|nil|none|undefined|unknown|unavailable|#?n/?a"
    r"|online|offline|connected|disconnected|available|lost|ready|init|sleeping|alert",
    re.IGNORECASE,
)
BLANKS: Final = " \t\r\n\0\xa0\u202f"

_NUMBER: Final = re.compile(r"[-+]?(?:[0-9]++[.,]?[0-9]*+|[.,][0-9]++)(?:[eE][-+]?[0-9]++)?")
_THOUSANDS: Final = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_INFLUX: Final = re.compile(r"(?:[^ \\\n]|\\.)++ (?:[^ =\\\n]|\\.)++=[-\d\"tfTF]")


def to_number(value: Any, unit: str = "", steps: list[str | int] | None = None) -> float | None:
    """The number in a field, or None if it says that there is none. `steps` led to it, and are for messages.

    >>> to_number(" 23,75 °C", unit="°C"), to_number("unavailable")
    (23.75, None)
    """
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, bool):
        raise Rejected("a boolean, not a number")
    if isinstance(value, int):
        return float(value)
    if isinstance(value, str):
        return _from_text(value.strip(BLANKS), unit)
    if value is None or value == []:
        return None
    fields = ", ".join(list(numeric_fields(value, steps))[:20]) or "none"
    what = "an object" if isinstance(value, dict) else "an array"
    raise Rejected(f"{what}, not a number: set `value` to the path of a number (numeric fields here: {fields})")


def within_range(x: float) -> float:
    if not abs(x) <= LARGEST:
        raise Rejected(f"{x:g} is beyond ±{LARGEST:g}")
    return x


def _from_text(text: str, unit: str) -> float | None:
    number = text.removesuffix(unit).rstrip(BLANKS).replace("−", "-")
    start = _NUMBER.match(number)
    if start:
        power = 0 if start.end() == len(number) else power_between(text[start.end() :].lstrip(BLANKS), unit)
        if power is not None:
            if _THOUSANDS.fullmatch(start.group()):
                raise Rejected(f"the comma in {excerpt(text)} may mark decimals or thousands")
            plain = float(start.group().replace(",", "."))
            return float(format(plain * 10.0**power, ".15g")) if power else plain
    if NO_READING.fullmatch(text) or NO_READING.fullmatch(number):
        return None
    if _INFLUX.match(text):
        raise Rejected("this is Influx line protocol: set `format: influx`")
    if text.lower() in TRUTHS:
        raise Rejected(f"{excerpt(text)} is a boolean, not a number")
    if start and number[start.end()] not in ".,'’:-/" and not number[-1].isdigit():
        remedy = f"it is not the monitor's unit, {unit}" if unit else "if it is the unit, set `unit`"
        raise Rejected(f"text after the number in {excerpt(text)}: {remedy}")
    raise Rejected(f"{excerpt(text)} is not a number")


def excerpt(text: str) -> str:
    """The start of a sender's text, safe to log."""
    return repr(text[:40]) + ("…" if len(text) > 40 else "")


def printable(text: str) -> str:
    """A sender's text, made safe for a comment or a terminal."""
    return "".join([character if character.isprintable() else "\ufffd" for character in text])


def numeric_fields(document: Any, within: list[str | int] | None = None) -> dict[str, float]:
    """The numbers in a document by their paths, shallowest first, from a bounded search.

    >>> numeric_fields({"a": {"PM2.5": "7.4"}, "on": True, "b": [1]})
    {'a."PM2.5"': 7.4, 'b[0]': 1.0}
    """
    found: dict[str, float] = {}
    for steps, leaf in leaves(document, 200):
        try:
            number = to_number(leaf)
        except Rejected:
            continue
        if number is not None:
            found[spell((within or []) + steps)[:200]] = number
    return found
