"""The ways by which messages reach a monitor: one for each of its inputs, and one for the signal of a pause."""

from collections.abc import Callable
from typing import Any, Final

from priorwatch.engine.decode.signals import Signal
from priorwatch.engine.decode.sparkplug import Report, SparkplugDecoder
from priorwatch.engine.decode.sparkplug_topics import Senders
from priorwatch.engine.messages import Message, Rejected
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.sparkplug_host import Follower

LOST_MESSAGES: Final = "some of its node's messages did not arrive"


class Route:
    """One input of one monitor."""

    def __init__(self, monitor: Monitor, index: int) -> None:
        self.monitor = monitor
        self.index = index
        self.source = monitor.rule.sources[index]
        self.is_sparkplug = isinstance(self.source.decoder, SparkplugDecoder)
        self.filters = Senders(self.source.filter.text).filters() if self.is_sparkplug else [self.source.filter.text]


class SignalRoute:
    """`tell` is given the name of a stream, or the start of such names, and the signal's value for it."""

    def __init__(self, monitor: Monitor, signal: Signal, tell: Callable[[str, Any], None]) -> None:
        self.monitor = monitor
        self.signal = signal
        self.tell = tell
        self.is_sparkplug = isinstance(signal.source.decoder, SparkplugDecoder)

    def take(self, message: Message) -> bool:
        """Return whether the message said anything of the signal."""
        source = self.signal.source
        name = source.filter.name(message.topic.split("/"))
        try:
            said = self.signal.read(source.decoder.decode(message), name)
        except Rejected as cause:
            self.monitor.stats.reject(message.topic, f"the pause's signal cannot be read: {cause}")
            said = [(name, None)]
        for stream, field in said:
            self.tell(stream, field)
        return bool(said)


class ReadingsFollower(Follower):
    """Gives a monitor what Sparkplug says of the senders that one of its inputs reads."""

    def __init__(self, route: Route) -> None:
        super().__init__(route.source)
        self._monitor = route.monitor
        self._index = route.index

    def take(self, report: Report, message: Message) -> None:
        monitor, is_wanted = self._monitor, self.wants(report.sender)
        if is_wanted or not report.device:  # What becomes of a node becomes of its devices.
            name = self.senders.name(report.sender)
            if report.fault:  # Only the payload could have named its streams.
                monitor.stats.reject(message.topic, report.fault)
            if report.event == "DEATH" and report.ended:
                monitor.declare_dead(name)
            elif report.ended or report.is_first_failure:
                monitor.withdraw(self._index, name)  # A birth gives each value anew, and its metric may be gone.
            if is_wanted and report.records:
                monitor.read(self._index, name, self._without_signals(report.records), message)
        for device in report.outdated:
            if self.wants(sender := report.sender_of(device)):
                monitor.doubt(self.senders.name(sender), LOST_MESSAGES)

    def _without_signals(self, records: list[Any]) -> list[Any]:
        """A monitor of all a device's numbers would complain of the word or the boolean that pauses it."""
        names = self.source.signal_names
        if not names or self.source.words is not None:
            return records
        return [
            one
            for one in records
            if not (isinstance(one, dict) and one["name"] in names and isinstance(one["value"], (bool, str)))
        ]


class SignalFollower(Follower):
    """A signal is off once its sender has died, unless the readings are that sender's too and have ended with it."""

    def __init__(self, route: SignalRoute) -> None:
        super().__init__(route.signal.source)
        self._route = route
        sources = [source for source in route.monitor.rule.sources if source.filter.text == self.source.filter.text]
        self._has_own_sender = not sources
        for source in sources:
            source.signal_names.add(route.signal.label)

    def take(self, report: Report, message: Message) -> None:
        lapsed = [report.sender] if report.event == "BIRTH" else []  # A birth may no longer list the metric.
        if report.event == "DEATH" and self._has_own_sender:
            lapsed = [report.sender_of(device) for device in report.ended]
        said: dict[str, Any] = {self.senders.name(sender): None for sender in lapsed if self.wants(sender)}
        if self.wants(report.sender):
            said.update(self._route.signal.read(report.records, self.senders.name(report.sender)))
        for name, field in said.items():
            self._route.tell(name, field)
