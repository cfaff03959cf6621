"""From readings, which may lack channels or hold settings, to whole rows."""

import math
from typing import Final

import numpy as np
from mypy_extensions import mypyc_attr

from priorwatch.core.reading import Vector
from priorwatch.core.series.resolution import SMALLEST_STEP, UNMOVED
from priorwatch.core.series.spread import FIRST_READINGS, SD_PER_STEP
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.parts.channel import ChannelTest

NEAR_SETTING: Final = 0.05
"""A setting's value is familiar if it is within this share of their range from one that it has had."""


class Setting(Stateful):
    """A channel that a person or a controller sets. It is exact, and is never at fault.

    >>> speed = Setting()
    >>> [speed.take(x) for x in (30.0, 50.0, 30.5, 40.0, 50.0)]
    [True, True, False, True, False]
    """

    layout = Layout("setting", 1, "value _familiar")

    def __init__(self) -> None:
        self.value = math.nan
        self._familiar: list[float] = []

    def take(self, x: float) -> bool:
        """Take its value. Return whether that is unlike any that it has had."""
        self.value, familiar = x, self._familiar
        near = NEAR_SETTING * (max(familiar) - min(familiar)) if familiar else 0.0
        if any(abs(x - known) <= near for known in familiar):
            return False
        near = NEAR_SETTING * (max([x, *familiar]) - min([x, *familiar]))
        self._familiar = [x]
        for known in familiar:  # As the range grows, fewer values stand for it.
            if all(abs(known - kept) > near / 2.0 for kept in self._familiar):
                self._familiar.append(known)
        return True

    def step(self) -> float:
        """Its resolution, which only matters until it has moved."""
        return max(UNMOVED * abs(self.value), SMALLEST_STEP) if len(self._familiar) == 1 else 0.0


@mypyc_attr(serializable=True)
class Rows(Stateful):
    """What the relations are shown: each channel as its own test has screened it, and what those tests know of it.

    The channels that are not `measured` are settings.
    """

    layout = Layout("rows", 1, "row is_doubtful is_stopped _settings _errors")

    def __init__(self, measured: list[int], tests: list[ChannelTest]) -> None:
        size = len(tests)
        self.measured = measured
        self.has_settings = len(measured) < size
        self._tests = tests
        self._held = [i for i in range(size) if i not in measured]
        self._settings = [Setting() for _ in tests]
        self._errors = [math.nan] * size  # How far each channel was from its prediction when it last reported.
        self.row = [0.0] * size
        # What came with the last reading.
        self.is_outlying = False  # A channel may have sent a glitch.
        self.is_doubtful = False  # That, or a channel is in trouble, or its test cannot yet tell a glitch.
        self.is_stopped = False  # A channel is of a machine that has stopped.
        self.may_step = False  # A setting has changed, or a channel has had a long gap.
        self.has_new_setting = False  # A setting has a value that is not familiar.
        self.has_new_channel = False  # A channel has reported for the first time.

    def take(self, value: Vector, model: VectorModel) -> bool:
        """Make a row of the reading that the tests have just seen. Return False if it is too early for one."""
        row, outlying, doubtful, stopped, late = self.row, False, False, False, False
        for i in self.measured:
            test = self._tests[i]
            channel = test.channel
            row[i] = channel.value
            outlying = outlying or channel.profile.tamed != channel.profile.reading
            doubtful = doubtful or test.trouble.stands() or 0 < test.seen <= FIRST_READINGS
            stopped = stopped or channel.stopped
            late = late or (channel.stride < 1.0 and value[i] is not None)
        self.is_outlying, self.is_doubtful, self.is_stopped = outlying, outlying or doubtful, stopped
        self.may_step, self.has_new_setting, self.has_new_channel = late, False, False
        for i in self._held:
            x, setting = value[i], self._settings[i]
            if x is not None and x != setting.value:
                self.may_step = True
                self.has_new_setting = setting.take(x) or self.has_new_setting
            row[i] = setting.value
        return self._complete(value, model.predicted()) if model.takes_partial() else True

    def _complete(self, value: Vector, prediction: Array | None) -> bool:
        """A missing channel is taken to be as far from the model's prediction as when it last reported."""
        if prediction is None:
            return None not in value
        predicted: list[float] = prediction.tolist()
        for i, error in enumerate(self._errors):
            if value[i] is None:
                self.row[i] = predicted[i] + (0.0 if math.isnan(error) else error)
            else:
                self.has_new_channel = self.has_new_channel or math.isnan(error)
                self._errors[i] = self.row[i] - predicted[i]
        return True

    def adopt(self, row: list[float], errors: list[float]) -> None:
        """Go on from the last row of an earlier release, if it had one."""
        self.row, self._errors = row or self.row, errors
        for i in self._held if row else []:
            self._settings[i].take(row[i])

    def is_wild(self) -> bool:
        """Whether the row may have a sentinel in it."""
        return any(test.reads_wild() for test in self._tests)

    def rounding(self) -> Array:
        """For each channel, the variance of the error that its resolution makes."""
        steps = [test.channel.step() for test in self._tests]
        for i in self._held:
            steps[i] = self._settings[i].step()
        return np.square(SD_PER_STEP * np.nan_to_num(steps))
