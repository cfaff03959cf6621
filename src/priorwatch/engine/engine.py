"""Routes each message to the monitors that want it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Final

import msgspec

from priorwatch.engine.commands import parse_command
from priorwatch.engine.context import Context
from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.sparkplug import Report, SparkplugDecoder
from priorwatch.engine.decode.sparkplug_topics import Senders
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Detail, Event, HomeAssistantStarted, Notice
from priorwatch.engine.lifecycle import UNHEARD
from priorwatch.engine.messages import Arrival, Message, Rejected
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.routing.own import BIRTH_TOPIC, OwnTopics
from priorwatch.engine.routing.subscriptions import covers, disjoint
from priorwatch.engine.routing.topics import LONGEST_NAME, Router
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream

MOST_KNOWN_TOPICS: Final = 4096
"""The first so many topics are matched only once."""


class Route:
    """One input of one monitor."""

    def __init__(self, monitor: Monitor, index: int) -> None:
        self.monitor = monitor
        self.index = index
        self.source = monitor.rule.sources[index]
        is_sparkplug = isinstance(self.source.decoder, SparkplugDecoder)
        self.senders = Senders(self.source.filter.text) if is_sparkplug else None
        self.filters = self.senders.filters() if self.senders else [self.source.filter.text]

    def take_report(self, report: Report, message: Message) -> None:
        """Give the monitor what a Sparkplug message says of the senders that it watches."""
        senders = self.senders
        assert senders is not None
        if report.died:
            self.monitor.declare_dead(senders.name(report.sender))
        elif report.records and senders.include(report.sender) and not self.source.excludes(report.data_levels()):
            self.monitor.read(self.index, senders.name(report.sender), report.records, message)


class Match:
    """A route that wants a topic, and as much of the stream's name as the topic gives."""

    def __init__(self, route: Route, name: str) -> None:
        self.route = route
        self.name = name


class Engine:
    """The same messages at the same times always give the same events."""

    def __init__(self, rules: Sequence[Rule], zone: Zone, topics: OwnTopics, detail: Detail) -> None:
        self._context = Context(zone, detail)
        self.zone = zone
        self.topics = topics
        self.clock = self._context.clock
        self.monitors = {rule.name: Monitor(rule, self._context) for rule in rules}
        self.routes = [Route(m, i) for m in self.monitors.values() for i in range(len(m.rule.sources))]
        self._router: Router[Route] = Router()
        self.sparkplug = SparkplugDecoder()  # All monitors share its births, and it is saved with the streams.
        for route in self.routes:
            if route.senders:
                route.source.decoder = self.sparkplug
            for text in route.filters:
                self._router.add(text.split("/"), route)
        self._known_topics: dict[str, list[Match]] = {}
        self._pausers: Router[Monitor] | None = None
        for monitor in self.monitors.values():
            if monitor.rule.pause is not None and monitor.rule.pause.filter is not None:
                self._pausers = self._pausers or Router()
                self._pausers.add(monitor.rule.pause.filter.levels, monitor)
        self._started = False

    def want(self, detail: Detail) -> None:
        """Change how much the events say of each reading. Decisions and states do not depend on it."""
        self._context.want(detail)

    def take_events(self) -> list[Event]:
        """What has happened since the last call, in order."""
        return self._context.take_events()

    def to_publish(self) -> int:
        """How many readings wait among the events to be published."""
        return self._context.to_publish

    def take_changes(self) -> dict[str, None]:
        """The labels of the streams that have changed or gone since the last call, in order."""
        return self._context.take_changes()

    def problem(self) -> str:
        """Why some sensors are not being watched, or "" if all are."""
        return self._context.refusal()

    def advance(self, time: float) -> None:
        """Let time pass, up to this moment."""
        self.clock.advance(time)
        if not self._started:
            self.start()

    def start(self) -> None:
        """Count afresh and set the timers going, once the clock has a time and saved streams are restored."""
        self._started = True
        for monitor in self.monitors.values():
            monitor.start()

    def receive(self, message: Message) -> bool:
        """Take a message at its time of arrival. Return whether it may have changed a stream."""
        self.advance(message.time)
        topics = self.topics
        if topics.include(message.topic):
            return message.topic.startswith(topics.commands) and self._command(message)
        if (
            topics.homeassistant
            and message.topic == BIRTH_TOPIC
            and message.payload == b"online"
            and not message.retain
        ):
            self._context.emit(HomeAssistantStarted([stream.id for stream in self.announced()]))

        changed = self._pausers is not None and self._signal(self._pausers, message)
        decoder: Decoder | None = None
        document: Any = None
        for match in self._matches(message.topic):
            route = match.route
            if route.source.decoder is not decoder:
                decoder = route.source.decoder
                document = _decoded(decoder, message)
            if isinstance(document, Rejected) and route.senders:  # Only a payload could name its streams.
                route.monitor.stats.reject(message.topic, str(document))
            elif isinstance(document, Rejected):
                changed |= route.monitor.reject(route.index, match.name, str(document), message)
            elif isinstance(document, Report):
                route.take_report(document, message)
                changed = True
            else:
                changed |= route.monitor.read(route.index, match.name, document, message)
        return changed

    def _signal(self, pausers: Router[Monitor], message: Message) -> bool:
        """Tell monitors what their pause's topic says. Return whether it said anything."""
        said, levels = False, message.topic.split("/")
        for monitor in pausers.match(levels):
            pause = monitor.rule.pause
            assert pause is not None and pause.filter is not None
            document = _decoded(pause.decoder, message)
            field = None if isinstance(document, Rejected) else pause.value.find(document)
            if field is not None or not isinstance(document, dict):  # Else this message is about something else.
                monitor.signal(pause.filter.name(levels), pause.is_on(field))
                said = True
        return said

    def doubt(self, cause: str) -> None:
        """Readings may have been lost, so no stream is `ok` until its next one."""
        for stream in self.streams():
            stream.doubt(cause)

    def saved(self) -> bytes:
        """What the engine has learned that belongs to no one stream."""
        signals = {m.rule.fingerprints.signal: sorted(m.signals_on) for m in self.monitors.values() if m.signals_on}
        return msgspec.msgpack.encode({"births": self.sparkplug.saved(), "signals": signals})

    def restore(self, saved: bytes) -> None:
        parts = msgspec.msgpack.decode(saved)
        self.sparkplug.restore(parts["births"])
        for monitor in self.monitors.values():
            monitor.signals_on.update(parts["signals"].get(monitor.rule.fingerprints.signal, []))

    def receive_row(self, row: Any, time: float) -> None:
        """Give a document that came on no topic, such as a row of a table, to every monitor."""
        self.advance(time)
        arrival = Arrival(time)
        for route in self.routes:
            route.monitor.read(route.index, "", row, arrival)

    def own_time(self, message: Message) -> float:
        """The latest `time` that the message's readings give, or NaN: for recordings with no time of arrival."""
        sources = [match.route.source for match in self._matches(message.topic)]
        times = []
        try:
            for source in sources:
                if source.time is not None:
                    document = source.decoder.decode(message)
                    for record in document.records if isinstance(document, Report) else source.records(document):
                        times.append(self.zone.timestamp(source.time.find(record), self.clock.wall()))
        except Rejected:
            return math.nan
        return max([time for time in times if not math.isnan(time)], default=math.nan)

    def _matches(self, topic: str) -> list[Match]:
        matches = self._known_topics.get(topic)
        if matches is None:
            levels = topic.split("/")
            routes = [route for route in self._router.match(levels) if not route.source.excludes(levels)]
            matches = [Match(route, "" if route.senders else route.source.filter.name(levels)) for route in routes]
            if len(self._known_topics) < MOST_KNOWN_TOPICS and len(topic) <= LONGEST_NAME:
                self._known_topics[topic] = matches
        return matches

    def _command(self, message: Message) -> bool:
        monitor_name, _, stream = message.topic.removeprefix(self.topics.commands).partition("/")
        monitor = self.monitors.get(monitor_name)
        if message.retain or not message.payload:
            return False
        if monitor is None:
            self._context.emit(Notice(None, f"a command came for {excerpt(monitor_name)}, which is no monitor"))
            return False
        try:
            monitor.command(stream, parse_command(message.payload))
        except Rejected as cause:
            monitor.stats.reject(message.topic, str(cause))
        return True

    def streams(self) -> Iterator[WatchedStream]:
        for monitor in self.monitors.values():
            yield from monitor.streams.values()

    def stream_count(self) -> int:
        return sum([len(monitor.streams) for monitor in self.monitors.values()])

    def announced(self) -> list[WatchedStream]:
        """The streams that have a status to show."""
        return [stream for stream in self.streams() if stream.status.state != UNHEARD]

    def find(self, label: str) -> WatchedStream | None:
        monitor_name, _, name = label.partition("/")
        monitor = self.monitors.get(monitor_name)
        return None if monitor is None else monitor.streams.get(name)

    def subscriptions(self) -> list[str]:
        wanted = [text for route in self.routes for text in route.filters]
        pauses = [monitor.rule.pause for monitor in self.monitors.values()]
        wanted += [pause.filter.text for pause in pauses if pause is not None and pause.filter is not None]
        filters = disjoint([*wanted, BIRTH_TOPIC] if self.topics.homeassistant else wanted)
        # Widening a filter to keep clear of the commands could bring in all the broker's traffic.
        commands = f"{self.topics.commands}#"
        return filters if any(covers(text, commands) for text in filters) else [*filters, commands]


def _decoded(decoder: Decoder, message: Message) -> Any:
    """The document, or the reason why there is none."""
    try:
        return decoder.decode(message)
    except Rejected as cause:
        return cause.with_traceback(None)
