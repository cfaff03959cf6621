"""What an anomaly test has found, in words. Each text follows the name of the stream."""

import math

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.scalar import PEERS
from priorwatch.core.anomaly.view import FLAT, SUDDEN
from priorwatch.core.reading import listed, show
from priorwatch.engine.output.words import amount, duration, span


def anomaly(finding: Finding, value: str, unit: str) -> str:
    """`value` is the reading as it is shown."""
    if finding.of_difference:
        return f"has a difference that {_of_one_series(finding, show(finding.reading, unit, 4), unit)}"
    if finding.channels:
        return _of_vector(finding, value, unit)
    return _of_one_series(finding, value, unit)


def _of_vector(finding: Finding, value: str, unit: str) -> str:
    """What a channel's own test has found is told of the worst channel. Only that test has a `reading`."""
    names = finding.channels
    if not math.isnan(finding.reading):
        others = f". Also unusual: {listed(names[1:])}" if names[1:] else ""
        return f"{names[0]} {_of_one_series(finding, show(finding.reading, unit), unit)}{others}"
    said = f"reads {value} ({finding.kind.reason} in {listed(names)})"
    implied = [f"{names[i]} near {show(x, unit, 4)}" for i, x in enumerate(finding.implied)]
    return f"{said}; expected {listed(implied)}" if implied else said


def _of_one_series(finding: Finding, value: str, unit: str) -> str:
    kind = finding.kind
    if kind.rank == FLAT:
        level = f"{'at' if finding.is_steady else 'near'} {value}"
        return (
            f"has stayed {level} for {duration(finding.observed)}; it usually changes within {duration(finding.usual)}"
        )
    if finding.given or finding.beside_peers:
        return _beside_signals(finding, value, unit)
    observed, usual = amount(finding.observed, finding.width, unit), amount(finding.usual, finding.width, unit)
    said, band = f"reads {value}", span(finding.low, finding.high, unit)
    if kind.name == "reading":
        return f"{said} ({kind.reason}); expected {band}"
    if kind.name == "step":
        return f"{said}, a jump of {observed} ({kind.reason}); expected steps of up to {usual}"
    if kind.name == "noise":
        return f"{said}, and moves by about {observed} between readings ({kind.reason}); expected up to {usual}"
    if kind.name == "average":
        most = "most" if finding.side > 0 else "least"
        return f"{said}, and has lately averaged {observed} ({kind.reason}); expected an average of at {most} {usual}"
    if kind.name == "drift":
        return f"{said}, and its daily level has drifted to {observed} ({kind.reason}); it was long about {usual}"
    if kind.name == "level":
        return f"{said}, and {_stayed_beyond(finding, observed, usual)}"
    return f"{said}, and {_off_its_level(finding, unit)} ({kind.reason}); at this hour it is usually {band}"


def _stayed_beyond(finding: Finding, observed: str, usual: str) -> str:
    side, way = ("above", "down") if finding.side > 0 else ("below", "up")
    lasted = f"for {duration(finding.seconds)} ({finding.kind.reason})"
    return f"has stayed at or {side} {observed} {lasted}; in that time it usually comes {way} to {usual}"


def _off_its_level(finding: Finding, unit: str) -> str:
    by = amount(abs(finding.error), min(finding.width, abs(finding.error)), unit)
    lasted = f"for {duration(finding.seconds)}" if finding.seconds else "lately"
    return f"has on average been {by} too {'high' if finding.side > 0 else 'low'} {lasted}"


def circumstances(finding: Finding) -> str:
    """What a reading was judged by, as in "at this load and beside its peers". It is empty if there was nothing."""
    parts = [f"at this {listed(finding.given)}"] * bool(finding.given) + ["beside its peers"] * finding.beside_peers
    return " and ".join(parts)


def _beside_signals(finding: Finding, value: str, unit: str) -> str:
    """A reading that is itself within the band needs the rest of the story."""
    usually = f"{circumstances(finding)} it is usually {span(finding.low, finding.high, unit)}"
    if finding.kind.name == "noise":
        return f"reads {value}, and is noisier than it was; {usually}"
    if not finding.low <= finding.reading <= finding.high:
        return f"reads {value}; {usually}"
    if finding.kind.rank == SUDDEN:
        return f"has jumped to {value}; {usually}"
    return f"reads {value}, and {_off_its_level(finding, unit)}; {usually}"


def judged_without(signals: list[str]) -> str:
    """A sentence to follow another, or "".

    >>> judged_without(["load", "outdoor"])
    ' It is judged without load and outdoor, which are not known.'
    """
    if not signals:
        return ""
    names = ["its peers" if name == PEERS else name for name in signals]
    verb = "are" if len(signals) > 1 or PEERS in signals else "is"
    return f" It is judged without {listed(names)}, which {verb} not known."
