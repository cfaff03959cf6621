"""The work of one connection: subscribe, catch up, then judge, commit, publish and acknowledge in turn."""

import asyncio
import math
import sqlite3
from collections.abc import Callable
from functools import partial

from priorwatch.daemon.clock import LAPSE, steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import BrokerError, Connection, Packet
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.receipts import CONFIRM_EVERY
from priorwatch.daemon.state.ledger import CLOCK_EVERY, Ledger
from priorwatch.daemon.state.recovery import advance
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message

RETRY_DISK = 1.0
RETRY_SUBSCRIPTION = 30.0
STALL = 0.5
"""An answer this many seconds slower than usual means that the broker or the network stood still."""

SMALL_BATCH = 16
GATHER = 0.002
"""Flushing the disk costs a block or two however little was written, so after a small batch let the next one gather."""


class Session:
    def __init__(self, connection: Connection, ledger: Ledger, inbox: Inbox, outbox: Outbox, health: Health) -> None:
        self._connection = connection
        self._ledger = ledger
        self._inbox = inbox
        self._outbox = outbox
        self._health = health
        self._status_topic = ledger.engine.topics.status
        self._subscribed_for: Engine | None = None
        self._granted: set[str] = set()
        self._refused: list[str] = []
        self._ask_again = math.inf
        self._unconfirmed = CONFIRM_EVERY  # Nobody knows how many acknowledgements the last connection lost.
        self._round_trip = 0.0
        self._began = steady()
        self._finishing = False

    def finish(self) -> None:
        """Work off what has arrived, say goodbye, and let `run` return."""
        self._finishing = True
        self._inbox.wake()

    async def run(self) -> None:
        """Raise BrokerError if the connection is lost."""
        self._inbox.lapses.mark_lapse()
        listening = asyncio.create_task(self._connection.listen(self._inbox.put))
        working = asyncio.create_task(self._work())
        try:
            done, _ = await asyncio.wait([listening, working], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except BrokerError:
            self._outbox.trials.connection_lost()
            raise
        finally:
            listening.cancel()
            working.cancel()
            await asyncio.gather(listening, working, return_exceptions=True)
            self._inbox.drop_unacknowledged()
            self._outbox.readdress()

    async def _work(self) -> None:
        if not self._connection.session_present:
            self._ledger.forget_receipts()
        await self._save(self._ledger.commit)
        await self._subscribe()
        self._inbox.end_backlog_if_few()
        self._outbox.restore(self._ledger.retained())
        self._announce(b"online")
        while not self._finishing:
            await self._step()
            await self._await_work()

        stopped = self._inbox.lapses.now()
        while self._inbox and self._inbox.first_time() <= stopped:
            await self._step()
        await self._let_time_pass()
        await self._save(self._ledger.commit)
        self._announce(b"offline")
        await self._outbox.send(self._connection)
        while self._outbox.is_busy():
            await asyncio.sleep(0.01)

    async def _step(self) -> None:
        """A crash between any two of these lines loses nothing, and counts nothing twice."""
        packets: list[Packet] = []
        self._ledger.take(self._inbox.take(packets))
        self._health.streams_problem = self._ledger.engine.problem()
        judged = steady()
        await self._save(self._ledger.commit)
        await self._outbox.send(self._connection)
        await self._acknowledge(packets)
        if (blocked := steady() - judged) > LAPSE:  # Meanwhile the broker may have held readings back.
            self._ledger.engine.clock.discount(blocked)
            self._inbox.expect_backlog()

    async def _acknowledge(self, packets: list[Packet]) -> None:
        if not packets:
            return
        await self._connection.acknowledge(packets)
        self._unconfirmed += len(packets)
        if self._unconfirmed >= CONFIRM_EVERY:
            await self._connection.round_trip()
            self._unconfirmed = 0
        if len(packets) < SMALL_BATCH:
            await asyncio.sleep(GATHER)

    async def _await_work(self) -> None:
        """Until there is a message, a timer or a slice of a checkpoint, and see to what has come up meanwhile."""
        inbox, clock = self._inbox, self._ledger.engine.clock
        if inbox.needs_new_connection():
            await self._connection.round_trip()
            raise BrokerError("the broker sent more than its packet ids can tell apart, and must send the rest again")
        if inbox.lapses.has_backlog() and not inbox:
            await self._connection.round_trip()
            inbox.end_backlog_if_few()
        # Time counts only as far as the broker is known to have been there, so ask a young connection often.
        due = min(clock.next_due(), clock.wall() + min(max((steady() - self._began) / 8, 0.5), CLOCK_EVERY))
        await inbox.wait(0.0 if self._ledger.is_checkpointing() else due - inbox.lapses.now())
        if self._ledger.engine is not self._subscribed_for or steady() >= self._ask_again:
            await self._subscribe()
        if self._outbox.trials.pardon():
            self._outbox.restore(self._ledger.retained())
        if not inbox and inbox.lapses.now() >= due:
            await self._let_time_pass()

    async def _let_time_pass(self) -> None:
        """Hearing nothing is the sensors' silence only if the broker is there, so ask it first."""
        asked = self._inbox.lapses.now()
        await self._connection.round_trip()
        taken, patience = self._inbox.lapses.now() - asked, STALL + 4 * self._round_trip
        self._round_trip = min(taken, self._round_trip + STALL / 4)  # One stall is not what is usual.
        if taken > patience:
            self._ledger.engine.clock.resume(self._inbox.first_time())
            self._inbox.expect_backlog()
        elif not self._inbox:
            advance(self._ledger.engine, asked)

    async def _save(self, write: Callable[[], None]) -> None:
        """Go no further until it is on disk."""
        while True:
            try:
                write()
            except sqlite3.Error as error:
                if not self._health.disk_problem:
                    log.error("cannot save the state (%s); acknowledging nothing until there is room", error)
                self._health.disk_problem = f"cannot save the state: {error}"
                await asyncio.sleep(RETRY_DISK)
            else:
                if self._health.disk_problem:
                    log.info("the state is being saved again")
                self._health.disk_problem = ""
                return

    async def _subscribe(self) -> None:
        ledger, connection = self._ledger, self._connection
        engine = self._subscribed_for = ledger.engine
        wanted = engine.subscriptions()
        stale = sorted(set(ledger.subscriptions) - set(wanted))
        await self._save(partial(ledger.remember_subscriptions, wanted + stale))
        # Together, so that a filter which replaces another leaves no gap, and overlaps it only for an instant.
        refused, _ = await asyncio.gather(
            connection.subscribe([text for text in wanted if text not in self._granted]), connection.unsubscribe(stale)
        )
        await self._save(partial(ledger.remember_subscriptions, wanted))
        problem = f"the broker refused the subscription to {', '.join(refused)}: check its ACLs" if refused else ""
        if refused and refused != self._refused:
            log.error("%s", problem)
        self._granted, self._refused = set(wanted) - set(refused), refused
        self._ask_again = steady() + RETRY_SUBSCRIPTION if refused else math.inf
        self._health.broker_problem = problem

    def _announce(self, status: bytes) -> None:
        self._outbox.add([Message(self._status_topic, status, 1, True)])
