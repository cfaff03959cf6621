"""Simulated days of readings, and what a story asks of the alarm that they raised."""

import math

import numpy as np

from tests.rig.stories import DAY, MINUTE


class Timeline:
    """Whether the alarm was `on` at each of these times."""

    def __init__(self, times, on):
        self.times, self.on = times, np.array(on)

    def during(self, start, end):
        return between(self.times, start, end)

    def raises(self, start=0, end=math.inf):
        return int(((np.diff(self.on, prepend=False) & self.on) & self.during(start, end)).sum())

    def stands(self, start, end=math.inf):
        return self.on[self.during(start, end)].all()

    def is_quiet(self, start, end=math.inf):
        return not self.on[self.during(start, end)].any()


def days(count, every=10 * MINUTE):
    return np.arange(0, count * DAY, every)


def between(t, start, end):
    return (t >= start) & (t < end)


def freezer(rng, t):
    return -20 + 2 * (t / (47 * MINUTE) % 1) + rng.normal(0, 0.1, len(t))
