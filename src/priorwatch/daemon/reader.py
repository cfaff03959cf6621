"""The reading side of a connection: subscribe, catch up, then judge, commit, pass on and acknowledge in turn."""

import asyncio
import math
import sqlite3
from collections.abc import Callable
from functools import partial

from priorwatch.daemon.clock import LAPSE, steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.link import Job, until_one_ends
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import BrokerError, Connection, Packet
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.receipts import CONFIRM_EVERY
from priorwatch.daemon.mqtt.subscriptions import Subscriptions
from priorwatch.daemon.state.ledger import CLOCK_EVERY, Ledger
from priorwatch.daemon.state.recovery import advance
from priorwatch.engine.engine import Engine

RETRY_DISK = 1.0

STALL = 0.5
"""An answer this many seconds slower than usual means that the broker or the network stood still."""

SMALL_BATCH = 16
GATHER = 0.002
"""Flushing the disk costs a block or two however little was written, so after a small batch let the next one gather."""


class Reader:
    """It never publishes. The outputs stay in the outbox, for an `OutputSession` if there is one."""

    def __init__(self, connection: Connection, ledger: Ledger, inbox: Inbox, outbox: Outbox, health: Health) -> None:
        self._connection = connection
        self._ledger = ledger
        self._inbox = inbox
        self._outbox = outbox
        self._health = health
        self._subscriptions = Subscriptions(connection)
        self._subscribed_for: Engine | None = None
        self._caught_up = False
        self._unconfirmed = CONFIRM_EVERY  # Nobody knows how many acknowledgements the last connection lost.
        self._round_trip = 0.0
        self._began = steady()
        self._finishing = False

    def finish(self) -> None:
        self._finishing = True
        self._inbox.wake()

    async def run(self) -> None:
        inbox, health = self._inbox, self._health
        health.connections += 1
        health.limits = health.noted(self._limits())
        inbox.lapses.mark_lapse()
        self._ledger.connected(self._connection.session_present)
        try:
            await until_one_ends(self._connection.listen(inbox.put), self._work(), *self._other_jobs())
            health.broker_problem = "disconnected"
        finally:
            health.is_deaf = True
            inbox.drop_unacknowledged()

    async def _work(self) -> None:
        await self._commit()
        await self._subscribe()
        self._inbox.end_backlog_if_few()
        await self._begin()
        while not self._finishing:
            await self._step()
            await self._await_work()
        await self._end()

    # `SharedSession`, which also publishes on this connection, overrides the methods from here to `_end`.

    def _limits(self) -> list[str]:
        return self._connection.offer.limits(publishes=False)

    def _other_jobs(self) -> list[Job]:
        return []

    def _filters(self, engine: Engine) -> list[str]:
        return engine.subscriptions(with_own=False)

    async def _note_subscriptions(self, filters: list[str]) -> None:
        """They have just changed to these."""

    async def _begin(self) -> None:
        """It is subscribed, and has judged nothing yet."""

    async def _pass_on(self, can_wait: int) -> None:
        """The outbox has new outputs. `can_wait` counts the QoS 1 messages that led to them."""
        await self._outbox.keep_within_bounds(can_wait)

    def _awaits_backlog(self) -> bool:
        return not self._caught_up or self._inbox.lapses.has_backlog()

    async def _between_steps(self) -> float:
        """All is committed. Return when to be called again, if no message comes first."""
        return math.inf

    async def _end(self) -> None:
        """Work off what had arrived."""
        stopped = self._inbox.lapses.now()
        while self._inbox and self._inbox.first_time() <= stopped:
            await self._step()
        await self._let_time_pass()
        self._ledger.take([])
        await self._commit()

    async def _step(self, in_haste: bool = True) -> None:
        """A crash between any two of these lines loses nothing, and counts nothing twice."""
        packets: list[Packet] = []
        self._ledger.take(self._inbox.take(packets, in_haste), in_haste)
        self._health.streams_problem = self._ledger.engine.problem()
        judged = steady()
        await self._commit()
        await self._pass_on(can_wait=len(packets))
        await self._acknowledge(packets)
        if (blocked := steady() - judged) > LAPSE:  # Meanwhile the broker may have held readings back.
            self._ledger.engine.clock.discount(blocked)
            self._inbox.expect_backlog()

    async def _commit(self) -> None:
        for cause in self._ledger.take_losses():
            self._health.note_loss(cause, self._inbox.lapses.now())
        await self._save(self._ledger.commit)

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
        """Until there is a message, a command, a timer or a slice of a checkpoint. See to what comes up meanwhile."""
        inbox, clock = self._inbox, self._ledger.engine.clock
        if inbox.needs_new_connection():
            await self._connection.round_trip()
            raise BrokerError("the broker sent too much at once, and must send the rest again")
        if not inbox and self._awaits_backlog():
            await self._connection.round_trip()
            inbox.end_backlog_if_few()
            self._note_if_caught_up()
        call_again = await self._between_steps()
        # Time counts only as far as the broker is known to have been there, so ask a young connection often.
        due = min(clock.next_due(), clock.wall() + min(max((steady() - self._began) / 8, 0.5), CLOCK_EVERY))
        wait = min(due - inbox.lapses.now(), min(call_again, self._subscriptions.ask_again) - steady())
        await inbox.wait(0.0 if self._ledger.is_checkpointing() else wait)
        if self._ledger.engine is not self._subscribed_for or steady() >= self._subscriptions.ask_again:
            await self._subscribe()
        if not inbox and (inbox.lapses.now() >= due or self._ledger.commands):
            await self._let_time_pass()

    def _note_if_caught_up(self) -> None:
        """After an answer from the broker, which comes behind whatever it had for us."""
        if not self._inbox:
            self._caught_up = True
            self._ledger.receipts.caught_up()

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
            self._note_if_caught_up()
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
        ledger, subscriptions = self._ledger, self._subscriptions
        engine = self._subscribed_for = ledger.engine
        wanted = self._filters(engine)
        stale = sorted(set(ledger.subscriptions) - set(wanted))
        await self._save(partial(ledger.remember_subscriptions, wanted + stale))
        if stale:
            ledger.receipts.expect_overlap()
        await subscriptions.change(wanted, stale, engine.topics.all_commands)
        await self._save(partial(ledger.remember_subscriptions, wanted))
        await self._note_subscriptions(wanted)
        await self._connection.round_trip()  # What the broker had for us is in the inbox then.
        for_monitors = subscriptions.granted - set(engine.topics.subscriptions())
        self._health.is_deaf = subscriptions.granted != set(wanted) and not for_monitors
        self._health.broker_problem = subscriptions.problem
