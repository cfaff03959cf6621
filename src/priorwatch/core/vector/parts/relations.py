"""H1: the channels of a vector do not go together as they did."""

import math
from typing import Final

import numpy as np

from priorwatch.core.anomaly.base import SHARED_FIELDS, AnomalyTest
from priorwatch.core.anomaly.blocks import FEWEST_READINGS, Blocks
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.relocation import APART
from priorwatch.core.anomaly.timetable import Timetable
from priorwatch.core.anomaly.trouble import Ending
from priorwatch.core.anomaly.view import ALIKE, BLOCKS_REMEMBERED, View
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import Array
from priorwatch.core.vector.parts.distances import Distances
from priorwatch.core.vector.parts.moments import AVERAGE, GAINS, READING, STEP, WINDOW, Moments
from priorwatch.core.vector.parts.plateau import Plateau
from priorwatch.core.vector.parts.rows import Rows
from priorwatch.core.vector.parts.yardstick import Yardstick

RIPE_PER_CHANNEL: Final = 4
"""The views learn once the yardstick rests on this many readings for each channel, and on half a block more."""

LESSON: Final = 2 * FEWEST_READINGS
"""A setting that is new is learned for so many readings before the relations are judged again."""

BLOCKS_AFTER_MOVE: Final = 5.0
"""After a move the moments count for this many of the shortest blocks, so that the new mean is soon refined."""

STALE: Final = 1.125
"""The yardstick is fitted with each block, and whenever the moments rest on this many times as many readings."""


class RelationTest(AnomalyTest[Vector]):
    """Judges whole rows by their distances. A trouble that becomes normal is learned in its own direction only."""

    layout = Layout(
        "relation test",
        1,
        SHARED_FIELDS + " rows distances moments yardstick blocks _episode _plateau _sound _lesson _wild _wild_for"
        " _former _earlier",
    )

    def __init__(
        self,
        rows: Rows,
        prior_h1: float,
        learn: int,
        accept_readings: float | None,
        accept_seconds: float | None,
        direction: str,
    ) -> None:
        super().__init__(prior_h1, learn, accept_readings, accept_seconds, direction)
        self.rows = rows
        self._size = size = len(rows.row)
        self.distances = Distances(size)
        self.moments = Moments(size)
        self.yardstick = Yardstick(size)
        self.blocks = Blocks()
        self._episode = Moments(size)  # Of the present trouble.
        self._plateau = Plateau()
        self._sound = 0  # How many of the window's latest rows are fit to learn from.
        self._lesson = 0  # What is left of one.
        self._wild = False  # A channel may have sent a sentinel in this trouble.
        self._wild_for = 0  # For so many more rows, the window may hold a sentinel.
        self._former: list[float] = []  # The mean before the last move.
        self._earlier = Timetable()  # Of the troubles that passed.

    # Judging.

    def look(self, model: Model[Vector], reading: Reading[Vector], gap: float) -> bool:
        rows, distances, troubled = self.rows, self.distances, self.trouble.stands()
        if rows.has_new_channel:  # What has been learned says nothing of that one.
            self.moments, self.yardstick, self.blocks = Moments(self._size), Yardstick(self._size), Blocks()
            self.distances, self._sound = Distances(self._size), 0
            distances = self.distances
        if rows.has_new_setting and not troubled:
            self._lesson = LESSON
            distances.settle()
        distances.add(rows.row)
        self._sound = 0 if rows.is_doubtful else min(self._sound + 1, distances.filled)
        if self.yardstick.weight > 0.0 and self._lesson == 0:
            lengths = self.yardstick.distances(distances.sample, drawn_in=not rows.has_settings)
            # A step may be the one back to normal, or may follow a setting or a gap.
            distances.see(lengths, troubled or rows.may_step, rows.is_outlying, rows.is_stopped)
        return True

    def views(self) -> list[View]:
        return self.distances.views

    def side_of(self, view: View) -> int:
        """That of the channel that is most to blame. Of twins that have parted, either may have gone the bad way."""
        if self.yardstick.weight == 0.0:
            return 0
        sample, row = self._shown_by(view)
        sides = self.yardstick.sides(sample, row, self.blamed(view))
        return self.direction if self.direction in sides else sides[0]

    def size(self) -> float:
        return max(self.distances.shift.excess(), self.distances.scatter.excess())

    def is_mild(self) -> bool:
        """It is, if the readings would each be ordinary by themselves."""
        return self.distances.scatter.value < self.distances.spike.limit

    def is_wild(self) -> bool:
        return self._wild

    def _is_outlived(self) -> bool:
        return self._plateau.has_outlived(self, self.blocks.age)

    def overdue(self) -> bool:
        return super().overdue() or self._is_outlived()

    # Learning.

    def learn_reading(self, gap: float) -> None:
        moments = self.moments
        if self._sound < WINDOW:
            return
        moments.add(self.distances.sample)
        self._lesson = max(self._lesson - 1, 0)
        readings = self.blocks.add(gap)
        if readings:
            moments.catch_up()
            moments.forget(readings * BLOCKS_REMEMBERED)
            if self.yardstick.weight < RIPE_PER_CHANNEL * self._size + FEWEST_READINGS / 2:
                self.distances.forget_block()
            for view in self.views():
                view.close_block()
        if readings or self._lesson == 1 or moments.weight > STALE * self.yardstick.weight:
            self._fit()

    def _fit(self) -> None:
        self.moments.catch_up()
        if self.moments.weight > 0.0:
            self.yardstick.fit(self.moments, self.rows.rounding())
            self.distances.fit()

    def note_trouble(self) -> None:
        """A sentinel is never learned. The rest may be, or a trouble that had one could never be accepted."""
        is_wild = self.rows.is_wild()
        self._wild, self._wild_for = self._wild or is_wild, WINDOW if is_wild else max(self._wild_for - 1, 0)
        self._plateau.note(self)
        if self._wild_for == 0:
            self._episode.add(self.distances.sample)

    def end_trouble(self, ending: Ending) -> None:
        episode = self._episode
        episode.catch_up()
        belief = self._belief(ending) if episode.weight > 0.0 else 0.0
        if belief > 0.0:
            self.moments.catch_up()
            self.moments.widen(episode, belief)
            self._fit()
        self._episode, self._wild, self._wild_for = Moments(self._size), False, 0
        self.distances.settle()

    def _belief(self, ending: Ending) -> float:
        """How much of the trouble is learned. A routine is, up to ALIKE times its extent of the time before."""
        if ending is not Ending.PASSED:
            return 1.0 if ending is Ending.ACCEPTED else 0.0
        extent, start = self.yardstick.extent(self._episode), self.trouble.start
        earlier, is_routine = self._earlier.size, self._earlier.is_kept_by(start)
        self._earlier = self._earlier.followed_by(start, extent)
        return min(ALIKE * earlier / extent, 1.0) ** 2 if is_routine and extent > 0.0 else 0.0

    # Moving.

    def return_if_home(self) -> bool:
        if not self._former:
            return False
        here, former, yardstick = self.distances.sample[READING], np.array(self._former), self.yardstick
        reach = min(self.distances.spike.limit, yardstick.mahalanobis(former - yardstick.mean) / 2.0)
        if yardstick.mahalanobis(here - former) >= reach:
            return False
        self._former, self.moments.mean = self.moments.mean.tolist(), former
        self._fit()
        return True

    def move_if_displaced(self) -> None:
        if self._is_outlived() or self.yardstick.weight == 0.0:
            return
        rows = self.distances.window()[-min(int(self.trouble.readings) + 1, WINDOW) :]
        yardstick, moments = self.yardstick, self.moments
        middle = np.median(rows, axis=0)
        scatter = float(np.median([yardstick.mahalanobis(row - middle) for row in rows]))
        if yardstick.mahalanobis(middle - yardstick.mean) > APART * max(scatter, math.sqrt(self._size)):
            moments.catch_up()
            self._former = moments.mean.tolist()
            moments.move(middle, len(rows))
            moments.forget(BLOCKS_AFTER_MOVE * (FEWEST_READINGS + self._size))
            self._episode = Moments(self._size)
            self._fit()

    # Explaining.

    def _shown_by(self, view: View) -> tuple[Array, int]:
        """A sample, and the row of it that a view goes by. For the average distance, that is its worst reading."""
        distances, yardstick = self.distances, self.yardstick
        if view is distances.scatter:
            rows = distances.window()
            return GAINS * rows[yardstick.furthest(rows)], READING
        return distances.sample, STEP if view is distances.jump else AVERAGE if view is distances.shift else READING

    def culprit(self) -> View:
        view, views = super().culprit(), self.distances
        return views.spike if view is views.jump and views.spike.value > views.spike.limit else view

    def blamed(self, view: View) -> list[int]:
        """The channels that best explain what a view shows, worst first."""
        suspects = self.rows.measured or list(range(self._size))
        if self.yardstick.weight == 0.0:
            return suspects[:1]
        sample, row = self._shown_by(view)
        return self.yardstick.culprits(sample, row, suspects)

    def finding_of(self, view: View) -> Finding:
        blamed, sample = self.blamed(view), self.distances.sample
        finding = Finding(view.kind, self.side_of(view), view.value, view.centre, 0.0)
        if self.yardstick.weight > 0.0:
            doubted = blamed[:-1] if 1 < len(blamed) == self._size else blamed  # Or nothing would be left to go by.
            errors = self.yardstick.errors(sample, STEP if view is self.distances.jump else READING, doubted)
            finding.implied = [float(sample[READING, i]) - errors[k] for k, i in enumerate(doubted)]
        return finding

    def mahalanobis(self) -> float:
        """Of the last row, from the mean of the healthy ones."""
        return self.yardstick.mahalanobis(self.distances.sample[READING] - self.yardstick.mean)
