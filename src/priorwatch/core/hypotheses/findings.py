"""What each kind of test has found, as plain values. `engine/output` makes the sentences from them."""

from enum import Enum

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.models.base import Of


class LimitFinding:
    """H0 is that the unknown `of` is from `below` to `above`. One of the two may be infinite."""

    def __init__(self, below: float, above: float, of: Of, of_difference: bool) -> None:
        self.below = below
        self.above = above
        self.of = of
        self.of_difference = of_difference  # Whether the unknown is the difference of two channels.
        self.estimate: float | None = None  # Of the unknown, once its posterior is proper.
        self.is_high = True  # Whether `above` is the limit that speaks more for H1.
        # The seconds until that limit is reached and their interval, if the trend speaks more for H1 than the level.
        self.eta: tuple[float, float, float] | None = None
        self.is_set_back = False  # Whether the last reading has leapt away from that limit, which `eta` leaves out.


class StatesFinding:
    """H0's density has this `mean` for each channel. Only that of a single number has an `sd`."""

    def __init__(self, mean: list[float], sd: float | None = None) -> None:
        self.mean = mean
        self.sd = sd
        self.of_difference = False  # Whether that number is the difference of two channels.


class Matching(Enum):
    """How a reading is compared with the states that the user has listed."""

    ONE_OF = "one of"
    NONE_OF = "none of"
    CONTAINS = "contains"
    HAS_BIT = "has bit"


class EqualsFinding:
    """H1 is that the reading matches `states`. `matched` is what was wrong with the last reading that did."""

    def __init__(self, matching: Matching, states: list[str], matched: str) -> None:
        self.matching = matching
        self.states = states
        self.matched = matched


AnyFinding = Finding | LimitFinding | StatesFinding | EqualsFinding
