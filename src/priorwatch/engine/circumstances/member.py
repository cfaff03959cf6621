"""One sensor, as its group knows it."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.series.spread import median_deviation
from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.circumstances.latest import Latest
from priorwatch.engine.circumstances.medians import middle
from priorwatch.engine.clock import Clock, StreamClock
from priorwatch.engine.decode.source import Sample, Source
from priorwatch.engine.inputs.pause import PauseRule
from priorwatch.engine.inputs.pauses import Pauses
from priorwatch.engine.inputs.silence import AUTO

COUNTS_FOR: Final = 2.5
"""A member's value counts for this many of its usual gaps, so one message may be lost."""

DISTANCES: Final = 15
"""A member's offset is the median of so many of its distances from the group, which span about four days."""

RECENT_ROUNDS: Final = 16.0
"""A member's recent distance from the group is a moving average of about so many rounds."""

JUMP: Final = 16.0
"""A jolt of this many times the group's usual one is no noise, and is followed at once."""

SEASONED: Final = 3
"""With fewer distances than this, its offset may be that of a fridge that is still cooling down."""


@mypyc_attr(acyclic=True)
class Member(Stateful):
    """Its `level` is its value less its usual `offset` from the group, so all healthy members have about the same."""

    layout = Layout(
        "member",
        1,
        "latest offset anchor _recent _distances is_present is_fresh votes last_level others beside _pause _clock",
    )

    def __init__(self, source: Source, silent_after: float, pauses: list[PauseRule], now: float) -> None:
        self.latest = Latest(source, silent_after if source.on_change else AUTO, now)
        self.offset = math.nan
        self.anchor = math.nan  # The offset from which its changes are measured.
        self._recent = math.nan  # Its recent distance from the median,
        self._distances: list[float] = []  # and what that was at the last surveys.
        self.is_present = False
        self.is_fresh = False  # Whether it has reported in the present round.
        # As of the end of the last round.
        self.votes = False  # Whether it counted towards the median.
        self.last_level = math.nan
        self.others = math.nan  # The median of the other members.
        self.beside = math.nan  # That median, brought up to the time of its last reading.
        self._pause = Pauses(pauses) if pauses else None
        self._clock = StreamClock() if pauses else None  # A pause is timed as its stream's is.

    def level(self) -> float:
        return self.latest.value - self.offset

    def strayed(self) -> float:
        """How far its level has lately been from the median, on either side."""
        return abs(self._recent - self.offset)

    def jolt(self, median: float) -> float:
        """How far its distance from the median is from what that has lately been."""
        return self.latest.value - median - self._recent

    def place(self, median: float) -> None:
        """Take the offset that puts it at the median."""
        self.offset = self.anchor = self._recent = self.latest.value - median

    def follow(self, median: float, usual_jolt: float) -> None:
        """Bring its recent distance up to date."""
        jolt = self.jolt(median)
        self._recent += jolt if abs(jolt) > JUMP * usual_jolt else jolt / RECENT_ROUNDS

    def usual_gap(self) -> float:
        """0 until it is known."""
        return self.latest.input.silence.pace.usual()

    def keeps_up_with(self, gap: float) -> bool:
        """Whether its value is as recent as that of a member with this usual gap."""
        return self.usual_gap() <= gap or self.latest.input.source.on_change

    def next_expected(self) -> float:
        return self.latest.input.silence.heard + self.usual_gap()

    def lapses(self, clock: Clock, group_gap: float, oldest_stamp: float) -> float:
        """When its value ceases to count, on the listening clock."""
        latest, silence = self.latest, self.latest.input.silence
        silent = latest.silent_at(clock.now, False)
        if latest.input.source.on_change:
            return silent
        if latest.stamp < oldest_stamp:
            return -math.inf
        pace = silence.pace
        gap = pace.beat if pace.is_regular() else max(pace.mean, silence.longest_gap())
        gap = gap if pace.mean > 0.0 else group_gap
        return min(silent, silence.heard + COUNTS_FOR * gap) if gap > 0.0 else silent

    def stand_down(self) -> None:
        """It has no place in the group until the end of the round gives it one."""
        self.votes, self.others, self.beside = False, math.nan, math.nan

    def is_seasoned(self) -> bool:
        return len(self._distances) >= SEASONED

    def note_distance(self) -> None:
        self._distances = [*self._distances[1 - DISTANCES :], self._recent]

    def usual_distance(self) -> float:
        return middle(sorted(self._distances)) if self._distances else self.offset

    def scatter(self) -> float:
        """How much its distance from the group varies."""
        return median_deviation(self._distances) if self._distances else 0.0

    def move_offset(self, offset: float, shared: float, slack: float) -> None:
        """Drag the anchor along, so that its change stays within `slack` of the one that the members have `shared`."""
        self.offset = offset
        self.anchor = min(max(self.anchor, offset - shared - slack), offset - shared + slack)

    def adopt(self, other: "Member | None") -> None:
        """Take the offset that another engine has learned for this sensor, or else be a newcomer."""
        self.offset, self._distances = math.nan, []
        if other is not None:
            self.offset, self.anchor = other.offset, other.anchor
            self._recent, self._distances = other._recent, other._distances
        self.stand_down()

    def is_paused_at(self, sample: Sample, delayed: bool, clock: Clock) -> bool:
        pause, own = self._pause, self._clock
        if pause is None or own is None:
            return False
        now = own.time_of(clock, sample.time if sample.stamped else None, self.latest.input.silence.pace, delayed)
        _catch_up(pause, now, clock)
        pause.take(sample, now, clock.wall())
        _catch_up(pause, now, clock)
        return pause.withholds(sample)

    def signal(self, pauses: dict[int, bool], clock: Clock) -> bool:
        """Some of its pauses, each known by its index, are on or off. Return whether it is paused."""
        pause, own = self._pause, self._clock
        if pause is None or own is None:
            return False
        now = own.now(clock)
        _catch_up(pause, now, clock)
        for index, on in pauses.items():
            pause.signal(index, on, now)
        _catch_up(pause, now, clock)
        return pause.active


def _catch_up(pause: Pauses, now: float, clock: Clock) -> None:
    """A member has no timer to end its pauses."""
    while pause.due() <= now:
        pause.step(clock.wall())
