"""What the engine gives out. An event holds all that its consumers need, as it was when it happened."""

from collections.abc import Callable
from typing import Any

from mypy_extensions import mypyc_attr

from priorwatch.core.distributions import Distribution
from priorwatch.core.models.base import Posterior
from priorwatch.core.reading import Vector
from priorwatch.core.stream import Decision
from priorwatch.engine.lifecycle import TROUBLE, Status
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.rule import Rule


@mypyc_attr(acyclic=True)
class StreamId:
    """Which stream of which monitor. Its `label` is unique, and is how topics and sentences name it."""

    def __init__(self, rule: Rule, name: str) -> None:
        self.rule = rule
        self.name = name
        self.label = f"{rule.name}/{name}" if name else rule.name
        # For the encoder: the last coefficients and their JSON, since they change only once an hour.
        self.coefficients: object = None
        self.coefficients_json: object = None


@mypyc_attr(acyclic=True)
class Event:
    """One of the classes below."""


@mypyc_attr(acyclic=True)
class ReadingHeard(Event):
    """A reading has come. Unless it is a `ReadingJudged`, it was set aside: it `is_late`, or its stream is paused."""

    def __init__(self, stream: StreamId, time: float, values: list[float | None], is_late: bool = False) -> None:
        self.stream = stream
        self.time = time
        self.values = values  # As numbers, one for each channel: a word is 1 if it matches, and an angle is unwrapped.
        self.is_late = is_late


@mypyc_attr(acyclic=True)
class ReadingJudged(ReadingHeard):
    """A reading was taken in and decided on. `record` is the part of the message that it came in."""

    def __init__(
        self,
        stream: StreamId,
        seq: int,
        time: float,
        value: Any,
        values: list[float | None],
        decision: Decision,
        in_alarm: bool,
        record: Any,
    ) -> None:
        super().__init__(stream, time, values)
        self.seq = seq
        self.value = value  # As it is published. It may be a word.
        self.decision = decision
        self.in_alarm = in_alarm
        self.record = record
        self.signals: Vector = ()  # One for each name in its rule's `compared_with`.
        self.is_inferred = False  # True where no message brought it: a value has stood, or a counter is quiet.
        self.qos: int | None = None  # None where the monitor's `publish` leaves this reading out.
        # The rest is filled in only as far as `Detail` asks for it.
        self.has_band = True  # False where `chart_gap` has left `unknown` out.
        self.posterior: Posterior | None = None
        self.estimate: Any = None  # The posterior's, where nothing else of it is wanted.
        self.observed: float | None = None  # What this reading alone says of the unknown that is tested,
        self.unknown: Distribution | None = None  # and that unknown's posterior, unless `posterior` gives it.


class StateChanged(Event):
    """A stream has something new to announce."""

    def __init__(self, stream: StreamId, before: Status, status: Status) -> None:
        self.stream = stream
        self.before = before
        self.status = status

    def involves_trouble(self) -> bool:
        return self.before.state in TROUBLE or self.status.state in TROUBLE


class EpisodeChanged(Event):
    """An episode has started, got worse, been acknowledged or ended."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode


class StreamRemoved(Event):
    def __init__(self, stream: StreamId, time: float) -> None:
        self.stream = stream
        self.time = time


class MessageRejected(Event):
    """A monitor could not read something. `count` is its rejections so far, as not every one is reported."""

    def __init__(self, monitor: str, topic: str | None, cause: str, count: int) -> None:
        self.monitor = monitor
        self.topic = topic
        self.cause = cause
        self.count = count

    def sentence(self) -> str:
        return ": ".join([part for part in (self.monitor, self.topic, self.cause) if part])


class Notice(Event):
    """A sentence for whoever runs the daemon."""

    def __init__(self, monitor: str | None, text: str) -> None:
        self.monitor = monitor
        self.text = text

    def sentence(self) -> str:
        return f"{self.monitor}: {self.text}" if self.monitor else self.text


class HomeAssistantStarted(Event):
    """Home Assistant needs to hear of these streams again."""

    def __init__(self, streams: list[StreamId]) -> None:
        self.streams = streams


class RebirthRequested(Event):
    """A Sparkplug node, named GROUP/NODE, is to be asked for its births, on the broker that its readings come from."""

    def __init__(self, node: str, time: float) -> None:
        self.node = node
        self.time = time


class Detail:
    """What the consumers need of each reading besides its decision. These parts take time to work out."""

    def __init__(
        self,
        posteriors: bool = False,
        charts: bool = False,
        readings: bool = True,
        chart_gap: float = 0.0,
        estimates: bool = False,
    ) -> None:
        self.posteriors = posteriors
        self.estimates = estimates
        self.charts = charts
        self.chart_gap = chart_gap  # No band is worked out this soon after the last, while the decision stands.
        self.readings = readings  # False where nobody reads ReadingHeard at all.


Consumer = Callable[[list[Event]], None]
"""Is given events once each, in order. The daemon's ledger says which events, and whether before their commit."""
