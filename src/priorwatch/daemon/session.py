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
from priorwatch.daemon.presence import Presence
from priorwatch.daemon.restorer import Restorer
from priorwatch.daemon.state.ledger import CLOCK_EVERY, Ledger
from priorwatch.daemon.state.recovery import advance
from priorwatch.engine.engine import Engine
from priorwatch.engine.routing.own import BIRTH_TOPIC
from priorwatch.engine.routing.subscriptions import covers

RETRY_DISK = 1.0
FIRST_RETRY, LONGEST_RETRY = 2.0, 30.0
"""Seconds until a subscription that was refused is asked for again."""

SHORTEST_FULL_QUEUE = 100
"""No broker is expected to cut a backlog of fewer messages."""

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
        self._presence = Presence(connection, ledger.engine.topics.status, outbox, health)
        self._announced = asyncio.Event()
        self._restorer = Restorer(ledger, inbox, outbox, self._presence)
        self._caught_up = False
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
        inbox, outbox = self._inbox, self._outbox
        inbox.lapses.mark_lapse()
        inbox.status_topic, inbox.overhear = self._presence.topic, self._presence.hear
        outbox.deliveries.alarm_start = f"{self._ledger.engine.topics.prefix}/alarm/"
        self._ledger.connected(self._connection.session_present)
        self._note_limits()
        jobs = self._connection.listen(inbox.put), outbox.watch(self._connection, inbox.wake), self._work()
        tasks = [asyncio.create_task(job) for job in (*jobs, self._announce())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except BrokerError:
            outbox.trials.connection_lost()
            raise
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            inbox.drop_unacknowledged()
            outbox.readdress()

    def _note_limits(self) -> None:
        limits = self._connection.offer.limits()
        for limit in limits:
            if limit not in self._health.limits:
                log.warning("%s", limit)
        self._health.limits = limits

    async def _work(self) -> None:
        await self._commit()
        await self._subscribe()
        self._inbox.end_backlog_if_few()
        await self._presence.announce()
        self._announced.set()
        await self._look_past_the_backlog()
        while not self._finishing:
            await self._step()
            await self._await_work()

        await self._restorer.wait_for_probe()
        stopped = self._inbox.lapses.now()
        while self._inbox and self._inbox.first_time() <= stopped:
            await self._step()
        await self._let_time_pass()
        await self._commit()
        if not self._restorer.is_done:
            self._restorer.restore()
        await self._presence.leave()
        while self._outbox.is_busy():
            await self._outbox.send(self._connection)
            await asyncio.sleep(0.01)

    async def _look_past_the_backlog(self) -> None:
        """On MQTT 5 a broker may send its whole queue at once. A gap at its end is then found in the same step."""
        if self._connection.version == "5" and len(self._inbox) >= SHORTEST_FULL_QUEUE:
            await self._presence.probe()
            await self._presence.end_probe()
            await self._connection.round_trip()
            await self._step(in_haste=False)

    async def _announce(self) -> None:
        """Apart from the work, which a full disk or a slow broker holds up."""
        await self._announced.wait()
        await self._presence.keep_true(lambda: self._restorer.is_done, lambda: self._caught_up and not self._inbox)

    async def _step(self, in_haste: bool = True) -> None:
        """A crash between any two of these lines loses nothing, and counts nothing twice."""
        packets: list[Packet] = []
        self._ledger.take(self._inbox.take(packets, in_haste), in_haste)
        self._health.streams_problem = self._ledger.engine.problem()
        judged = steady()
        await self._commit()
        await self._outbox.send(self._connection)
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
        """Until there is a message, a timer or a slice of a checkpoint, and see to what has come up meanwhile."""
        inbox, clock = self._inbox, self._ledger.engine.clock
        if inbox.needs_new_connection():
            await self._connection.round_trip()
            raise BrokerError("the broker sent too much at once, and must send the rest again")
        if not inbox and (inbox.lapses.has_backlog() or self._restorer.awaits_backlog()):
            await self._connection.round_trip()
            inbox.end_backlog_if_few()
            self._note_if_caught_up()
        await self._restorer.go_on(self._caught_up)
        # Time counts only as far as the broker is known to have been there, so ask a young connection often.
        due = min(clock.next_due(), clock.wall() + min(max((steady() - self._began) / 8, 0.5), CLOCK_EVERY))
        wait = min(due - inbox.lapses.now(), min(self._restorer.next_due(), self._ask_again) - steady())
        await inbox.wait(0.0 if self._ledger.is_checkpointing() else wait)
        if self._ledger.engine is not self._subscribed_for or steady() >= self._ask_again:
            await self._subscribe()
        if not inbox and inbox.lapses.now() >= due:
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
        ledger, connection = self._ledger, self._connection
        engine = self._subscribed_for = ledger.engine
        wanted = engine.subscriptions()
        stale = sorted(set(ledger.subscriptions) - set(wanted))
        await self._save(partial(ledger.remember_subscriptions, wanted + stale))
        if stale:
            ledger.receipts.expect_overlap()
        # Together, so that a filter which replaces another leaves no gap, and overlaps it only for an instant.
        refused, _ = await asyncio.gather(
            connection.subscribe([text for text in wanted if text not in self._granted]), connection.unsubscribe(stale)
        )
        await self._save(partial(ledger.remember_subscriptions, wanted))
        await self._presence.follow(is_covered=any(covers(text, self._presence.topic) for text in wanted))
        commands, remedy = f"{engine.topics.commands}#", "check its ACLs"
        self._granted = set(wanted) - set(refused)
        self._presence.is_deaf = bool(refused) and not self._granted - {commands, BIRTH_TOPIC}
        if not connection.offer.wildcards:
            refused = [text for text in refused if text != commands]  # That is among the limits.
            remedy += ", and name each topic, as it offers no wildcards"
        problem = f"the broker refused the subscription to {', '.join(refused[:20])}: {remedy}" if refused else ""
        if refused and refused != self._refused:
            log.error("%s", problem)
        self._refused = refused
        delay = min(max(steady() - self._began, FIRST_RETRY), LONGEST_RETRY)
        self._ask_again = steady() + delay if refused else math.inf
        self._health.broker_problem = problem
