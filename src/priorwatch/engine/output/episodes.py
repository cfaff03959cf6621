"""What a batch of events means for the record of episodes."""

import math

from priorwatch.core.hypotheses.equals import Equals
from priorwatch.engine.events import Event, ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.lifecycle import Status
from priorwatch.engine.output.chart import value_of


class Extent:
    """The lowest and the highest of some readings that were in alarm."""

    def __init__(self, value: float) -> None:
        self.low = self.high = value


class EpisodeStep:
    """A stream's readings in alarm, if it had any, and then its new status: `Status()` if it was removed."""

    def __init__(self, stream: StreamId) -> None:
        self.stream = stream
        self.extent: Extent | None = None
        self.status: Status | None = None
        self.expected = math.nan  # The middle of what was expected before them, or else an earlier value.


def steps_of(events: list[Event]) -> list[EpisodeStep]:
    """The steps of each stream are in order. Most batches have none."""
    steps: list[EpisodeStep] = []
    unfinished: dict[str, EpisodeStep] = {}
    for event in events:
        if isinstance(event, ReadingJudged):
            if event.in_alarm:
                _widen(_step(event.stream, unfinished, steps), event)
        elif isinstance(event, StateChanged):
            if event.involves_trouble():
                step = _step(event.stream, unfinished, steps)
                step.status, before = event.status, event.before.value
                if math.isnan(step.expected) and isinstance(before, float):
                    step.expected = before
        elif isinstance(event, StreamRemoved):
            gone = _step(event.stream, unfinished, steps).status = Status()
            gone.time = event.time
    return steps


def _step(stream: StreamId, unfinished: dict[str, EpisodeStep], steps: list[EpisodeStep]) -> EpisodeStep:
    step = unfinished.get(stream.label)
    if step is None or step.status is not None:
        step = unfinished[stream.label] = EpisodeStep(stream)
        steps.append(step)
    return step


def _widen(step: EpisodeStep, event: ReadingJudged) -> None:
    value, extent, expected = value_of(event), step.extent, event.decision.expected
    if not math.isfinite(value):
        return
    if extent is None:
        step.extent = Extent(value)
        step.expected = math.nan if expected is None else (expected[0] + expected[1]) / 2.0
    else:
        extent.low, extent.high = min(extent.low, value), max(extent.high, value)


def normal_value(stream: StreamId, expected: float) -> float:
    """An episode's extreme is its reading farthest from this. For an upper limit, say, it is minus infinity.

    It is NaN where the readings are not more or less, but only the wrong word.
    """
    rule = stream.rule
    limits = rule.example.test.limits()
    if isinstance(rule.example.test, Equals):
        return math.nan
    if rule.subject == "sd":
        return 0.0
    if len(limits) == 2:
        return (limits[0] + limits[1]) / 2.0
    if limits:
        return math.inf if rule.example.test.plain_verdict(-math.inf) else -math.inf
    return expected if math.isfinite(expected) else -math.inf
