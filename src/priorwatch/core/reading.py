"""One observation of a sensor, and how numbers and names are shown to people."""

import math
from collections.abc import Sequence
from typing import Any, Final, Generic, TypeVar

Vector = Sequence[float | None]
"""One number per channel, or None for a channel that is missing from this reading."""

X = TypeVar("X")
"""What a stream reads: a float or a Vector."""

LARGEST: Final = 1e50
"""Readings beyond this are refused, so that their squares and ratios stay finite."""

LARGEST_SINGLE: Final = 3e38
"""What a float of single precision can hold."""

SMALLEST_VARIANCE: Final = 1e-100

TRUTHS: Final = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
"""The words in which devices say yes or no, in lower case."""


class Reading(Generic[X]):
    """A value and its time in seconds; `time + utc_offset` is the local time, for the daily cycle.

    `signals` are what the value is compared with, such as the load or the peers' median. An unknown one is None.
    """

    def __init__(self, value: X, time: float, utc_offset: float = 0.0, signals: Vector = ()) -> None:
        self.value = value
        self.time = time
        self.utc_offset = utc_offset
        self.signals = signals


def show(value: float, unit: str = "", digits: int = 6) -> str:
    """A number as it reads in a sentence.

    >>> show(-17.96000001, "°C"), show(101325.04), show(2500000.0)
    ('-17.96 °C', '101325', '2500000')
    """
    text = f"{value:.0f}" if 10.0**digits <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"  # −0 + 0 is 0
    return f"{text} {unit}" if unit else text


def listed(items: list[str]) -> str:
    """
    >>> listed(["flow"]), listed(["flow", "power", "heat"])
    ('flow', 'flow, power and heat')
    """
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def or_nan(number: float | None) -> float:
    return math.nan if number is None else number


def checked(value: Any) -> Any:
    """A number or a vector as plain floats."""
    if isinstance(value, float) or not hasattr(value, "__len__"):
        return _number(float(value))
    return [None if part is None else _number(float(part)) for part in value]


def _number(x: float) -> float:
    if not abs(x) <= LARGEST:
        raise ValueError(f"a reading must be a number within ±{LARGEST:g}, not {x}")
    return x
