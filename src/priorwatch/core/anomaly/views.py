"""How far a quantity goes when all is well, learned from its extremes in blocks of readings.

Readings are skewed, correlated and switch between modes, so no one density fits them. The largest value in
a long block is far tamer, and absorbs all three.
"""

import math
from array import array
from enum import Enum, auto
from typing import Final

from priorwatch.core.anomaly.words import amount
from priorwatch.core.copyable import Copyable

MEMORY: Final = 50.0
"""The number of blocks, which are days on a settled stream, over which what was learned fades."""

BRIEF_MEMORY: Final = 12.0
"""The same for the record of single readings. A surprise is remembered for twice as long."""

MILD: Final = 1.5
ALIKE: Final = 1.5
"""A surprise is learned up to MILD margins beyond the record, or ALIKE times the size of a recent one."""

WILD: Final = 20.0
"""What is this many times further out than all else may be a sentinel, such as 65535."""

DOUBT: Final = 3.4
"""A margin that rests on n blocks is 1 + DOUBT/n times as wide."""

HOLD: Final = 0.7
"""A view that has passed its bound in this alarm objects until it is back within this share of its margin."""

SUDDEN: Final = 0
LASTING: Final = 1
FLAT: Final = 2
"""The ranks of reasons. An alarm takes a reason of a higher rank as soon as there is one."""


class Ending(Enum):
    """How an alarm ended, which decides how much of it is learned."""

    REPAIRED = auto()  # It lasted longer than any routine does, and none of it is.
    PASSED = auto()  # It ended by itself, and only a mild part of it is.
    RECURRED = auto()  # It ended by itself as a routine would, and is learned as far as the last one went.
    ACCEPTED = auto()


class ViewKind(Copyable):
    """What a view looks at, and how it is put in words. All streams share one of each.

    The margin is `scatter` times the mean deviation of the blocks' maxima, plus `share` of a size that the view's
    owner gives. A view with a `sign` of −1 watches the low side, as the maxima of minus the quantity.
    """

    def __init__(
        self, reason: str, rank: int, sign: float, scatter: float, share: float, expects: str = "", hours: int = 0
    ) -> None:
        self.reason = reason
        self.rank = rank
        self.sign = sign
        self.scatter = scatter
        self.share = share
        self.expects = expects
        self.hours = hours
        self.memory = BRIEF_MEMORY if rank == SUDDEN and not expects else MEMORY

    def mirrored(self, reason: str, expects: str = "") -> "ViewKind":
        """The same kind, for the other side."""
        return ViewKind(reason, self.rank, -self.sign, self.scatter, self.share, expects, self.hours)


class AnomalyView(Copyable):
    """One side of one quantity. Its score is 0 at the record and 1 at the bound, a margin beyond the record.

    >>> view = AnomalyView(ViewKind("level up", LASTING, 1.0, scatter=1.0, share=0.1, expects="at most {}"))
    >>> for top in [20.0, 22.0, 21.0, 65535.0]:
    ...     _ = view.see(top, alarmed=False)
    ...     view.close_block(trusted=top < 100)
    ...     view.fit(size=10.0)
    >>> view.see(25.0, alarmed=False) < 0, view.see(50.0, alarmed=False) > 1
    (True, True)
    """

    def __init__(self, kind: ViewKind) -> None:
        self.kind = kind
        self.value = 0.0
        self.top = -math.inf  # The largest value in the open block, or in the alarm.
        self.mean = 0.0  # Of the blocks' maxima.
        self.scatter = 0.0  # Their mean distance from it.
        self.record = 0.0  # The largest of them, which fades towards the mean.
        self.surprise = 0.0  # How far beyond the mean the last one went that was not believed.
        self.margin = math.inf  # It is infinite until the view may object.
        self.blocks = 0.0
        self.memory = kind.memory

    def see(self, value: float, alarmed: bool) -> float:
        """Take the quantity's latest value, and return its score."""
        self.value = value
        if value > self.top:
            self.top = value
        return self.held_score() if alarmed else (value - self.record) / self.margin

    def skip(self) -> None:
        """The latest reading says nothing about this quantity."""
        self.value = self.record

    def score(self) -> float:
        return (self.value - self.record) / self.margin

    def held_score(self) -> float:
        """The score during an alarm."""
        return self.score() / HOLD if self.kind.rank == LASTING and self.top > self.bound() else self.score()

    def bound(self) -> float:
        return self.record + self.margin

    def expected(self, unit: str) -> str:
        return self.kind.expects.format(amount(self.kind.sign * self.record, self.margin, unit))

    def digest(self, trusted: bool) -> None:
        """Raise the record to the top. What happens once must not blind the view, and what recurs must be learned."""
        if self.top > self.bound():
            size = self.top - self.mean
            if not trusted:
                self.top = min(self.top, max(self.record + MILD * self.margin, self.mean + ALIKE * self.surprise))
            self.scatter += (self.top - self.bound()) / min(self.blocks + 1.0, MEMORY)
            self.surprise = size
        self.record = max(self.record, self.top)

    def end_alarm(self, ending: Ending) -> None:
        if ending is Ending.REPAIRED:  # The world has moved on meanwhile, so what was learned is in more doubt.
            self.top, self.blocks = -math.inf, min(self.blocks, DOUBT)
            return
        if ending is Ending.PASSED:
            self.surprise = 0.0
        self.digest(ending is Ending.ACCEPTED and self.is_credible())

    def is_credible(self) -> bool:
        """Whether accepting the alarm vouches for its top. It does not if that was far beyond where it is now."""
        return self.top - self.record <= WILD * max(self.value - self.record, self.margin)

    def close_block(self, trusted: bool) -> None:
        if self.top == -math.inf:
            return
        if self.blocks == 0.0:
            self.mean = self.record = self.top
        self.digest(trusted)
        self.blocks += 1.0
        offset, self.top = self.top - self.mean, -math.inf
        self.scatter += (abs(offset) - self.scatter) / min(max(self.blocks - 1.0, 1.0), MEMORY)
        self.mean += offset / min(self.blocks, MEMORY)
        self.record -= (self.record - self.mean) / self.memory
        self.surprise -= self.surprise / (2.0 * BRIEF_MEMORY)

    def fit(self, size: float, stretch: float = 1.0, least: float = 0.0) -> None:
        """Set the margin. `size` is what the kind's share is taken of. One below zero must not use the margin up."""
        if self.blocks > 0.0:
            margin = self.kind.scatter * self.scatter + self.kind.share * max(size, 0.0)
            self.margin = max(margin * stretch * (1.0 + DOUBT / self.blocks), least)


def most_telling(views: list[AnomalyView]) -> AnomalyView:
    """The view that best says what is wrong. A lasting fault sets off the sudden views too, so rank comes first."""
    return max(views, key=lambda view: (view.kind.rank if view.held_score() > 1.0 else -1, view.held_score()))


def packed(views: list[AnomalyView]) -> "array[float]":
    """The views' numbers in a row, which is much quicker to save and load than a component for each."""
    numbers = array("d")
    for v in views:
        numbers.extend([v.value, v.top, v.mean, v.scatter, v.record, v.surprise, v.margin, v.blocks, v.memory])
    return numbers


def unpack(views: list[AnomalyView], numbers: "array[float]") -> None:
    saved = numbers.tolist()
    size = len(saved) // len(views)
    for i, v in enumerate(views):
        row = saved[size * i : size * (i + 1)]
        v.value, v.top, v.mean, v.scatter, v.record, v.surprise, v.margin, v.blocks, v.memory = row
