"""A broker in memory that behaves as Mosquitto does, and a stand-in for the daemon's connection to it."""

import asyncio
import copy
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

from paho.mqtt.client import topic_matches_sub

from priorwatch.daemon.mqtt.connection import PATIENCE, BrokerError
from priorwatch.daemon.mqtt.reasons import Offer

ROUND_TRIP = 0.002

# What `MemoryBroker.verdict` may give for a publication, besides a reason code.
TAKE, DISCARD, IGNORE = "passed on", "acknowledged and thrown away", "never answered"


@dataclass
class Session:
    filters: dict = field(default_factory=dict)
    queue: deque = field(default_factory=deque)
    """What has not been acknowledged."""
    last_id: int = 0


class MemoryBroker:
    """It has one client, the daemon. All that it passes on is `heard`."""

    def __init__(self):
        self.heard, self.retained, self.session, self.link = [], {}, None, None
        self.is_up, self.version, self.offer = True, "5", Offer()
        self.most_queued, self.window = 1_000_000, 65535
        self.verdict = lambda topic: TAKE
        self.is_readable = lambda topic: True

    async def connect(self, mqtt, address, client_id, will):
        await asyncio.sleep(ROUND_TRIP)
        if not self.is_up:
            raise BrokerError("the connection was refused")
        self.link, self.session = Link(self, client_id, will, self.session is not None), self.session or Session()
        return self.link

    def publish(self, topic, payload, qos=1, retain=False):
        self.heard.append((topic, payload))
        if retain:
            self.retained[topic] = payload
            if not payload:
                del self.retained[topic]
        filters = self.session.filters.items() if self.session else ()
        if granted := [most for text, most in filters if topic_matches_sub(text, topic)]:
            self.deliver(topic, payload, min(qos, max(granted)), False)

    def deliver(self, topic, payload, qos, retain):
        if not self.is_readable(topic):
            return
        session = self.session
        packet = SimpleNamespace(
            topic=topic, payload=payload, qos=qos, retain=retain, dup=False, mid=None, properties=None
        )
        if qos:
            packet.mid = session.last_id = session.last_id % 65535 + 1
            if len(session.queue) < self.most_queued + (self.window if self.link else 0):
                session.queue.append(packet)
        elif self.link:
            self.link.at_once.append(packet)
        if self.link:
            self.link.stirred.set()

    def save(self):
        """Return what `crash` goes back to."""
        return copy.deepcopy((self.retained, self.session))

    def crash(self, saved=None):
        self.hang_up()
        self.retained, self.session = copy.deepcopy(saved) or ({}, None)

    def hang_up(self):
        if self.link:
            self.link.end()


@dataclass
class Answer:
    verdict: object

    def is_done(self):
        return self.verdict != IGNORE

    def exception(self):
        return Exception(self.verdict) if isinstance(self.verdict, int) else None


class Link:
    """Stands in for `Connection`."""

    def __init__(self, broker, client_id, will, session_present):
        self.client_id, self.session_present = client_id, session_present
        self.version, self.offer = broker.version, broker.offer
        self.at_once, self.stirred, self.is_dead = deque(), asyncio.Event(), False
        self._broker, self._will, self._in_flight = broker, will, 0

    def end(self, with_will=True):
        if self._broker.link is self:
            self._broker.link = None
            self.stirred.set()
            if with_will and self._will and self._broker.verdict(self._will) == TAKE:
                self._broker.publish(self._will, b"offline", 1, True)

    async def close(self, farewell=None):
        self.end(with_will=farewell is not None)

    async def listen(self, receive):
        while self._check():
            self.stirred.clear()
            queue = self._broker.session.queue
            for packet in [] if self.is_dead else list(queue)[self._in_flight : self._broker.window]:
                self._in_flight += 1
                receive(copy.copy(packet))
                packet.dup = True
            while self.at_once and not self.is_dead:
                receive(self.at_once.popleft())
            await self.stirred.wait()

    async def subscribe(self, filters, qos=1, echo=False):
        broker = self._broker
        await self.round_trip()
        refused = [text for text in filters if not self.offer.wildcards and {"+", "#"} & set(text)]
        for text in (text for text in filters if text not in refused):
            broker.session.filters[text] = qos
            for topic, payload in broker.retained.items():
                if topic_matches_sub(text, topic):
                    broker.deliver(topic, payload, qos, True)
        return refused

    async def unsubscribe(self, filters):
        await self.round_trip()
        for text in filters:
            self._broker.session.filters.pop(text, None)

    async def round_trip(self):
        await asyncio.sleep(PATIENCE if self.is_dead else ROUND_TRIP)
        if self.is_dead:
            raise BrokerError("the broker does not answer")
        self._check()

    async def acknowledge(self, packets):
        self._check()
        for packet in [] if self.is_dead else packets:
            assert self._broker.session.queue.popleft().mid == packet.mid
            self._in_flight -= 1
        self.stirred.set()

    async def publish(self, parcel, most=None):
        self._check()
        parcel.reason_of = lambda error: error.args[0]
        for _ in range(len(parcel.unsent) if most is None else most):
            message = parcel.unsent.popleft()
            verdict = IGNORE if self.is_dead else self._broker.verdict(message.topic)
            if verdict == TAKE:
                self._broker.publish(message.topic, message.payload, message.qos, message.retain)
            if message.qos:
                parcel.unanswered.append((message, Answer(verdict)))

    def _check(self):
        if self._broker.link is not self:
            raise BrokerError("the connection was closed")
        return True
