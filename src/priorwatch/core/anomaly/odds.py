"""From how surprising a view is, to the odds of H1."""

import math
from typing import Final

from priorwatch.core.copyable import Copyable
from priorwatch.core.special import logit

PRIOR_H1: Final = 0.05

UNUSUAL: Final = 3.6
"""At this surprise the odds are even, under the default prior."""

FAULT_SHIFT: Final = 2.1
"""Under H0 a surprise is about a unit normal deviate. A fault that shows moves its mean by this much."""

HIDDEN: Final = 0.07
"""This share of faults does not show, so no reading can make H1 less likely than that times the prior."""

_LOG_SHOWN_WHEN_UNUSUAL: Final = math.log((1.0 - PRIOR_H1) / PRIOR_H1 - HIDDEN)


def surprise_of(t: float, dof: float) -> float:
    """The normal deviate at which the density has fallen as far from its peak as Student's has at t.

    >>> round(surprise_of(4.0, dof=1e9), 2), round(surprise_of(4.0, dof=3.0), 2)
    (4.0, 2.72)
    """
    return math.sqrt((dof + 1.0) * math.log(1.0 + t * t / dof))


def t_at(surprise: float, dof: float) -> float:
    """The inverse of `surprise_of`."""
    return math.sqrt(dof * math.expm1(surprise * surprise / (dof + 1.0)))


def log_bayes_factor(surprise: float) -> float:
    """The evidence for H1 in the surprise of the view that is furthest out.

    The likelihood ratio of N(FAULT_SHIFT, 1) to N(0, 1) is proportional to exp(FAULT_SHIFT·surprise). Its constant also
    pays for having picked the furthest of many views, and is set by UNUSUAL. Beyond that it grows only as a power,
    since healthy sensors too do strange things now and then, and these may be of any size.

    >>> [round(log_bayes_factor(surprise), 2) for surprise in (0.0, UNUSUAL, 6.0)]
    [-2.53, 2.94, 5.51]
    """
    beyond = surprise - UNUSUAL
    shown = FAULT_SHIFT * (math.log(1.0 + beyond) if beyond > 0.0 else beyond) + _LOG_SHOWN_WHEN_UNUSUAL
    return math.log(HIDDEN + math.exp(shown))


def toll_among(channels: int) -> float:
    """Each of so many channels has that part of the Bayes factor, which is the same as this much less surprise."""
    return math.log(channels) / FAULT_SHIFT


def log_odds(surprise: float, prior_h1: float) -> float:
    return logit(prior_h1) + log_bayes_factor(surprise)


class Evidence(Copyable):
    """All that `p_h1` follows from: the view that is furthest out, its value, its predictive and the prior.

    The predictive is Student's t with `dof` degrees of freedom, about `centre`, with this `scale`. `side` is +1 if
    the view watches for values above the centre, and −1 if it watches below. In a vector, `toll` is taken off the
    surprise, to pay for the number of channels.
    """

    def __init__(
        self, view: str, side: int, value: float, centre: float, scale: float, dof: float, prior_h1: float
    ) -> None:
        self.view = view
        self.side = side
        self.value = value
        self.centre = centre
        self.scale = scale
        self.dof = dof
        self.prior_h1 = prior_h1
        self.toll = 0.0

    def __repr__(self) -> str:
        predictive = f"centre={self.centre}, scale={self.scale}, dof={self.dof}, toll={self.toll}"
        return f"Evidence({self.view!r}, side={self.side}, value={self.value}, {predictive}, prior_h1={self.prior_h1})"
