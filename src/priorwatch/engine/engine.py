"""Routes each message to the monitors that want it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.json import parse
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.messages import Message, Note, Outputs, Rejected
from priorwatch.engine.monitor import Monitor, Observer
from priorwatch.engine.output.homeassistant import BIRTH_TOPIC, DISCOVERY_START
from priorwatch.engine.routing.subscriptions import covers, disjoint
from priorwatch.engine.routing.topics import Router
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream


class Route:
    """One input of one monitor."""

    def __init__(self, monitor: Monitor, index: int) -> None:
        self.monitor = monitor
        self.index = index
        self.source = monitor.rule.sources[index]


class Engine:
    """The same messages at the same times always give the same `outputs`."""

    def __init__(self, rules: Sequence[Rule], zone: Zone, outputs: Outputs) -> None:
        self.zone = zone
        self.outputs = outputs
        self.clock = Clock()
        self.monitors = {rule.name: Monitor(rule, zone, self.clock, outputs) for rule in rules}
        self.routes = [Route(m, i) for m in self.monitors.values() for i in range(len(m.rule.sources))]
        self._router: Router[Route] = Router()
        for route in self.routes:
            self._router.add(route.source.filter.levels, route)
        self._commands = f"{outputs.prefix}/command/"
        self._started = False

    def observe(self, observer: Observer) -> None:
        for monitor in self.monitors.values():
            monitor.observer = observer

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
        if self.outputs.is_own(message.topic):
            return message.topic.startswith(self._commands) and self._command(message)
        if self.outputs.discovery:
            if message.topic == BIRTH_TOPIC and message.payload == b"online" and not message.retain:
                self.outputs.messages.extend([m for m in self.retained() if m.topic.startswith(DISCOVERY_START)])
            if message.topic.startswith(DISCOVERY_START):
                return False

        levels = message.topic.split("/")
        routes = self._routes(levels)
        if not routes:
            return False
        try:
            document = parse(message)
        except Rejected as cause:
            for route in routes:
                route.monitor.stats.reject(message.topic, str(cause))
            return False
        changed = False
        for route in routes:
            changed |= route.monitor.read(route.index, route.source.filter.name(levels), document, message)
        return changed

    def receive_row(self, row: Any, time: float) -> None:
        """Give a document that came on no topic, such as a row of a table, to every monitor."""
        self.advance(time)
        message = Message("", b"", 0, False, time)
        for route in self.routes:
            route.monitor.read(route.index, "", row, message)

    def own_time(self, message: Message) -> float:
        """The latest `time` that the message's readings give, or NaN: for recordings with no time of arrival."""
        sources = [route.source for route in self._routes(message.topic.split("/"))]
        times = []
        try:
            for source in sources:
                if source.time is not None:
                    for record in source.records(parse(message)):
                        times.append(self.zone.timestamp(source.time.find(record), self.clock.wall()))
        except Rejected:
            return math.nan
        return max([time for time in times if not math.isnan(time)], default=math.nan)

    def _routes(self, levels: list[str]) -> list[Route]:
        return [route for route in self._router.match(levels) if not route.source.excludes(levels)]

    def _command(self, message: Message) -> bool:
        monitor_name, _, stream = message.topic.removeprefix(self._commands).partition("/")
        monitor = self.monitors.get(monitor_name)
        if message.retain or not message.payload:
            return False
        if monitor is None:
            self.outputs.notes.append(Note(f"a command came for {excerpt(monitor_name)}, which is no monitor", ""))
            return False
        monitor.command(stream, message)
        return True

    def streams(self) -> Iterator[WatchedStream]:
        for monitor in self.monitors.values():
            yield from monitor.streams.values()

    def retained(self) -> list[Message]:
        """What the broker should be holding."""
        return [message for watch in self.streams() for message in watch.publisher.retained()]

    def subscriptions(self) -> list[str]:
        wanted = [route.source.filter.text for route in self.routes]
        filters = disjoint([*wanted, BIRTH_TOPIC] if self.outputs.discovery else wanted)
        # Widening a filter to keep clear of the commands could bring in all the broker's traffic.
        commands = f"{self._commands}#"
        return filters if any(covers(text, commands) for text in filters) else [*filters, commands]
