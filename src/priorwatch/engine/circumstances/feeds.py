"""The ways by which a signal on a topic of its own reaches its monitor."""

from collections.abc import Iterable
from typing import Any

from priorwatch.engine.circumstances.given import Given
from priorwatch.engine.decode.decoder import MOST_RECORDS
from priorwatch.engine.decode.sparkplug import Report, SparkplugDecoder
from priorwatch.engine.messages import Message, Rejected
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.routing.topics import Router
from priorwatch.engine.sparkplug_host import Follower, SparkplugHost


class GivenFeed:
    def __init__(self, monitor: Monitor, given: Given) -> None:
        self.given = given
        self.source = given.rule.source
        self._monitor = monitor
        self._messages = 0

    def take(self, message: Message) -> None:
        levels = message.topic.split("/")
        if self.source.excludes(levels):
            return
        name = self.source.filter.name(levels)
        try:
            document = self.source.decoder.decode(message)
        except Rejected as cause:
            self.complain(message, self.given.unreadable(name, cause))
        else:
            self.read(name, document, message)

    def read(self, name: str, document: Any, message: Message) -> None:
        source, given, samples = self.source, self.given, []
        self._messages += 1
        for position, record in enumerate(source.records(document)[:MOST_RECORDS]):
            try:
                sample = given.sample(source, record, source.stream_name(record, source.name_at(name, position)))
            except Rejected as cause:
                self.complain(message, cause)
                continue
            sample.time = message.time
            if source.time is not None and not sample.skip:
                self._monitor.sampler.stamp(sample, source.time.find(record), message)
            samples.append(sample)
        for sample in sorted(samples, key=lambda one: one.time):
            given.take(sample, message, self._messages)

    def complain(self, message: Message, cause: Rejected) -> None:
        self._monitor.stats.reject(message.topic, str(cause))


class GivenFeeds:
    """Those of all the monitors. `filters` are the topics that they need, apart from Sparkplug's."""

    def __init__(self, monitors: Iterable[Monitor], sparkplug: SparkplugHost) -> None:
        self.filters: list[str] = []
        self._router: Router[GivenFeed] = Router()
        for monitor in monitors:
            signals = monitor.comparer.given if monitor.comparer else []
            for feed in [GivenFeed(monitor, given) for given in signals if given.rule.is_apart]:
                if isinstance(feed.source.decoder, SparkplugDecoder):
                    sparkplug.add(GivenFollower(feed))
                else:
                    self.filters.append(feed.source.filter.text)
                    self._router.add(feed.source.filter.levels, feed)

    def receive(self, message: Message) -> bool:
        """Return whether the message was on a signal's topic."""
        feeds = self._router.match(message.topic.split("/"))
        for feed in feeds:
            feed.take(message)
        return bool(feeds)


class GivenFollower(Follower):
    """A Sparkplug metric stands until its sender dies, or is born again."""

    def __init__(self, feed: GivenFeed) -> None:
        super().__init__(feed.source)
        self._feed = feed

    def take(self, report: Report, message: Message) -> None:
        feed, is_wanted, name = self._feed, self.wants(report.sender), self.senders.name(report.sender)
        if is_wanted and report.fault:
            feed.complain(message, feed.given.unreadable(name, Rejected(report.fault)))
        if report.ended and (is_wanted or not report.device):
            feed.given.withdraw_beneath(name)
        if is_wanted:
            feed.read(name, report.records, message)
