"""The groups of one monitor, and which sensor belongs to which."""

import math
from typing import Any

from priorwatch.core.state import Reader, Writer
from priorwatch.core.times import DAY
from priorwatch.engine.circumstances.group import Group, Round
from priorwatch.engine.circumstances.member import Member
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.decoder import BAD
from priorwatch.engine.decode.source import ABSENT, EMPTY, UNWANTED, Sample
from priorwatch.engine.messages import Arrival
from priorwatch.engine.routing.branches import Branches
from priorwatch.engine.routing.topics import is_name
from priorwatch.engine.rule import Rule


class GroupListener:
    """What groups need of their monitor."""

    def take_round(self, group: str, ended: Round, arrival: Arrival) -> None:
        raise NotImplementedError

    def drop_group(self, group: str) -> None:
        """The last of its members is gone."""
        raise NotImplementedError

    def pauses_of(self, name: str) -> dict[int, bool]:
        raise NotImplementedError


class Peers:
    """A group is the sensors whose names share their first `levels` levels, and have more than those."""

    def __init__(self, rule: Rule, levels: int, clock: Clock, listener: GroupListener) -> None:
        self.groups: dict[str, Group] = {}
        self.formed: set[str] = set()  # The groups that have ever had enough members, and so have a stream.
        self._rule = rule
        self._levels = levels
        self._clock = clock
        self._listener = listener
        self._group_of: dict[str, Group] = {}  # By the member's name.
        self._branches: Branches | None = None  # Made when it is first needed.
        self._arrival: Arrival | None = None  # Of the reading that is being heard.
        self._swept = -math.inf

    def could_name_a_group(self, name: str) -> bool:
        return (name.count("/") + 1 if name else 0) == self._levels

    def group_of(self, name: str) -> str | None:
        """The name of the group to which a stream of this name would belong."""
        levels = name.split("/") if name else []
        return "/".join(levels[: self._levels]) if len(levels) > self._levels else None

    def hear(self, sample: Sample, arrival: Arrival, message: int) -> None:
        group, skip, source = self._group_of.get(sample.stream), sample.skip, self._rule.sources[0]
        if skip or (arrival.retain and not (sample.stamped or source.keeps_value)):
            if group is not None and (skip == BAD or (source.on_change and skip not in (ABSENT, EMPTY, UNWANTED, ""))):
                group.excuse(group.members[sample.stream])
            return
        group = group or self._enrol(sample.stream)
        if group is None:
            return
        member = group.members[sample.stream]
        is_paused = member.is_paused_at(sample, arrival.delayed, self._clock)
        value = member.latest.admit(sample, arrival, message, self._clock)
        self._arrival = arrival
        if is_paused:
            group.excuse(member)
        elif value is not None:
            group.before_reading(member)
            member.latest.hold(value, sample)
            group.hear(member)
        self._arrival = None

    def beside(self, name: str) -> float | None:
        """The median with which the last reading of this stream is to be compared, if it has a group."""
        group = self._group_of.get(name)
        median = math.nan if group is None else group.members[name].beside
        return None if math.isnan(median) else median

    def _tell(self, group: str, ended: Round) -> None:
        self.formed.add(group)
        by, wall = self._arrival, self._clock.wall()
        self._listener.take_round(group, ended, Arrival(by.time, by.qos, False, by.delayed) if by else Arrival(wall, 1))

    def _enrol(self, name: str) -> Group | None:
        """Return the new member's group, unless it can have none."""
        now = self._clock.now
        if now - self._swept >= DAY:
            self._swept = now
            for other, group in list(self._group_of.items()):
                if group.members[other].latest.is_gone(now, False):
                    self.forget(other)
        if self.group_of(name) is None or len(self._group_of) >= self._rule.max_streams or not is_name(name):
            return None
        member = self._new_member(name)
        member.signal(self._listener.pauses_of(name), self._clock)
        return self._add(name, member)

    def _new_member(self, name: str) -> Member:
        rule = self._rule
        return Member(rule.sources[0], rule.for_stream(name).silent_after, rule.pauses, self._clock.now)

    def _group(self, name: str) -> Group:
        if name not in self.groups:
            self.groups[name] = Group(name, self._clock, self._tell)
        return self.groups[name]

    def _add(self, name: str, member: Member) -> Group:
        group = self._group_of[name] = self._group(self.group_of(name) or "")
        group.add(name, member)
        if self._branches is not None:
            self._branches.add(name)
        return group

    def forget(self, name: str) -> None:
        group = self._group_of.pop(name, None)
        if group is None:
            return
        group.remove(name)
        if self._branches is not None:
            self._branches.remove(name)
        if not group.members:
            self.groups.pop(group.name).stop()
            self.formed.discard(group.name)
            self._listener.drop_group(group.name)

    def forget_all(self) -> None:
        for group in self.groups.values():
            group.stop()
        self.groups, self._group_of, self.formed, self._branches = {}, {}, set(), None

    def _beneath(self, branch: str) -> list[str]:
        if self._branches is None:
            self._branches = Branches(self._group_of)
        return sorted(self._branches.beneath(branch))

    def withdraw(self, branch: str) -> None:
        """The values of the members of this name, or beneath it, no longer stand."""
        for name in self._beneath(branch):
            group = self._group_of[name]
            group.excuse(group.members[name])

    def signal(self, index: int, branch: str) -> None:
        """The topic or the hours of one pause have spoken of the members of this name, or beneath it."""
        for name in self._beneath(branch):
            group = self._group_of[name]
            if group.members[name].signal({index: self._listener.pauses_of(name)[index]}, self._clock):
                group.excuse(group.members[name])

    def adopt(self, other: Group) -> None:
        """Take over the offsets that another engine has learned for one group."""
        for name in other.members:
            if name not in self._group_of:
                self._enrol(name)
        self._group(other.name).adopt(other)
        self.formed.add(other.name)

    def saved(self, writer: Writer) -> list[Any]:
        groups = {name: writer.dump(group) for name, group in self.groups.items()}
        members = {name: writer.dump(group.members[name]) for name, group in self._group_of.items()}
        return [groups, members, sorted(self.formed), self._swept, self._rule.fingerprints.signal]

    def restore(self, saved: list[Any], reader: Reader) -> None:
        groups, members, formed, self._swept, signal = saved
        self.formed = set(formed)
        for name, blob in groups.items():
            reader.load(self._group(name), blob)
        for name, blob in members.items():
            member = self._new_member(name)
            reader.load(member, blob)
            if signal != self._rule.fingerprints.signal:  # The pause has been edited.
                member.signal(self._listener.pauses_of(name), self._clock)
            self._add(name, member)
