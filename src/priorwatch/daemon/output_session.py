"""The work of a connection to the output broker: publish what the reader has committed, and bring it the commands."""

import asyncio

from priorwatch.daemon.clock import steady
from priorwatch.daemon.health import NOT_CONNECTED, Health
from priorwatch.daemon.link import until_one_ends
from priorwatch.daemon.mqtt.client_internals import hollow_out
from priorwatch.daemon.mqtt.connection import Connection, Packet
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.subscriptions import Subscriptions
from priorwatch.daemon.publisher import Publisher
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.own import DISCOVERY_START, is_home_assistant_start

BROKER = "the output broker"
TICK = 0.25


class OutputSession:
    """The `inbox` is the reader's. Nothing here waits for the reader, and the reader waits for nothing here."""

    def __init__(self, connection: Connection, ledger: Ledger, inbox: Inbox, outbox: Outbox, health: Health) -> None:
        self._connection = connection
        self._ledger = ledger
        self._inbox = inbox
        self._outbox = outbox
        self._health = health
        self._publisher = Publisher(connection, ledger, outbox, health, outbox.has_news.set)
        self._subscriptions = Subscriptions(connection, BROKER)
        self._asked_for: list[str] = []
        self._caught_up = False
        self._owes_discovery = False
        self._finishing = False

    def finish(self) -> None:
        self._finishing = True
        self._outbox.has_news.set()

    async def run(self) -> None:
        connection, publisher = self._connection, self._publisher
        self._ledger.commands.connected(connection.session_present)
        self._health.output_limits = self._health.noted(connection.offer.limits(BROKER, reads=False))
        with publisher.connected():
            jobs = connection.listen(self._receive), self._send(), self._acknowledge(), self._tend()
            await until_one_ends(*jobs, *publisher.jobs(is_idle=lambda: True))

    def _receive(self, packet: Packet) -> None:
        if packet.retain or packet.topic == self._publisher.presence.topic:
            self._publisher.presence.hear(packet)
        message = Message(packet.topic, packet.payload, retain=packet.retain, delayed=not self._caught_up)
        self._owes_discovery |= is_home_assistant_start(message)
        if packet.qos or message.topic.startswith(self._ledger.engine.topics.commands):
            hollow_out(packet)
            self._ledger.commands.put(message, packet if packet.qos else None)
            self._inbox.wake()

    async def _send(self) -> None:
        while not self._finishing:
            self._outbox.has_news.clear()
            await self._publisher.send()
            await self._outbox.has_news.wait()
        await self._publisher.leave()
        await self._connection.acknowledge(self._ledger.commands.take_committed())

    async def _acknowledge(self) -> None:
        while True:
            await self._ledger.commands.has_committed.wait()
            await self._connection.acknowledge(self._ledger.commands.take_committed())

    async def _tend(self) -> None:
        await self._publisher.presence.follow(is_covered=False)
        await self._subscribe()
        await self._connection.round_trip()
        self._caught_up = True
        while self._health.broker_problem == NOT_CONNECTED:  # Until then, it is not known whether we are online.
            await asyncio.sleep(TICK / 10)
        if not self._finishing:
            await self._publisher.announce()
        while True:
            if not (self._health.disk_problem or self._finishing):
                self._see_to_retained()
            await asyncio.sleep(TICK)
            await self._subscribe()

    def _see_to_retained(self) -> None:
        """The readings' backlog comes first, so that a stream is not restored as it was long ago."""
        restorer = self._publisher.restorer
        if not restorer.is_done:
            if restorer.is_overdue() or not (self._health.is_deaf or self._inbox.lapses.has_backlog()):
                self._owes_discovery = False
                restorer.restore()
            return
        restorer.resend_failures()
        if self._owes_discovery:
            self._owes_discovery = False
            self._outbox.add([one for one in self._ledger.retained() if one.topic.startswith(DISCOVERY_START)])

    async def _subscribe(self) -> None:
        topics, commands, subscriptions = self._ledger.engine.topics, self._ledger.commands, self._subscriptions
        wanted = topics.subscriptions()
        if wanted != self._asked_for or steady() >= subscriptions.ask_again:
            await subscriptions.change(wanted, sorted(set(commands.subscriptions) - set(wanted)), topics.all_commands)
            self._asked_for, commands.subscriptions = wanted, tuple(wanted)
            self._health.output_problem = subscriptions.problem
