"""The daemon's life: start, connect and reconnect, reload, stop."""

import asyncio
import gc
import itertools
import random
import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path

from priorwatch.config.document import ConfigError
from priorwatch.config.load import Config, load
from priorwatch.config.mqtt import Address, MqttSettings
from priorwatch.daemon.clock import SYSTEM_CLOCK, WallClock, steady
from priorwatch.daemon.garbage import collect_everything, collect_seldom, loading_streams
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.session import Session
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.output.sentences import counted

FIRST_RETRY = 0.25
LONGEST_RETRY = 10.0
STEADY = 5.0
"""A connection that has lasted this long resets the back-off."""

GOODBYE = 5.0
"""Seconds allowed for a clean stop. Docker kills after 10."""

Connect = Callable[[MqttSettings, Address, str, str], Awaitable[Connection]]
"""Opens a connection, given the client id and the topic of the will."""


class Service:
    def __init__(
        self, config: Config, store: Store, clock: WallClock = SYSTEM_CLOCK, connect: Connect = Connection.open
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
        self.consumers = self._ledger.consumers
        self.recorders = self._ledger.recorders
        self.clock = clock
        self._connect = connect
        self._session: Session | None = None
        self._stopping = asyncio.Event()

    @property
    def engine(self) -> Engine:
        """A reload replaces it."""
        return self._ledger.engine

    def stop(self) -> None:
        self._stopping.set()

    def command(self, label: str, payload: bytes) -> None:
        """Carry out a command as if it had come from the broker. It waits its turn, and is saved like any other."""
        self._inbox.put_own(self.engine.topics.commands + label, payload)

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
        if self._session and old.mqtt != new.mqtt:
            self._session.finish()
        self._inbox.wake()

    async def run(self) -> None:
        """Monitor until `stop` is called."""
        async with asyncio.TaskGroup() as tasks:
            clock = tasks.create_task(self._inbox.lapses.keep_looking())
            serving = tasks.create_task(self._stay_connected())
            await self._stopping.wait()
            if self._session:
                self._session.finish()
                await asyncio.wait([serving], timeout=GOODBYE)
            serving.cancel()
            clock.cancel()
        try:
            self._ledger.commit(checkpoint=True)
        except sqlite3.Error as error:
            log.error("cannot save the state (%s); the broker still has what was not acknowledged", error)
        if unjudged := self._inbox.unjudged():
            log.warning("dropped %s at QoS 0 that there was no time to judge", counted(unjudged, "message"))
        log.info("stopped")

    async def _stay_connected(self) -> None:
        delay = FIRST_RETRY
        for attempt in itertools.count():
            if self._stopping.is_set():
                return
            addresses = self.settings.mqtt.addresses()
            address, started = addresses[attempt % len(addresses)], steady()
            try:
                await self._serve(address)
            except BrokerError as error:
                problem = f"{address}: {error}"
                if problem != self.health.broker_problem:
                    log.warning("%s; trying again", problem)
                self.health.broker_problem = problem
                if self._outbox.trials.take_strike() or steady() - started > STEADY:
                    delay = FIRST_RETRY
                await asyncio.sleep(delay * random.uniform(0.75, 1.0) / len(addresses))
                delay = min(delay * 1.5, LONGEST_RETRY)

    async def _serve(self, address: Address) -> None:
        mqtt = self.settings.mqtt
        connection = await self._connect(mqtt, address, mqtt.client_id or self._ledger.client_id, mqtt.status())
        self.health.connections += 1
        log.info("connected to %s as %s, with MQTT %s", address, connection.client_id, connection.version)
        self._session = Session(connection, self._ledger, self._inbox, self._outbox, self.health)
        if mqtt != self.settings.mqtt:  # Reloaded while connecting.
            self._session.finish()
        farewell: Message | None = Message(mqtt.status(), b"offline", retain=True)
        try:
            await self._session.run()
            farewell, self.health.broker_problem = None, "disconnected"  # The session has said it.
        finally:
            self._session = None
            await connection.close(farewell)
            asyncio.get_running_loop().call_later(0.1, gc.collect)
