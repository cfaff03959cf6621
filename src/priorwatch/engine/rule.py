"""A monitor's settings, in the form that the engine runs."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Final

from priorwatch.core.anomaly.scalar import PEERS
from priorwatch.core.models.base import Of
from priorwatch.core.stream import Stream
from priorwatch.engine.circumstances.rules import GivenRule
from priorwatch.engine.decode.source import Source
from priorwatch.engine.inputs.pause import PauseRule
from priorwatch.engine.inputs.silence import AUTO

PASSING: Final = 10
"""A stream that has been heard fewer times than this may be a neighbour's, or an address that has since rotated."""

FORGET_PASSING_AFTER: Final = 7 * 86400.0


class Fingerprints:
    """Digests of the settings, by which an edit is told what it may keep.

    Saved streams are filed under `identity`. While `meaning` stays the same, so does what the numbers mean, and a
    stream goes on; it has an entry for each key that matters. The stream keeps its posterior while `model` stays
    the same, its last verdict while `judgement` does, and what it knows of its pauses while `signal` does.
    """

    def __init__(self, identity: str, meaning: dict[str, str], model: str, judgement: str, signal: str) -> None:
        self.signal = signal
        self.identity = identity
        self.meaning = meaning
        self.model = model
        self.judgement = judgement


class Rule:
    """`publish_every` is the least time between messages while the decision stands: 0 for every reading,
    infinite for changes alone. Some streams have a variant of the rule, found by name or glob in `variants`.
    """

    def __init__(
        self,
        name: str,
        sources: Sequence[Source],
        new_stream: Callable[[], Stream],
        fingerprints: Fingerprints,
        vector: bool = False,
        silent_after: float = AUTO,
        expect: Sequence[str] = (),
        publish_every: float = 0.0,
        max_streams: int = 100_000,
        forget_after: float = AUTO,
        severity: str = "warning",
        wrap: float = 0.0,
        pauses: Sequence[PauseRule] = (),
        variants: dict[str, "Rule"] | None = None,
        component_names: Sequence[str] = (),
        channel_names: Sequence[str] = (),
        given: Sequence[GivenRule] = (),
        peers: int | None = None,
        group: "Rule | None" = None,
    ) -> None:
        self.name = name
        self.sources = list(sources)
        self.new_stream = new_stream
        self.fingerprints = fingerprints
        self.identity = fingerprints.identity
        self.vector = vector
        self.component_names = list(component_names)  # Empty unless each unknown is the mean of one channel.
        self.channel_names = list(channel_names)
        self.silent_after = silent_after
        self.publish_every = publish_every
        self.max_streams = max_streams
        self.forgets_only_passing = forget_after == AUTO
        self.forget_after = FORGET_PASSING_AFTER if forget_after == AUTO else forget_after
        self.severity = severity
        self.wrap = wrap
        self.pauses = list(pauses)
        self.variants = variants or {}
        self.given = list(given)
        self.peers = peers  # How many levels of their names the streams of a group share.
        self.group = group  # The rule of a group's own stream.
        self.is_group = False
        if group is not None:
            group.is_group = True
        self.compared_with = [one.name for one in given] + ([] if peers is None else [PEERS])
        self.held = [source.on_change for source in sources for _ in source.values]
        self.unit = shown_unit(sources)
        self.expected = frozenset([""] if self.is_lone() else expect)
        self._places = {pattern: place for place, pattern in enumerate(self.variants)}
        self._globs = [pattern for pattern in self.variants if any(mark in pattern for mark in "*?[")]
        # What follows from the kinds of model and test.
        example = self.example = new_stream()  # It is never given a reading.
        subject, published = example.test.subject(), example.model.published_unknown()
        self.costs = example.costs
        self.can_accept = example.test.can_accept()
        self.has_distance = example.test.has_distance()
        self.forecasts = example.test.looks_ahead()
        self.subject: Of = published if subject is None else subject  # The unknown that charts draw,
        self.publishes_subject = isinstance(published, str) and self.subject == published  # and if posteriors give it.

    def is_lone(self) -> bool:
        """Whether there can only be one stream, the one with no name."""
        return all(source.name_levels() == (0, 0) for source in self.sources)

    def for_stream(self, name: str) -> "Rule":
        """The first variant that matches, or else this rule."""
        for glob in self._globs:
            if self._places[glob] < self._places.get(name, len(self._places)) and fnmatchcase(name, glob):
                return self.variants[glob]
        return self.variants.get(name, self)


def shown_unit(sources: Sequence[Source]) -> str:
    """The unit of a stream's values, if all its inputs have the same."""
    units = {source.shown_unit() for source in sources}
    return units.pop() if len(units) == 1 else ""
