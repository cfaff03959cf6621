"""A group of peers: its median, and what each member is compared with.

Members report one after another, so time is cut into rounds in which each reports about once. The end of a round
sorts the members and gives the group's own stream a reading. Within a round, a reading costs one step in a heap.
"""

import heapq
import math
from collections.abc import Callable
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import HOUR
from priorwatch.engine.circumstances.latest import SAME_TIME
from priorwatch.engine.circumstances.medians import RunningMedian, middle, middle_of_others
from priorwatch.engine.circumstances.member import COUNTS_FOR, DISTANCES, Member
from priorwatch.engine.clock import Clock, Timer
from priorwatch.engine.decode.source import Sample
from priorwatch.engine.inputs.pace import BURST

FEWEST: Final = 3
"""With fewer live members there is no group."""

FOUNDING: Final = 10
"""For so many rounds, while the members are still turning up, the group's level is their plain median."""

STRAGGLING: Final = 0.25
"""Once most members have reported, a round waits for the rest until they are late by this share of the usual gap."""

LONGEST_ROUND: Final = 1.5
"""In usual gaps."""

OUTPACED: Final = 4.0
"""A member whose gap is this many times the group's has no say, as its old value would hold the median and jerk it."""

REACH_FADES: Final = 0.98
"""In each round, so that the group's largest move is remembered for about 50 of them."""

SURVEY_EVERY: Final = 7 * HOUR
"""How often the members' distances from the median are noted. It does not divide a day, so all hours are seen."""

YOUNG_SURVEYS: Final = 8.0
"""A young group is surveyed sooner: each time that it has aged by one part in so many."""

ANCHOR_SLACK: Final = 2.0
LEVELS_DIFFER: Final = 8.0
"""By chance, an offset wanders by up to the first number of scatters, and two levels differ by up to the second."""


class Round:
    """The group's value, the members' levels, and the senders' time or NaN. With no levels, there is no group."""

    def __init__(self, value: float, levels: list[float], stamp: float) -> None:
        self.value = value
        self.levels = levels
        self.stamp = stamp

    def sample(self, group: str, now: float) -> Sample:
        """As a reading of the group's own stream."""
        sample = Sample(self, group, [self.value], "")
        sample.stamped = not math.isnan(self.stamp)
        sample.time = self.stamp if sample.stamped else now
        return sample


class Group(Stateful):
    """`tell` is given its name and each round that ends. Its times are on the listening clock."""

    layout = Layout(
        "group",
        1,
        "_median _reach _gap _stamp _stamp_gap _voters _decimals _rounds _age _surveyed _expected "
        "_scatter _jolt _opened _due _heard _moves",
    )

    def __init__(self, name: str, clock: Clock, tell: Callable[[str, Round], None]) -> None:
        self.name = name
        self.members: dict[str, Member] = {}
        self._present: list[Member] = []  # Those that were live at the end of the last round, or have reported since.
        self._clock = clock
        self._tell = tell
        self._timer = Timer(self._end_round)
        # As of the end of the last round.
        self._median = math.nan  # NaN while there is no group.
        self._reach = 0.0  # The furthest that the median has lately moved in one round.
        self._gap = 0.0  # The usual gap of its rounds, or 0 if it is not known yet.
        self._stamp = math.nan  # The senders' own time,
        self._stamp_gap = math.inf  # and how far that was from the one before.
        self._voters = 0
        self._decimals = 0
        self._rounds = 0
        self._age = 0.0  # The time that its rounds have covered,
        self._surveyed = 0.0  # and its age at the last survey.
        self._expected = math.inf  # When all the voters should have reported again.
        self._scatter = 0.0  # How much a typical member's recent distance from the median varies between surveys,
        self._jolt = 0.0  # and how far from that its distance usually is in one round.
        # The present round.
        self._opened = math.inf
        self._due = math.inf
        self._heard = 0  # How many of the voters have reported, or of all members while there is no group,
        self._moves: list[float] = []  # and how far each voter has moved.
        self._move = RunningMedian()

    def restored(self) -> None:
        for move in self._moves:
            self._move.add(move)
        self._clock.set(self._timer, self._due)

    def add(self, name: str, member: Member) -> None:
        self.members[name] = member
        if member.is_present:
            self._present.append(member)

    def remove(self, name: str) -> None:
        member = self.members.pop(name)
        if member.is_present:
            self._present.remove(member)
        self.excuse(member)

    def stop(self) -> None:
        self._timer.cancel()

    def before_reading(self, member: Member) -> None:
        """A member that reports again ends the round, if most of the others have been heard."""
        if member.is_fresh and self._is_quorate():
            self._end_round()

    def hear(self, member: Member) -> None:
        """Take the member's new value, and work out what that is to be compared with."""
        now, move, ahead = self._clock.now, member.level() - member.last_level, member.latest.stamp - self._stamp
        if ahead < -self._tolerance():  # It is of a time that the group has left behind.
            self.excuse(member)
            return
        member.beside = math.nan if ahead > self._tolerance() else self._others_now(member, move)
        if not member.is_present:
            member.is_present = True
            self._present.append(member)
        if not member.is_fresh:
            member.is_fresh, self._opened = True, min(self._opened, now)
            if member.votes:
                self._moves.append(move)
                self._move.add(move)
            if member.votes or not self._voters:
                self._heard += 1
        if self._heard == self._voters > 0:
            self._end_round()
        elif self._gap > 0.0:
            late = max(self._expected + STRAGGLING * self._gap, now + BURST) if self._is_quorate() else math.inf
            self._set_due(min(self._opened + LONGEST_ROUND * self._gap, late))

    def excuse(self, member: Member) -> None:
        """The member has no value for now, so the round does not wait for it."""
        is_awaited = member.votes and not member.is_fresh
        member.latest.withdraw()
        member.stand_down()
        if is_awaited:
            if self._voters - 1 == self._heard or self._voters == FEWEST:
                self._end_round()
            else:
                self._voters -= 1

    def _tolerance(self) -> float:
        """How far a timestamp may be from the group's, for the two to be compared."""
        return max(COUNTS_FOR * max(self._gap, self._stamp_gap), SAME_TIME)

    def _is_quorate(self) -> bool:
        return self._heard >= FEWEST and 2 * self._heard > self._voters

    def _others_now(self, member: Member, move: float) -> float:
        """The median that a member is compared with as it reports, or NaN.

        After a power cut, none of the first to come back can be told from the rest, so each stands for the group.
        """
        if member.votes:
            return member.others + self._common_move(move)
        if not self._voters and not member.is_present:
            return member.level()
        return self._median + self._heard_move()

    def _heard_move(self) -> float:
        return self._move.median if 2 * self._move.count > self._voters else 0.0

    def _common_move(self, own: float) -> float:
        """How far the group has moved since the last round, though only some of its members have been heard.

        It is taken to have moved as this member has, as far as that is credible: no further than the members that
        have reported did, or than the group lately has. What is really the member's own shows in the next round.
        """
        heard = self._move.median if self._move.count else 0.0
        return min(max(own, min(heard, -self._reach)), max(heard, self._reach))

    def _set_due(self, due: float) -> None:
        self._due = due
        self._clock.set(self._timer, due)

    def _end_round(self) -> None:
        clock, was_group = self._clock, self._voters > 0
        live, lapses = self._live()
        voters = self._elect(live)
        fresh = [member for member in voters if member.is_fresh]
        ended = None
        if len(voters) < FEWEST:
            self._disband()
            ended = Round(math.nan, [], math.nan) if was_group else None
        else:
            before = self._median
            self._rank(live, voters)
            if fresh:
                self._note_round(fresh, before)
                ended = Round(self._reading(voters), [member.level() for member in voters], self._stamp)
                if self._age - self._surveyed >= min(self._age / YOUNG_SURVEYS, SURVEY_EVERY):
                    self._survey(live, self._together(voters))
                for member in live:
                    member.follow(self._median, self._jolt)
        # Look again when too few would be left for a group, or when the last of those few would lapse.
        due = heapq.nlargest(FEWEST, lapses)[-1] if self._voters else max(lapses, default=math.inf)
        self._set_due(max(due, clock.now + BURST))
        self._present = live
        self._open_round()
        if ended is not None:
            self._tell(self.name, ended)

    def _live(self) -> tuple[list[Member], list[float]]:
        """The members whose values still count, and when each of these will lapse."""
        live, lapses, clock = [], [], self._clock
        oldest = self._stamp - self._tolerance()
        for member in self._present:
            lapse = member.lapses(clock, self._gap, oldest)
            member.is_present = lapse > clock.now
            if member.is_present:
                live.append(member)
                lapses.append(lapse)
            else:
                member.is_fresh = False
            member.stand_down()
        return live, lapses

    def _elect(self, live: list[Member]) -> list[Member]:
        """Those that are to make the median. Within the group's gap, most of them report, and at least three do."""
        seasoned = [member for member in live if member.is_seasoned()]
        eligible = seasoned if len(seasoned) >= FEWEST and self._rounds >= FOUNDING else live
        gaps = sorted([gap for gap in [member.usual_gap() for member in eligible] if gap > 0.0])
        if len(gaps) < FEWEST:
            return eligible
        self._gap = gaps[max(len(gaps) // 2, FEWEST - 1)]
        if gaps[-1] <= OUTPACED * self._gap:
            return eligible
        return [member for member in eligible if member.keeps_up_with(OUTPACED * self._gap)]

    def _open_round(self) -> None:
        for member in self._present:
            member.is_fresh, member.last_level = False, member.level()
        self._opened, self._heard, self._moves, self._move = math.inf, 0, [], RunningMedian()

    def _disband(self) -> None:
        self._median, self._voters, self._stamp, self._stamp_gap = math.nan, 0, math.nan, math.inf
        self._set_due(math.inf)

    def _rank(self, live: list[Member], voters: list[Member]) -> None:
        """Find the median, and each member's median of the others."""
        self._place_newcomers(live, voters)
        together = self._together(voters)
        levels = sorted([member.level() for member in together])
        self._median, self._voters = middle(levels), len(voters)
        self._expected = max([member.next_expected() for member in voters])
        for member in live:
            member.others = member.beside = self._median
        for member in voters:
            member.votes = True
        apart = LEVELS_DIFFER * math.hypot(self._scatter, self._jolt)
        for member in together:
            member.others = member.beside = middle_of_others(levels, member.level(), apart)

    def _together(self, voters: list[Member]) -> list[Member]:
        """The voters that have not strayed far further than most of them have, or usually do. They are a majority.

        The rest would hold the median at the edge of the others' noise. That error is small, but it lasts, so that
        each of the others would seem to have a small fault.
        """
        strayed = [member.strayed() for member in voters]
        if max(strayed) <= LEVELS_DIFFER * self._scatter:
            return voters
        furthest = LEVELS_DIFFER * max(self._scatter, middle(sorted(strayed)))
        return [member for member in voters if member.strayed() <= furthest]

    def _place_newcomers(self, live: list[Member], voters: list[Member]) -> None:
        """Give each the offset that puts it at the median, which therefore stays where it is."""
        is_founding = self._rounds < FOUNDING
        newcomers = [member for member in live if is_founding or math.isnan(member.offset)]
        if newcomers:
            placed = [] if is_founding else [member.level() for member in voters if not math.isnan(member.offset)]
            median = middle(sorted(placed or [member.latest.value for member in voters]))
            for member in newcomers:
                member.place(median)

    def _note_round(self, fresh: list[Member], median_before: float) -> None:
        moved = abs(self._median - median_before)
        self._reach = max(REACH_FADES * self._reach, 0.0 if math.isnan(moved) else moved)
        stamps = [member.latest.stamp for member in fresh if not math.isnan(member.latest.stamp)]
        stamp = middle(sorted(stamps)) if 2 * len(stamps) > len(fresh) else math.nan
        self._stamp_gap = math.inf if math.isnan(stamp - self._stamp) else max(stamp - self._stamp, 0.0)
        self._stamp = stamp
        self._rounds += 1
        if self._stamp_gap < math.inf:
            self._age += self._stamp_gap  # So that a backlog ages it as the same readings would have on time.
        elif not math.isnan(moved):
            self._age += max(self._gap, BURST)

    def _reading(self, voters: list[Member]) -> float:
        """The median as the group's reading: within what the members read, and with one decimal more than they have."""
        values = [member.latest.value for member in voters]
        low, high = min(values), max(values)
        for value in (low, high):
            while round(value, self._decimals) != value:
                self._decimals += 1
        return min(max(round(self._median, self._decimals + 1), low), high)

    def _survey(self, live: list[Member], voters: list[Member]) -> None:
        """Bring the offsets up to date. What most of them have in common is the group's own move, and is left out.

        Changes are measured from anchors, since medians of each survey's changes would add up to a random walk.
        An anchor follows a large change, or two members that changed months apart would seem to have moved together.
        """
        self._surveyed = self._age
        for member in live:
            member.note_distance()
        jolt = middle(sorted([abs(member.jolt(self._median)) for member in voters]))
        self._jolt += (jolt - self._jolt) / DISTANCES
        before = middle(sorted([member.offset - member.anchor for member in voters]))
        common = middle(sorted([member.usual_distance() - member.anchor for member in voters])) - before
        self._scatter = middle(sorted([member.scatter() for member in voters]))
        for member in live:
            member.move_offset(member.usual_distance() - common, before, ANCHOR_SLACK * self._scatter)

    def adopt(self, other: "Group") -> None:
        """Go on from the offsets of another engine's group, so that the two agree on its level."""
        self._rounds, self._age, self._surveyed = other._rounds, other._age, other._surveyed
        self._reach, self._gap, self._scatter, self._jolt = other._reach, other._gap, other._scatter, other._jolt
        for name, member in self.members.items():
            member.adopt(other.members.get(name))
        self._disband()
        self._open_round()
