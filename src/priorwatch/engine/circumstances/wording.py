"""How a group's stream speaks of itself."""

from typing import Final

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.hypotheses.findings import AnyFinding
from priorwatch.engine.circumstances.medians import middle

TOO_FEW: Final = "fewer than three of its members are reporting"

_TEMPERATURES: Final = ("°C", "°F", "C", "F", "K", "℃", "℉", "degC", "degF", "Cel")


def moved_members(levels: list[float], finding: AnyFinding) -> int:
    """How many members have gone at least half as far as their median has. Downwards, the count is negative."""
    if not isinstance(finding, Finding):
        return 0
    usual, median = (finding.low + finding.high) / 2.0, middle(sorted(levels))
    side = finding.side or (1 if median > finding.high else -1 if median < finding.low else 0)  # A fast move is noisy.
    half_way = max(side * (median - usual), 0.0) / 2.0
    return side * len([level for level in levels if side * (level - usual) > half_way])


def group_subject(label: str, name: str, unit: str, members: int, moved: int) -> str:
    """The subject of a sentence that goes on with "reads".

    >>> group_subject("fridge/north", "north", "°C", 12, 12)
    'fridge/north moves as one: all 12 in north are warm, and their median'
    >>> group_subject("flow", "flow", "l/s", 5, -4), group_subject("flow", "flow", "l/s", 5, 0)
    ('flow moves as one: 4 of the 5 in flow are low, and their median', 'flow (the median of 5)')
    """
    if 2 * abs(moved) <= members:
        return f"{label} (the median of {members:,})"
    high, low = ("warm", "cold") if unit in _TEMPERATURES else ("high", "low")
    which = f"all {members:,}" if abs(moved) == members else f"{abs(moved):,} of the {members:,}"
    return f"{label} moves as one: {which} in {name} are {high if moved > 0 else low}, and their median"
