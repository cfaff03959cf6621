"""Staying connected to one broker."""

import asyncio
import gc
import itertools
import random
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Protocol

from priorwatch.config.mqtt import Address, BrokerSettings
from priorwatch.daemon.clock import steady
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from priorwatch.daemon.presence import OFFLINE
from priorwatch.engine.messages import Message

FIRST_RETRY = 0.25
LONGEST_RETRY = 10.0
STEADY = 5.0
"""A connection that has lasted this long resets the back-off."""

Connect = Callable[[BrokerSettings, Address, str, str | None], Awaitable[Connection]]
"""Opens a connection whose session is kept, given the client id and the topic of the will."""

Job = Coroutine[None, None, None]


class Work(Protocol):
    """What is done on one connection."""

    async def run(self) -> None:
        """Raise BrokerError if the connection is lost."""

    def finish(self) -> None:
        """Work off what is in hand, and let `run` return."""


@dataclass
class Link:
    connect: Connect
    broker: BrokerSettings
    client_id: str
    status_topic: str | None
    """None if nothing may be published here, not even a will."""
    begin: Callable[[Connection], Work]
    report: Callable[[str], None]
    """Is told why there is no connection."""
    is_to_blame: Callable[[], bool] = lambda: False
    """Whether a message of ours has ended the connection, so that the broker needs no time to recover."""
    _work: Work | None = field(default=None, init=False)
    _is_finishing: bool = field(default=False, init=False)

    def finish(self) -> bool:
        """Return whether there is a connection, and so whether `run` is worth waiting for."""
        self._is_finishing = True
        if self._work:
            self._work.finish()
        return self._work is not None

    async def run(self) -> None:
        addresses, delay = self.broker.addresses(), FIRST_RETRY
        for address in itertools.cycle(addresses):
            started = steady()
            try:
                await self._serve(address)
            except BrokerError as error:
                self.report(f"{address}: {error}")
            if self._is_finishing:
                return
            if self.is_to_blame() or steady() - started > STEADY:
                delay = FIRST_RETRY
            await asyncio.sleep(delay * random.uniform(0.75, 1.0) / len(addresses))
            delay = min(delay * 1.5, LONGEST_RETRY)

    async def _serve(self, address: Address) -> None:
        connection = await self.connect(self.broker, address, self.client_id, self.status_topic)
        log.info("connected to %s as %s, with MQTT %s", address, connection.client_id, connection.version)
        farewell = Message(self.status_topic, OFFLINE, retain=True) if self.status_topic else None
        try:
            self._work = self.begin(connection)
            await self._work.run()
            farewell = None  # The work has said it.
        finally:
            self._work = None
            await connection.close(farewell)
            asyncio.get_running_loop().call_later(0.1, gc.collect)


async def until_one_ends(*jobs: Job) -> None:
    """Run them side by side. The first to return or raise ends the others, and its outcome is the outcome."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
