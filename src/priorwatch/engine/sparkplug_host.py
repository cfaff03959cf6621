"""The engine as a Sparkplug host: it follows the nodes that monitors read, and asks for births that it has missed."""

import math
from functools import partial
from typing import Final

from priorwatch.engine.clock import Timer
from priorwatch.engine.context import Context
from priorwatch.engine.decode.source import Source
from priorwatch.engine.decode.sparkplug import Report, Reporter
from priorwatch.engine.decode.sparkplug_schema import rebirth_command
from priorwatch.engine.decode.sparkplug_topics import NAMESPACE, Senders, data_topic, topic_of
from priorwatch.engine.events import Event, RebirthRequested
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.topics import Router

ASK_EVERY: Final = 60.0
"""The least time between two requests to one node."""


class Follower:
    """Is given the reports of the nodes that its source names, and of all their devices."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.senders = Senders(source.filter.text)

    def wants(self, sender: list[str]) -> bool:
        """Whether it reads the metrics of this sender, which is one of those that it is told of."""
        is_excluded = self.source.has_exclusions and self.source.excludes(data_topic(sender).split("/"))
        return self.senders.include(sender) and not is_excluded

    def take(self, report: Report, message: Message) -> None:
        raise NotImplementedError


class SparkplugHost:
    def __init__(self, context: Context) -> None:
        self.filters: list[str] = []
        self._context = context
        self._followers: Router[Follower] = Router()
        self._reporter = Reporter()
        self._recent: dict[str, Timer] = {}  # The nodes that were asked within ASK_EVERY, and a timer for its end.
        self._waiting: set[str] = set()  # Those of them that are to be asked again then.

    def add(self, follower: Follower) -> None:
        for text in follower.senders.filters():
            self.filters.append(text)
            self._followers.add(text.split("/"), follower)

    def follows(self, topic: str) -> bool:
        return bool(self._followers.match(topic.split("/")))

    def receive(self, message: Message) -> bool:
        """Return whether the message was from a node that is followed."""
        followers = self._followers.match(message.topic.split("/")) if message.topic.startswith(NAMESPACE) else []
        if not followers:
            return False
        report = Report(message.topic)
        self._reporter.report(report, message, any(follower.wants(report.sender) for follower in followers))
        for follower in followers:
            follower.take(report, message)
        if report.ended and not report.device:
            self._waiting.discard(report.node)
        unknown = [*report.outdated, report.device] if report.needs_birth else report.outdated
        if unknown and self._may_ask(report.node, unknown):
            self._ask(report.node)
        return True

    def ask_all(self) -> None:
        """Nobody was listening for a while. A node sends only changes, so it would not repeat what was missed."""
        for key, node in self._reporter.births.nodes.items():
            if self._may_ask(key, list(node.births)):
                self._ask(key)

    def start(self) -> None:
        """The requests of an earlier run hold back none of this one."""
        for timer in self._recent.values():
            timer.cancel()
        self._recent, self._waiting = {}, set()

    def _may_ask(self, node: str, devices: list[str]) -> bool:
        """Whether a source that allows it reads one of these devices."""
        senders = ([*node.split("/"), device] if device else node.split("/") for device in devices)
        return any(one.source.rebirth and one.wants(sender) for sender in senders for one in self._following(sender))

    def _following(self, sender: list[str]) -> list[Follower]:
        birth = "NBIRTH" if len(sender) == 2 else "DBIRTH"
        return self._followers.match([NAMESPACE, sender[0], birth, *sender[1:]])

    def _ask(self, node: str) -> None:
        clock = self._context.clock
        if node in self._recent:
            self._waiting.add(node)
        elif clock.now > -math.inf:
            self._context.emit(RebirthRequested(node, clock.wall()))
            self._recent[node] = Timer(partial(self._allow, node))
            clock.set(self._recent[node], clock.now + ASK_EVERY)

    def _allow(self, node: str) -> None:
        del self._recent[node]
        if node in self._waiting:
            self._waiting.remove(node)
            self._ask(node)

    def saved(self) -> bytes:
        return self._reporter.births.saved()

    def restore(self, saved: bytes) -> None:
        self._reporter.births.restore(saved, lambda node: bool(self._following(node.split("/"))))


def rebirth_requests(events: list[Event]) -> list[Message]:
    """For the broker that the readings come from. Sparkplug has commands sent at QoS 0, and never retained."""
    return [
        Message(topic_of(event.node.split("/"), "NCMD"), rebirth_command(event.time))
        for event in events
        if isinstance(event, RebirthRequested)
    ]
