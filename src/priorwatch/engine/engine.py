"""Routes each message to the monitors that want it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Final

import msgspec

from priorwatch.engine.circumstances.comparer import save_comparers
from priorwatch.engine.circumstances.feeds import GivenFeeds
from priorwatch.engine.commands import parse_command
from priorwatch.engine.context import Context
from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.sparkplug import own_time
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Detail, Event, HomeAssistantStarted, Notice
from priorwatch.engine.lifecycle import UNHEARD
from priorwatch.engine.messages import Arrival, Message, Rejected
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.routes import ReadingsFollower, Route, SignalFollower, SignalRoute
from priorwatch.engine.routing.own import HOME_ASSISTANT_STATUS, OwnTopics, is_home_assistant_start
from priorwatch.engine.routing.subscriptions import covers, disjoint
from priorwatch.engine.routing.topics import LONGEST_NAME, Router
from priorwatch.engine.rule import Rule
from priorwatch.engine.sparkplug_host import SparkplugHost
from priorwatch.engine.watched import WatchedStream

MOST_KNOWN_TOPICS: Final = 4096
"""The first so many topics are matched only once."""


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
        self._known_topics: dict[str, list[Match]] = {}
        self._signal_routes: list[SignalRoute] = []
        self._signal_router: Router[SignalRoute] = Router()
        self.sparkplug = SparkplugHost(self._context)  # All monitors share its births, and they are saved.
        for monitor in self.monitors.values():
            for index, pause in enumerate(monitor.rule.pauses):
                if pause.signal is not None:
                    self._listen(SignalRoute(monitor, pause.signal, partial(monitor.signal, index)))
        self._feeds = GivenFeeds(self.monitors.values(), self.sparkplug)
        for route in self.routes:  # After the signals, which a message may hold together with readings.
            if route.is_sparkplug:
                self.sparkplug.add(ReadingsFollower(route))
            else:
                self._router.add(route.source.filter.levels, route)
        self._started = False

    def _listen(self, route: SignalRoute) -> None:
        if route.is_sparkplug:
            self.sparkplug.add(SignalFollower(route))
        else:
            self._signal_routes.append(route)
            self._signal_router.add(route.signal.source.filter.levels, route)

    def want(self, detail: Detail) -> None:
        """Change how much the events say of each reading. Decisions and states do not depend on it."""
        self._context.detail = detail

    def save_memory(self, beyond: float) -> None:
        """While there are more streams than this, let each take less memory, and more time when an hour ends."""
        self._context.shelve_beyond = beyond

    def take_events(self) -> list[Event]:
        """What has happened since the last call, in order."""
        return self._context.take_events()

    def take_first_readings(self) -> list[Event]:
        """The readings that come before the first event of another kind. The rest stay for `take_events`."""
        return self._context.take_first_readings()

    def to_publish(self) -> int:
        """How many readings are to be published, of those since the last call of `take_events`."""
        return self._context.to_publish

    def take_changes(self) -> dict[str, None]:
        """The labels of the streams that have changed or gone since the last call, in order."""
        return self._context.take_changes()

    def change_count(self) -> int:
        return len(self._context.changed)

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
        self.sparkplug.start()
        for monitor in self.monitors.values():
            monitor.start()

    def receive(self, message: Message) -> bool:
        """Take a message at its time of arrival. Return whether it may have changed a stream."""
        self.advance(message.time)
        topics = self.topics
        if topics.include(message.topic):
            return message.topic.startswith(topics.commands) and self._command(message)
        if topics.homeassistant and is_home_assistant_start(message):
            self._context.emit(HomeAssistantStarted([stream.id for stream in self.announced()]))

        changed = bool(self._signal_routes) and self._signal(message)
        if self._feeds.filters:
            changed |= self._feeds.receive(message)
        if self.sparkplug.filters:
            changed |= self.sparkplug.receive(message)
        decoder: Decoder | None = None
        document: Any = None
        for match in self._matches(message.topic):
            route = match.route
            if route.source.decoder is not decoder:
                decoder = route.source.decoder
                document = _decoded(decoder, message)
            if isinstance(document, Rejected):
                changed |= route.monitor.reject(route.index, match.name, str(document), message)
            else:
                changed |= route.monitor.read(route.index, match.name, document, message)
        return changed

    def _signal(self, message: Message) -> bool:
        """Tell monitors what their pauses' topics say. Return whether they said anything."""
        said = False
        for route in self._signal_router.match(message.topic.split("/")):
            said |= route.take(message)
        return said

    def doubt(self, cause: str) -> None:
        """Readings may have been lost, so no stream is `ok` until its next one."""
        for stream in self.streams():
            stream.doubt(cause)

    def saved(self) -> bytes:
        """What the engine has learned that belongs to no one stream."""
        signals = {key: names for m in self.monitors.values() for key, names in m.switchboard.saved().items()}
        compared = save_comparers([monitor.comparer for monitor in self.monitors.values() if monitor.comparer])
        return msgspec.msgpack.encode({"births": self.sparkplug.saved(), "signals": signals, "compared": compared})

    def restore(self, saved: bytes) -> None:
        parts = msgspec.msgpack.decode(saved)
        self.sparkplug.restore(parts["births"])
        for monitor in self.monitors.values():
            monitor.switchboard.restore(parts["signals"])
            if monitor.comparer is not None and "compared" in parts:
                monitor.comparer.restore(parts["compared"])

    def receive_row(self, row: Any, time: float) -> None:
        """Give a document that came on no topic, such as a row of a table, to every monitor."""
        self.advance(time)
        arrival = Arrival(time)
        for route in self.routes:
            route.monitor.read(route.index, "", row, arrival)

    def own_time(self, message: Message) -> float:
        """The latest `time` that the message's readings give, or NaN: for recordings with no time of arrival."""
        if self.sparkplug.follows(message.topic):
            return own_time(message)
        sources = [match.route.source for match in self._matches(message.topic)]
        times = []
        try:
            for source in sources:
                if source.time is not None:
                    for record in source.records(source.decoder.decode(message)):
                        times.append(self.zone.timestamp(source.time.find(record), self.clock.wall()))
        except Rejected:
            return math.nan
        return max([time for time in times if not math.isnan(time)], default=math.nan)

    def _matches(self, topic: str) -> list[Match]:
        matches = self._known_topics.get(topic)
        if matches is None:
            levels = topic.split("/")
            routes = [route for route in self._router.match(levels) if not route.source.excludes(levels)]
            matches = [Match(route, route.source.filter.name(levels)) for route in routes]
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
        return self._context.streams

    def announced(self) -> list[WatchedStream]:
        """The streams that have a status to show."""
        return [stream for stream in self.streams() if stream.status.state != UNHEARD]

    def find(self, label: str) -> WatchedStream | None:
        monitor_name, _, name = label.partition("/")
        monitor = self.monitors.get(monitor_name)
        return None if monitor is None else monitor.streams.get(name)

    def subscriptions(self, with_own: bool = True) -> list[str]:
        """The filters for the readings. `with_own`, the same broker also brings the commands."""
        wanted = [text for route in self.routes for text in route.filters]
        wanted += [route.signal.source.filter.text for route in self._signal_routes] + self.sparkplug.filters
        wanted += self._feeds.filters
        if not with_own:
            return disjoint(wanted)
        filters = disjoint([*wanted, HOME_ASSISTANT_STATUS] if self.topics.homeassistant else wanted)
        # Widening a filter to keep clear of the commands could bring in all the broker's traffic.
        commands = self.topics.all_commands
        return filters if any(covers(text, commands) for text in filters) else [*filters, commands]


def _decoded(decoder: Decoder, message: Message) -> Any:
    """The document, or the reason why there is none."""
    try:
        return decoder.decode(message)
    except Rejected as cause:
        return cause.with_traceback(None)
