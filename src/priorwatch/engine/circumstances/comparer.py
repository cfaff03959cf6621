"""Gives each of a monitor's readings the signals and the median that it is to be compared with."""

from collections.abc import Callable
from typing import Any

from priorwatch.core.state import Reader, Writer
from priorwatch.engine.circumstances.given import Given
from priorwatch.engine.circumstances.peers import GroupListener, Peers
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.source import UNWANTED, Sample
from priorwatch.engine.inputs.intake import REJECTED
from priorwatch.engine.inputs.pace import BURST
from priorwatch.engine.messages import Arrival, Rejected
from priorwatch.engine.rule import Rule


class Comparer:
    """`complain` is told the topic of a signal that cannot be read, and the cause."""

    def __init__(
        self, rule: Rule, clock: Clock, listener: GroupListener, complain: Callable[[str | None, str], None]
    ) -> None:
        self.given = [Given(one, rule.max_streams, clock) for one in rule.given]
        self.peers = None if rule.peers is None else Peers(rule, rule.peers, clock, listener)
        self._rule = rule
        self._complain = complain
        self._in_records = [given for given in self.given if not given.rule.is_apart]

    def moments(self, samples: list[Sample]) -> list[list[Sample]]:
        """Split a message's samples, which are in order of time, into those that were taken together."""
        if len(samples) < 2:
            return [samples]
        moments: list[list[Sample]] = []
        seen: set[tuple[str, str]] = set()
        for sample in samples:
            key = sample.stream, _record_name(sample.record) if sample.skip else ""
            if not moments or key in seen or sample.time - moments[-1][0].time > BURST:
                moments.append([])
                seen.clear()
            moments[-1].append(sample)
            seen.add(key)
        return moments

    def compare(self, name: str, moment: list[Sample], arrival: Arrival, message: int) -> None:
        """Hear all these samples, whose topic gives this name, and then fill in each reading's `signals`."""
        peers, carried = self.peers, self._in_records if arrival.origin() is not None else self.given
        for sample in moment:
            if sample.skip == REJECTED and sample.stream == name and self._rule.sources[0].ids:
                continue  # Nothing says whose it is.
            for given in carried:
                try:
                    given.take_from(sample, name, arrival, message)
                except Rejected as cause:
                    self._complain(arrival.origin(), str(cause))
            if peers is not None and sample.skip != UNWANTED:
                peers.hear(sample, arrival, message)
        for sample in moment:
            if not sample.skip:
                signals = [given.value_for(sample) for given in self.given]
                if peers is not None:
                    signals.append(peers.beside(sample.stream))
                sample.signals = signals

    def withdraw(self, branch: str) -> None:
        """What the monitor's own senders of this name, or beneath it, last said no longer stands."""
        for given in self._in_records:
            given.withdraw_beneath(branch)
        if self.peers is not None:
            self.peers.withdraw(branch)

    def saved(self, writer: Writer) -> dict[str, Any]:
        """Each part, under a key that an edit of the config changes only if the part's numbers change their meaning."""
        parts = {self._key(given.rule.origin): given.saved(writer) for given in self.given}
        if self.peers is not None:
            parts[self._peers_key()] = self.peers.saved(writer)
        return parts

    def restore(self, saved_by_all: list[Any]) -> None:
        """Take its own parts from what `save_comparers` gave."""
        layouts, parts = saved_by_all
        reader = Reader({kind: (version, names) for kind, (version, names) in layouts.items()})
        for given in self.given:
            if saved := parts.get(self._key(given.rule.origin)):
                given.restore(saved, reader)
        if self.peers is not None and (saved := parts.get(self._peers_key())):
            self.peers.restore(saved, reader)

    def _peers_key(self) -> str:
        return self._key(f"peers {self._rule.peers} {sorted(self._rule.fingerprints.meaning.items())}")

    def _key(self, part: str) -> str:
        return f"{self._rule.name}/{part}"


def save_comparers(comparers: list[Comparer]) -> list[Any]:
    writer = Writer()
    parts = {key: part for comparer in comparers for key, part in comparer.saved(writer).items()}
    return [writer.layouts, parts]


def _record_name(record: Any) -> str:
    """In Sparkplug and SenML, where each signal is a record of its own."""
    return str(record.get("name") or record.get("n") or "") if isinstance(record, dict) else ""
