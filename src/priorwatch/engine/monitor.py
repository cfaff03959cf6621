"""One rule at work: a document's records become readings of its streams."""

import math
from typing import Any, Final

from priorwatch.core.state import Saved, restore
from priorwatch.engine.circumstances.comparer import Comparer
from priorwatch.engine.circumstances.group import Round
from priorwatch.engine.circumstances.peers import GroupListener
from priorwatch.engine.circumstances.wording import TOO_FEW
from priorwatch.engine.commands import Accept, Acknowledge, Command, Forget, Mute
from priorwatch.engine.context import Context
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.source import ABSENT, EMPTY, UNWANTED, Sample
from priorwatch.engine.inputs.input import RETAINED
from priorwatch.engine.inputs.intake import REJECTED
from priorwatch.engine.inputs.positions import MERGED, SHIFTED
from priorwatch.engine.inputs.silence import SHORTEST
from priorwatch.engine.judge import is_group
from priorwatch.engine.lifecycle import ALARM, TROUBLE
from priorwatch.engine.messages import Arrival, Rejected
from priorwatch.engine.routing.branches import Branches
from priorwatch.engine.routing.topics import check_name, is_name
from priorwatch.engine.rule import PASSING, Rule
from priorwatch.engine.sampler import Sampler
from priorwatch.engine.stats import MonitorStats
from priorwatch.engine.switchboard import Switchboard
from priorwatch.engine.watched import WatchedStream

MOST_COVARIANCES: Final = 500_000
"""A posterior holds a number for each pair of channels. One message gives only as many posteriors as fit in this."""


class Monitor(GroupListener):
    def __init__(self, rule: Rule, context: Context) -> None:
        self.rule = rule
        self.stats = MonitorStats(rule, context)
        self.streams: dict[str, WatchedStream] = {}
        self.sampler = Sampler(rule, context.zone, self.stats, self.streams)
        self.switchboard = Switchboard(rule, context.clock, self._pass_on)
        self._passing: dict[str, float] = {}  # The streams that may be passing by, and when each was last heard.
        self._reserved: set[str] = set()
        self._forgot_star = False  # Whether it had a stream named `*`, to which a command may yet be sent again.
        self._branches: Branches | None = None  # Made when it is first needed.
        self._context = context
        self._forget = self.forget  # One bound method serves all the streams.
        self._messages = 0
        self.comparer = Comparer(rule, context.clock, self, self._complain) if rule.compared_with else None
        self.peers = self.comparer.peers if self.comparer else None

    def start(self) -> None:
        """Count afresh, and make the streams that are expected."""
        self.stats.stop()
        self.stats = MonitorStats(self.rule, self._context)
        self.sampler = Sampler(self.rule, self._context.zone, self.stats, self.streams)
        self.stats.start()
        self.switchboard.keep_hours()
        self._passing = {name: self._passing[name] for name in sorted(self._passing, key=self._passing.__getitem__)}
        for name in sorted(self.rule.expected):
            if name not in self.streams and name not in self._reserved:
                self._add(name)

    def read(self, index: int, name: str, document: Any, arrival: Arrival) -> bool:
        """Take a document from one input, whose topic gives this name. Return whether it touched a stream."""
        self._messages += 1
        found = self.sampler.read(index, name, document, arrival)
        samples = [sample for sample in found if sample is not None]
        if len(samples) > 1:
            samples.sort(key=_time_of)
            channels = len(self.rule.held)
            for sample in samples[: -max(1, MOST_COVARIANCES // (channels * channels))]:
                sample.brief = True
        if len(found) > 1 and self._merges_sensors(index, name, found):
            self._refuse_merged(index, name, samples, arrival)
            return True
        self._give_all(index, name, samples, arrival)
        return bool(samples)

    def _merges_sensors(self, index: int, name: str, found: list[Sample | None]) -> bool:
        source = self.rule.sources[index]
        stream = None if source.ids or source.by_position else self.streams.get(name)
        return stream is not None and stream.inputs[index].merges_sensors(found)

    def _refuse_merged(self, index: int, name: str, samples: list[Sample], arrival: Arrival) -> None:
        if self.comparer is not None:  # What it hears must not depend on a stream's state.
            for moment in self.comparer.moments(samples):
                self.comparer.compare(name, moment, arrival, self._messages)
        self.stats.reject(arrival.origin(), MERGED)
        self._give(index, Sample(None, name, [], REJECTED, MERGED), arrival)

    def reject(self, index: int, name: str, cause: str, arrival: Arrival) -> bool:
        """Take a whole message that cannot be read. Return whether it touched a stream."""
        self.stats.reject(arrival.origin(), cause)
        source = self.rule.sources[index]
        if (source.ids or source.by_position) and name not in self.streams:
            return False  # Nothing says whose it is.
        self._give_all(index, name, [Sample(None, name, [], REJECTED, cause)], arrival)
        return True

    def _complain(self, topic: str | None, cause: str) -> None:
        self.stats.reject(topic, cause)

    def _give_all(self, index: int, name: str, samples: list[Sample], arrival: Arrival) -> None:
        comparer = self.comparer
        if comparer is None:
            for sample in samples:
                self._give(index, sample, arrival)
            return
        for moment in comparer.moments(samples):
            comparer.compare(name, moment, arrival, self._messages)
            for sample in moment:
                if self.peers is not None and sample.stream in self.peers.formed:
                    if not sample.skip:
                        self.stats.reject(arrival.origin(), f"its stream's name, {sample.stream!r}, is that of a group")
                elif sample.skip not in (ABSENT, EMPTY):
                    self._give(index, sample, arrival)

    def take_round(self, group: str, ended: Round, arrival: Arrival) -> None:
        stream = self.streams.get(group)
        if group in self._reserved or (stream is None and not ended.levels):
            return
        if stream is None or not stream.rule.is_group:
            if stream is not None:
                self._take_out(group).remove()
            stream = self._new_stream(group, is_group=True)
            self._enter(stream)
        if ended.levels:
            stream.take(0, ended.sample(group, arrival.time), arrival, 0)
        else:
            stream.doubt(TOO_FEW)

    def drop_group(self, group: str) -> None:
        stream = self.streams.get(group)
        if stream is not None and stream.rule.is_group and stream.status.state != ALARM:
            self.forget(group)

    def _give(self, index: int, sample: Sample, arrival: Arrival) -> None:
        try:
            skip = self._take(index, sample, arrival)
        except Rejected as cause:
            if sample.skip != REJECTED:
                self.stats.reject(arrival.origin(), str(cause))
            return
        if not skip:
            self.stats.count_reading()
        elif sample.skip != REJECTED:
            self.stats.skip(skip)

    def _take(self, index: int, sample: Sample, arrival: Arrival) -> str:
        """Give a sample to its stream. Return why it was skipped, or ""."""
        name = sample.stream
        stream = self.streams.get(name)
        if arrival.retain and (sample.skip or not self._is_news(stream, index, sample)):
            return RETAINED
        if stream is None:
            if sample.skip == UNWANTED or name in self._reserved:
                return sample.skip
            stream = self._add(name)
        if sample.among and not sample.skip and stream.inputs[index].has_shifted(sample.among):
            sample.skip, sample.cause = REJECTED, SHIFTED
            self.stats.reject(arrival.origin(), SHIFTED)
        if stream.intake.heard < PASSING:
            self._passing.pop(name, None)
            if stream.intake.heard + 1 < PASSING:
                self._passing[name] = self._context.clock.now
        return stream.take(index, sample, arrival, self._messages)

    def _is_news(self, stream: WatchedStream | None, index: int, sample: Sample) -> bool:
        if stream is None:
            return sample.stamped or self.rule.sources[index].keeps_value
        return stream.inputs[index].is_news(sample, in_doubt=bool(stream.last.doubt))

    def _new_stream(self, name: str, is_group: bool = False) -> WatchedStream:
        rule = self.rule.for_stream(name)
        return WatchedStream(rule.group if is_group and rule.group else rule, name, self._context, self._forget)

    def is_full(self) -> bool:
        """Groups take no room from sensors."""
        groups = 0 if self.peers is None else len(self.peers.formed)
        return len(self.streams) + len(self._reserved) - groups >= self.rule.max_streams

    def _add(self, name: str) -> WatchedStream:
        check_name(name)
        if self.is_full() and name not in self.rule.expected and not self._make_room():
            self._context.note_refusal(self.rule.name)
            raise Rejected(f"a new stream, but the monitor has its max_streams of {self.rule.max_streams}")
        stream = self._new_stream(name)
        self._enter(stream)
        stream.signal(self.pauses_of(name))
        return stream

    def _enter(self, stream: WatchedStream) -> None:
        self.streams[stream.id.name] = stream
        self._context.streams += 1
        if self._branches is not None:
            self._branches.add(stream.id.name)

    def _take_out(self, name: str) -> WatchedStream:
        self._passing.pop(name, None)
        self._context.streams -= 1
        if self._branches is not None:
            self._branches.remove(name)
        return self.streams.pop(name)

    def _make_room(self) -> bool:
        """Forget the passing stream that has been quiet for longest, if there is one."""
        while self._passing and self.rule.forget_after < math.inf:
            name = next(iter(self._passing))
            if self._context.clock.now - self._passing[name] < SHORTEST:
                break
            del self._passing[name]
            if name not in self.rule.expected and self.streams[name].status.state != ALARM:
                self.forget(name)
                return True
        return False

    def forget(self, name: str) -> None:
        self._forgot_star |= name == "*"
        self._take_out(name).remove()
        if name in self.rule.expected:
            self._add(name)

    def beneath(self, name: str) -> list[WatchedStream]:
        """The sensors whose names are this one, or go on from it. An empty name stands for all of them."""
        if self._branches is None:
            self._branches = Branches(self.streams)
        return [self.streams[key] for key in self._branches.beneath(name) if not self.streams[key].rule.is_group]

    def declare_dead(self, name: str) -> None:
        """The streams of this name, or beneath it, are silent from now on."""
        for stream in self.beneath(name):
            stream.declare_dead()
        if self.comparer is not None:
            self.comparer.withdraw(name)

    def withdraw(self, index: int, name: str) -> None:
        """What one input last read of the streams of this name, or beneath it, no longer stands."""
        for stream in self.beneath(name):
            stream.withdraw(index)
        if self.comparer is not None:
            self.comparer.withdraw(name)

    def doubt(self, name: str, cause: str) -> None:
        """The streams of this name, or beneath it, may have missed a reading, unless they have only just had one."""
        for stream in self.beneath(name):
            if stream.last_heard() != self._context.clock.wall():
                stream.doubt(cause)

    def signal(self, index: int, name: str, field: Any) -> None:
        """The topic of one of its pauses has spoken of the streams of this name, or beneath it."""
        if self.switchboard.note(index, name, self.rule.pauses[index].is_on(field)):
            self._pass_on(index, name)

    def _pass_on(self, index: int, name: str = "") -> None:
        for stream in self.beneath(name):
            stream.signal({index: self.switchboard.is_on(index, stream.id.name)})
        if self.peers is not None:
            self.peers.signal(index, name)

    def pauses_of(self, name: str) -> dict[int, bool]:
        """Whether each pause is on for this stream, but for those whose signal is in its own records."""
        return {i: self.switchboard.is_on(i, name) for i, rule in enumerate(self.rule.pauses) if not rule.is_in_record}

    def means_every_stream(self, name: str) -> bool:
        """`*` does, unless a stream has or had that very name. Then `**` does."""
        is_taken = name in self.streams or name in self._reserved or (name == "*" and self._forgot_star)
        return name in ("*", "**") and not is_taken

    def command(self, name: str, command: Command) -> None:
        """Carry out a command for one stream, or for all that it makes sense for. Raise Rejected if it cannot be."""
        if isinstance(command, Accept) and not self.rule.can_accept:
            raise Rejected("only an anomaly test can accept what a sensor does as normal")
        if isinstance(command, Forget) and self.peers is not None:
            if self.means_every_stream(name):
                self.peers.forget_all()
            else:
                self.peers.forget(name)
        stream = self.streams.get(name)
        if self.means_every_stream(name):
            streams = list(self.streams.values())
        elif stream is None:
            if isinstance(command, Forget) and is_name(name):  # A restored backup may have left its alarm behind.
                self._new_stream(name).remove()
            raise Rejected(f"there is no stream named {excerpt(name)}")
        elif isinstance(command, Acknowledge) and stream.status.state not in TROUBLE:
            raise Rejected(f"{stream.id.label} is in no trouble, so there is nothing to acknowledge")
        else:
            streams = [stream]
        for stream in streams:
            if isinstance(command, Forget):
                self.forget(stream.id.name)
            elif isinstance(command, Acknowledge):
                stream.acknowledge(command.by, command.note)
            elif isinstance(command, Mute):
                stream.mute(command.seconds)
            else:
                stream.accept()

    def reserve(self, name: str) -> None:
        """Leave this stream alone until it is restored: what was saved of it already holds the messages to come."""
        self._reserved.add(name)

    def restore(self, name: str, saved: Saved, unwatched: float = 0.0) -> None:
        """Bring back a saved stream, unless the rule no longer wants it. It was `unwatched` for so many seconds."""
        self._reserved.discard(name)
        if name in self.streams:
            self._take_out(name).discard()
        may_be_group = self.peers is not None and self.peers.could_name_a_group(name)
        stream = self._new_stream(name, may_be_group and is_group(saved.fields["judge"]))
        restore(stream, saved)
        if unwatched > 0.0:
            stream.postpone(unwatched)
        heard = [(one.source, one.topic) for one in stream.inputs if one.topic]
        wanted = bool(heard or stream.maths.seq) or name in self.rule.expected
        wanted = wanted and stream.rule.is_group == bool(stream.last.members)
        if not wanted or any(source.excludes(topic.split("/")) for source, topic in heard):
            stream.discard()
            return
        self._enter(stream)
        if stream.intake.heard < PASSING and not stream.rule.is_group:
            self._passing[name] = max([one.silence.heard for one in stream.inputs])
        stream.start()


def _time_of(sample: Sample) -> float:
    return sample.time
