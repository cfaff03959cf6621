"""Whether zero means that a machine is off."""

from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful

NEAR_ZERO: Final = 0.08
"""A reading is near zero if it is within this share of the usual peak."""

OFTEN: Final = 0.2
"""Zero comes to mean off once this share of the readings is near it, and does so until half as many are."""

MOSTLY: Final = 0.8
"""A machine that is off for more than this share of its readings runs only now and then."""

STANDBY_SPREAD: Final = 3.0
"""A machine is off while it reads at most this many times its usual standby."""


@mypyc_attr(acyclic=True)
class Standby(Stateful):
    """A pump's power is often near zero and never far below it. A chiller at 0 °C goes as far below zero as above.

    >>> standby = Standby()
    >>> for watts in [1.0, 2.0, 450.0, 460.0] * 10:
    ...     standby.update(watts, low=0.0, high=460.0, gain=0.1)
    >>> standby.zero_means_off, standby.is_off(3.0), standby.is_off(30.0)
    (True, True, False)
    """

    layout = Layout("standby", 1, "zero_means_off share _usual _near _one_sided")

    def __init__(self) -> None:
        self.zero_means_off = False
        self.share = 0.0  # Of the readings that were near zero,
        self._usual = 0.0  # and their mean size.
        self._near = 0.0  # The largest size that is near zero.
        self._one_sided = True  # The series keeps to one side of zero.

    def update(self, x: float, low: float, high: float, gain: float) -> None:
        """Take in a healthy reading, with this weight, of a series that usually goes from `low` to `high`."""
        self._near = NEAR_ZERO * max(high, -low)
        self._one_sided = min(high, -low) <= self._near
        is_near = abs(x) <= self._near
        self.share += gain * ((1.0 if is_near else 0.0) - self.share)
        if is_near:
            self._usual += gain / self.share * (abs(x) - self._usual)
        self.zero_means_off = self._one_sided and self.share >= (OFTEN / 2.0 if self.zero_means_off else OFTEN)

    def is_off(self, x: float) -> bool:
        """Exactly zero is off even before the trait is learned, or a solar panel's first night would be a fault."""
        if not self.zero_means_off:
            return x == 0.0 and self._one_sided
        return abs(x) <= min(STANDBY_SPREAD * self._usual, self._near)

    def runs_seldom(self) -> bool:
        """Whether it is switched on now and then, as a dishwasher is."""
        return self.zero_means_off and self.share > MOSTLY

    def starts_and_stops(self) -> bool:
        """Whether it runs for a fair part of its time and is off for the rest, as a pump is."""
        return self.zero_means_off and self.ran_often(0.0)

    def ran_often(self, stop: float) -> bool:
        """Whether it has run for a fair part of its time, apart from a stop that has had this share of the readings."""
        return self.share <= MOSTLY + (1.0 - MOSTLY) * stop
