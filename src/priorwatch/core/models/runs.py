"""Runs: one posterior for each reading at which the last change may have come."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.models.normal import Belief
from priorwatch.core.state import Layout, Stateful

FARTHEST_MERGED: Final = 25.0
"""Two runs are not averaged if the square of the distance between their means is this many variances."""


@mypyc_attr(acyclic=True)
class Run(Stateful):
    """The `probability` that the last change came at some reading, and the `belief` from the readings since."""

    layout = Layout("run", 1, "probability belief")

    def __init__(self, probability: float, belief: Belief) -> None:
        self.probability = probability
        self.belief = belief

    def __getnewargs__(self) -> tuple[float, Belief]:
        return self.probability, self.belief

    def cost_of_merging(self, other: "Run") -> float:
        """Roughly the divergence that merging adds: small if either is unlikely, or if they agree."""
        a, b = self.belief, other.belief
        own, others = a.variance / a.weight, b.variance / b.weight
        means = ((a.mean - b.mean) * (a.mean - b.mean) + abs(own - others)) / (own + others + 1e-300)
        variances = a.variance / b.variance + b.variance / a.variance - 2.0
        return min(self.probability, other.probability) * min(means + variances, 4.0)

    def absorb(self, other: "Run") -> None:
        """Take over a less likely run, matching the first two moments of the mean if they roughly agree."""
        a, b = self.belief, other.belief
        self.probability += other.probability
        share = other.probability / self.probability
        apart = (b.mean - a.mean) * (b.mean - a.mean) / a.variance
        if apart < FARTHEST_MERGED and a.weight < math.inf and b.variance < 4.0 * a.variance:
            a.mean += share * (b.mean - a.mean)
            a.weight = 1.0 / ((1.0 - share) / a.weight + share / b.weight + share * (1.0 - share) * apart)


def merge_two(runs: list[Run]) -> None:
    """Make room: merge the two neighbours in age for which that costs least."""
    at, least = 0, math.inf
    for i in range(len(runs) - 1):
        cost = runs[i].cost_of_merging(runs[i + 1])
        if cost < least:
            at, least = i, cost
    younger = runs.pop(at + 1)
    if younger.probability > runs[at].probability:
        runs[at], younger = younger, runs[at]
    runs[at].absorb(younger)


def likeliest(runs: list[Run]) -> Belief:
    best = runs[0]
    for run in runs:
        if run.probability > best.probability:
            best = run
    return best.belief
