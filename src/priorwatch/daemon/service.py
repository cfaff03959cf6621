"""The daemon's life: start, connect and reconnect, reload, stop."""

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path

from priorwatch.config.document import ConfigError
from priorwatch.config.load import Config, load
from priorwatch.daemon.clock import SYSTEM_CLOCK, WallClock, steady
from priorwatch.daemon.garbage import collect_everything, collect_seldom, loading_streams
from priorwatch.daemon.health import NOT_CONNECTED, Health
from priorwatch.daemon.link import Connect, Link
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import Connection
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.output_session import OutputSession
from priorwatch.daemon.reader import Reader
from priorwatch.daemon.shared_session import SharedSession
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.output.sentences import counted

GOODBYE = 5.0
"""Seconds allowed for leaving the brokers cleanly. Docker kills after 10."""

CONNECT: Connect = partial(Connection.open, keeps_session=True)


class Service:
    def __init__(
        self, config: Config, store: Store, clock: WallClock = SYSTEM_CLOCK, connect: Connect = CONNECT
    ) -> None:
        self.settings = config.settings
        self.health = Health()
        self.page_url: str | None = None
        self.after_reload: list[Callable[[Engine], None]] = []
        self._inbox = Inbox(self.health, clock, config.settings.state.parent)
        self._outbox = Outbox(self.health)
        collect_seldom()
        with loading_streams():
            self._ledger = Ledger(store, self._outbox, config, clock())
        for cause in self._ledger.take_losses():
            self.health.note_loss(cause, clock())
        self.watchers = self._ledger.watchers
        self.consumers = self._ledger.consumers
        self.recorders = self._ledger.recorders
        self.digests = self._ledger.digests
        self.clock = clock
        self._connect = connect
        self._is_stopping = False
        self._must_leave = asyncio.Event()  # The brokers, for a stop or for others.

    @property
    def engine(self) -> Engine:
        """A reload replaces it."""
        return self._ledger.engine

    def stop(self) -> None:
        self._is_stopping = True
        self._must_leave.set()

    def command(self, label: str, payload: bytes) -> None:
        """Carry out a command as if it had come from the broker. It waits its turn, and is saved like any other."""
        self._ledger.commands.put(Message(self.engine.topics.commands + label, payload))
        self._inbox.wake()

    def reload(self, path: Path) -> None:
        """Change to the config in this file, or else to nothing."""
        try:
            config = load(path)
            with loading_streams():
                self._ledger.reconfigure(config)
        except (ConfigError, sqlite3.Error, ValueError) as error:
            self.health.reload_problem = f"the reload failed and changed nothing: {error}"
            log.error("%s", self.health.reload_problem)
            return
        for follow in self.after_reload:
            follow(self.engine)
        asyncio.get_running_loop().call_later(1.0, collect_everything)  # Once the old engine is out of use.
        old, new = self.settings, config.settings
        self.settings, self.health.reload_problem = new, ""
        log.info("reloaded %s", path)
        if (old.state, old.http) != (new.state, new.http):
            log.warning("`state` and `http` change only at a restart")
        if (old.mqtt, old.output) != (new.mqtt, new.output):
            self._must_leave.set()
        self._inbox.wake()

    async def run(self) -> None:
        """Monitor until `stop` is called."""
        async with asyncio.TaskGroup() as tasks:
            clock = tasks.create_task(self._inbox.lapses.keep_looking())
            while not self._is_stopping:
                self._must_leave.clear()
                await self._stay_connected(self._links())
            clock.cancel()
        try:
            self._ledger.commit(checkpoint=True)
        except sqlite3.Error as error:
            log.error("cannot save the state (%s); the broker still has what was not acknowledged", error)
        if unjudged := self._inbox.unjudged():
            log.warning("dropped %s at QoS 0 that there was no time to judge", counted(unjudged, "message"))
        log.info("stopped")

    async def _stay_connected(self, links: list[Link]) -> None:
        """The reader leaves first, so that its last outputs still go out."""
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(link.run()) for link in links]
            await self._must_leave.wait()
            deadline = steady() + GOODBYE
            for link, task in zip(links, tasks, strict=True):
                if link.finish():
                    await asyncio.wait([task], timeout=deadline - steady())
                task.cancel()

    def _links(self) -> list[Link]:
        mqtt, output, health, outbox = self.settings.mqtt, self.settings.output, self.health, self._outbox
        client_id, status = mqtt.client_id or self._ledger.client_id, mqtt.status()
        parts = self._ledger, self._inbox, outbox, health
        health.forget_brokers()
        reading = partial(Link, self._connect, mqtt, client_id, report=self._report_reader)
        if output is True:
            return [reading(status, lambda one: SharedSession(one, *parts), is_to_blame=outbox.trials.take_strike)]
        reader = reading(None, lambda one: Reader(one, *parts))
        if output is False:
            outbox.discard()
            return [reader]
        health.output_problem = f"the output broker is {NOT_CONNECTED}"
        publisher = Link(
            self._connect,
            output,
            output.client_id or f"{client_id}o",  # Both may be one broker, and MQTT promises only 23 characters.
            status,
            lambda one: OutputSession(one, *parts),
            self._report_output,
            outbox.trials.take_strike,
        )
        return [reader, publisher]

    def _report_reader(self, problem: str) -> None:
        if problem != self.health.broker_problem:
            log.warning("%s; trying again", problem)
        self.health.broker_problem = problem

    def _report_output(self, cause: str) -> None:
        problem = f"alarms are waiting for the output broker, {cause}"
        if problem != self.health.output_problem:
            log.warning("%s; trying again", problem)
        self.health.output_problem = problem
