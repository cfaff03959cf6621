"""What every model offers."""

import math
from collections.abc import Sequence
from typing import Any, Final, Generic

from mypy_extensions import mypyc_attr

from priorwatch.core.copyable import Copyable
from priorwatch.core.distributions import Distribution
from priorwatch.core.reading import X
from priorwatch.core.state import Stateful

Of = str | int | Sequence[float]
"""Which unknown is meant: "mean" or "sd"; for a vector, an index or one weight per component."""

# What a model makes of a reading that differs from its estimate.
NOISE: Final = "noise"
FLICKER: Final = "flicker"
"""The stream often makes such steps but no smaller ones, so this may be its last digit or a real change."""
JUMP: Final = "jump"
"""It is a glitch or a change, and only what follows can tell which."""


@mypyc_attr(acyclic=True)
class Posterior(Copyable):
    """What a model believes now, in plain numbers and lists. What is undefined is None.

    `interval` is the 95% credible interval `[low, high]`, or a list of them for a vector.
    """

    def __init__(self, kind: str, n: int, params: dict[str, Any], estimate: Any, interval: Any) -> None:
        self.kind = kind
        self.n = n
        self.params = params
        self.estimate = estimate
        self.interval = interval

    def __repr__(self) -> str:
        return f"Posterior({self.kind}, n={self.n}, estimate={self.estimate}, interval={self.interval})"


@mypyc_attr(serializable=True)
class Model(Stateful, Generic[X]):
    """A running posterior. Scalar models type their `x` as Any, since mypyc cannot narrow it to a float."""

    def published_unknown(self) -> Of:
        """What the posterior's `estimate` is of. For a vector of unknowns, it is the index of the first."""
        return "mean"

    def is_of_difference(self) -> bool:
        """Whether the unknown is the first channel's mean minus the second's."""
        return False

    def update(self, x: X) -> None:
        """Take in one reading."""
        raise NotImplementedError

    def posterior(self) -> Posterior:
        raise NotImplementedError

    def estimate(self) -> Any:
        """That of the posterior. A model may have a quicker way to it."""
        return self.posterior().estimate

    def marginal(self, of: Of) -> Distribution | None:
        """The posterior of one unknown, or None while it is improper."""
        raise NotImplementedError

    def observed(self, x: X, of: Of) -> float | None:
        """What this one reading says the unknown is, if one reading can say."""
        return None

    def follows_changes(self) -> bool:
        """Whether the unknown is the present level, and not the mean of all readings so far."""
        return False

    def explanation(self) -> str:
        """NOISE, FLICKER or JUMP, for the last reading."""
        return NOISE

    def believe(self) -> None:
        """The last reading has not been taken back, so it is the level."""

    def resting_at(self) -> float:
        """The value that the last few readings all had, if the model takes that for the mean itself; else NaN."""
        return math.nan

    def takes_partial(self) -> bool:
        """Whether a vector with channels missing is a reading, or has to wait for the rest."""
        return False
