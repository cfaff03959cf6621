"""Words for people, above all the `message` of an alarm."""

from priorwatch.core.reading import show
from priorwatch.engine.decode.times import show_duration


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


def alarm(label: str, value: str, finding: str, reason: str, expected: str) -> str:
    return f"{label} reads {value}{', with ' if finding else ''}{finding} ({reason}); expected {expected}."


def silent(label: str, value: str, waited: float, part: str) -> str:
    where = f" on {part}" if part else ""
    last = f"its last value was {value}" if value else "it has never given a reading"
    return f"{label} has been silent{where} for {show_duration(waited)}; {last}."


def accepted(label: str, value: str) -> str:
    return f"{label} reads {value}, which is now accepted as normal."


def learning(label: str, value: str) -> str:
    return f"{label} reads {value} and is still learning." if value else f"{label} has no reading yet."


def ok(label: str, value: str, recovered: bool) -> str:
    return f"{label} reads {value}, {'back to normal' if recovered else 'as expected'}."
