"""One way of looking at a series, and how surprising what it shows is.

Readings are skewed, correlated and switch between modes, so no one density fits them. The largest value in a long
block is far tamer, and absorbs all three. So a view keeps a `normal` posterior over the maxima of its blocks, and
judges its present value by that posterior's predictive.
"""

import math
import struct
from array import array
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.odds import UNUSUAL, surprise_of, t_at
from priorwatch.core.anomaly.timetable import NO_TROUBLE_YET, Timetable
from priorwatch.core.anomaly.trouble import Ending, Trouble
from priorwatch.core.copyable import Copyable
from priorwatch.core.models.normal import flat_prior
from priorwatch.core.series.resolution import FLOAT_NOISE
from priorwatch.core.state import Stateful

BLOCKS_REMEMBERED: Final = 45.0
"""A block is a day, once a stream has settled."""

PRIOR_DOF: Final = 1.0
"""The predictive has a degree of freedom for each block, and this many more."""

FEWEST_BLOCKS: Final = 0.5
"""However alike its blocks are, they count for this many."""

HOLD: Final = 0.5
LEFT: Final = 0.25
"""A lasting trouble goes on while a view is the first share of the way to its limit, and the second to its top."""

ROUTINE_SHARE: Final = 0.15
"""A routine, or a change that is accepted, is learned as if this share of all blocks had shown it."""

ALIKE: Final = 1.5
"""A routine is learned up to this many times its size of the time before."""

# What a view can tell of a fault. A lasting fault sets off the sudden views too, so the reason comes from the highest.
SUDDEN: Final = 0
TIMELY: Final = 1
LASTING: Final = 2
FLAT: Final = 3

_pack_row: Final = struct.Struct("13d").pack


class ViewKind(Copyable):
    """What a view looks at. All streams share one of each.

    A view whose `side` is −1 watches the low side, as the maxima of minus the quantity. One whose `side` is 0 watches
    a size that has no direction, such as the noise. `hours` is its window, if it looks at hourly means.
    """

    def __init__(self, name: str, side: int, reason: str, rank: int, hours: int = 0) -> None:
        self.name = name
        self.side = side
        self.reason = reason
        self.rank = rank
        self.hours = hours


@mypyc_attr(acyclic=True)
class View:
    """One side of one quantity.

    >>> view = View(ViewKind("reading", 1, "spike", SUDDEN))
    >>> for top in [20.0, 22.0, 21.0] * 10:
    ...     view.see(top)
    ...     view.close_block()
    ...     view.fit(floor=0.1)
    >>> view.see(25.0)
    >>> round(view.centre, 1), round(view.scale, 2), view.dof, round(view.surprise(), 1)
    (21.0, 0.84, 31.0, 4.2)
    """

    def __init__(self, kind: ViewKind) -> None:
        self.kind = kind
        self.toll = 0.0  # What its surprise pays, where it watches one of many channels.
        self.value = -math.inf
        self.top = -math.inf  # The largest value in the open block, or in the trouble.
        self.maxima = flat_prior()
        # The predictive of a block's maximum. Its scale is infinite until the view may object.
        self.centre = 0.0
        self.scale = math.inf
        self.dof = 1.0
        self.limit = math.inf  # The value whose surprise is UNUSUAL.
        self.earlier = NO_TROUBLE_YET  # Of the troubles in which it passed its limit.

    def __getnewargs__(self) -> tuple[ViewKind]:
        return (self.kind,)

    def see(self, value: float) -> None:
        self.value = value
        if value > self.top:
            self.top = value

    def skip(self) -> None:
        """The latest reading says nothing about this quantity."""
        self.value = -math.inf

    def surprise(self) -> float:
        """How far the value is beyond the centre, as a normal deviate, less the toll."""
        if self.value <= self.centre:
            return 0.0
        return max(surprise_of((self.value - self.centre) / self.scale, self.dof) - self.toll, 0.0)

    def excess(self) -> float:
        """How far the value is beyond the centre, where the limit is 1."""
        return (self.value - self.centre) / (self.limit - self.centre) if self.value > self.centre else 0.0

    def far(self) -> float:
        """Where the limit would be if the predictive were normal. A young view's limit is much further out."""
        return self.centre + UNUSUAL * self.scale

    def holds(self) -> bool:
        """Whether it is still too far out for a lasting trouble to be over."""
        if self.kind.rank == SUDDEN or self.value <= self.centre:
            return False
        return self.value > self.limit or (
            self.excess() > HOLD and self.value - self.centre > LEFT * (self.top - self.centre)
        )

    def fit(self, floor: float, guess: float = 0.0, independent: float = math.inf) -> None:
        """Predict from the posterior, whose blocks are worth at most so many `independent` ones.

        Two sds are added to that of the maxima: a `floor`, and a first `guess`, which fades as blocks come.
        """
        maxima = self.maxima
        if maxima.weight > 0.0:
            blocks = max(min(maxima.weight, independent), FEWEST_BLOCKS)
            guess /= maxima.weight
            variance = maxima.variance + floor * floor + guess * guess
            self.predict(maxima.mean, math.sqrt(variance * (1.0 + 1.0 / blocks)), blocks)

    def predict(self, centre: float, scale: float, blocks: float) -> None:
        self.centre, self.scale, self.dof = centre, max(scale, FLOAT_NOISE * abs(centre)), blocks + PRIOR_DOF
        self.limit = centre + self.scale * t_at(UNUSUAL + self.toll, self.dof)

    def close_block(self) -> None:
        if self.top > -math.inf:
            self.maxima.forget(BLOCKS_REMEMBERED)
            self.maxima.update(min(self.top, self.limit))
            self.top = -math.inf

    def widen(self, top: float) -> None:
        """Make room for blocks that reach this top."""
        maxima, weight, dof = self.maxima, self.maxima.weight, self.maxima.dof
        if weight == 0.0 and top > -math.inf:
            maxima.update(top)
        elif top > (maxima.mean if self.scale == math.inf else self.centre + HOLD * UNUSUAL * self.scale):
            maxima.forget(1.0 / ROUTINE_SHARE - 1.0)
            maxima.update(top)
            maxima.weight, maxima.dof = weight + 1.0, dof + 1.0

    def end_trouble(self, ending: Ending, trouble: Trouble, any_time: bool) -> bool:
        """Learn as much of a trouble as its ending allows. Return whether it has become normal.

        One that passed by itself is a routine if it came on time after the last, or at `any_time`.
        """
        top, self.top = self.top, -math.inf
        if ending is not Ending.PASSED:
            if ending is Ending.ACCEPTED:
                self.widen(top)
            return ending is Ending.ACCEPTED
        is_ready, far = self.scale < math.inf, self.far()
        if top <= (far if is_ready else -math.inf):
            self.top = top
            return False
        earlier, is_routine = self.earlier.size, self.earlier.is_kept_by(trouble.start, any_time)
        self.earlier = self.earlier.followed_by(trouble.start, top)
        if is_routine:
            most = self.centre + ALIKE * (earlier - self.centre) if is_ready else earlier
            self.widen(top if any_time else min(top, most))  # The bursts of an appliance are of any size.
        elif is_ready:
            self.top = far  # What happens once must not blind the view.
        return is_routine and is_ready

    def reset(self) -> None:
        """Forget all that it has learned."""
        self.value, self.top, self.earlier = -math.inf, -math.inf, NO_TROUBLE_YET
        self.maxima, self.scale, self.limit = flat_prior(), math.inf, math.inf


def numbers_of(views: list[View]) -> "array[float]":
    """All that these views have learned, in one row. That is much quicker to save than a component for each."""
    rows = []
    for v in views:
        m, e = v.maxima, v.earlier
        own = v.value, v.top, v.centre, v.scale, v.dof, v.limit
        rows.append(_pack_row(*own, m.mean, m.weight, m.variance, m.dof, e.size, e.last, e.before))
    return array("d", b"".join(rows))


def give_numbers(views: list[View], numbers: "array[float]") -> None:
    saved: list[float] = numbers.tolist()
    size = len(saved) // len(views)
    for i, v in enumerate(views):
        row = saved[size * i : size * (i + 1)]
        v.value, v.top, v.centre, v.scale, v.dof, v.limit = row[:6]
        v.maxima.mean, v.maxima.weight, v.maxima.variance, v.maxima.dof = row[6:10]
        v.earlier = NO_TROUBLE_YET if row[11] == -math.inf else Timetable(row[10], row[11], row[12])


@mypyc_attr(acyclic=True)
class ViewSet(Stateful):
    """Some views, which are saved as their `numbers`."""

    def __init__(self, views: list[View]) -> None:
        self.views = views

    @property
    def numbers(self) -> "array[float]":
        return numbers_of(self.views)

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        give_numbers(self.views, numbers)
