"""A monitor's settings, in the form that the engine runs."""

from collections.abc import Callable, Sequence

from priorwatch.core.models.base import Of
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.source import Source
from priorwatch.engine.inputs.silence import AUTO


class Rule:
    """Streams keep what they have learned for as long as `identity` stays the same.

    `publish_every` is the least time between messages while the decision stands: 0 for every reading,
    infinite for changes alone.
    """

    def __init__(
        self,
        name: str,
        sources: Sequence[Source],
        new_stream: Callable[[], Stream],
        identity: str = "",
        vector: bool = False,
        silent_after: float = AUTO,
        expect: Sequence[str] = (),
        publish_every: float = 0.0,
        max_streams: int = 100_000,
    ) -> None:
        self.name = name
        self.sources = list(sources)
        self.new_stream = new_stream
        self.identity = identity
        self.vector = vector
        self.silent_after = silent_after
        self.publish_every = publish_every
        self.max_streams = max_streams
        self.channels = sum(len(source.values) for source in sources)
        self.unit = shown_unit(sources)
        self.expected = frozenset([""] if self.is_lone() else expect)
        # What follows from the kinds of model and test.
        example = self.example = new_stream()  # It is never given a reading.
        subject, published = example.test.subject(), example.model.published_unknown()
        self.costs = example.costs
        self.can_accept = example.test.can_accept()
        self.has_distance = example.test.has_distance()
        self.subject: Of = published if subject is None else subject  # The unknown that charts draw,
        self.publishes_subject = isinstance(published, str) and self.subject == published  # and if posteriors give it.

    def is_lone(self) -> bool:
        """Whether there can only be one stream, the one with no name."""
        return all(source.name_levels() == (0, 0) for source in self.sources)


def shown_unit(sources: Sequence[Source]) -> str:
    """The unit of a stream's values, if all its inputs have the same."""
    units = {source.shown_unit() for source in sources}
    return units.pop() if len(units) == 1 else ""
