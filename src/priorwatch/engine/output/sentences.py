"""Words for people, above all the `message` of an alarm. Each sentence stays true for as long as its state lasts."""

from datetime import datetime, tzinfo
from typing import Any

from priorwatch.core.reading import show


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "stream"), counted(2000, "reading")
    ('1 stream', '2,000 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def values(numbers: list[float | None], unit: str) -> str:
    """
    >>> values([21.5], "°C"), values([21.5, None], "°C"), values([], "°C")
    ('21.5 °C', '[21.5, –] °C', '')
    """
    if not numbers:
        return ""
    shown = ["–" if number is None else show(number) for number in numbers[:8]] + ["…"] * (len(numbers) > 8)
    return f"{shown[0] if len(shown) == 1 else '[' + ', '.join(shown) + ']'} {unit}".rstrip()


def as_sent(value: Any, unit: str) -> str:
    """
    >>> as_sent(True, ""), as_sent("open", ""), as_sent(359.0, "°")
    ('true', 'open', '359 °')
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    return value if isinstance(value, str) else show(float(value), unit)


def moment(time: float, zone: tzinfo) -> str:
    """
    >>> from datetime import UTC
    >>> moment(1749031500, UTC)
    '10:05 on 4 Jun'
    """
    local = datetime.fromtimestamp(time, zone)
    return f"{local:%H:%M} on {local.day} {local:%b}"


def chance(p: float) -> str:
    """
    >>> chance(0.052), chance(0.0004)
    ('5%', '0.04%')
    """
    return f"{100 * p:.0f}%" if p >= 0.01 else f"{100 * p:.1g}%"
