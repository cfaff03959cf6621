"""The daemon's service, history and notifier on a real state file, with no broker and with time that takes none."""

import asyncio
import contextlib
import json

import pytest

from priorwatch.config.load import load
from priorwatch.daemon.history.keeper import History
from priorwatch.daemon.notify.notification import Medium, Undelivered
from priorwatch.daemon.notify.notifier import Notifier
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.file import open_state
from priorwatch.engine.messages import Message
from tests.rig.bench import NOW, encoded
from tests.rig.virtual import VirtualLoop

FREEZERS = {"freezer": {"topic": "freezer/+", "unit": "°C", "test": {"kind": "limit", "above": -15}}}
COLD = [-18.1, -17.9, -18.2, -18.0, -17.8, -18.1] * 3
WARM = [-5.1, -4.9, -5.0, -5.2] * 3


class Mailbox:
    """Stands in for an Apprise endpoint. It has a second recipient, which may be down while the first is not."""

    medium = Medium(3500)

    def __init__(self, name):
        self.name, self.received, self.tries, self.is_down, self.delay = name, [], 0, False, 0
        self.second_received, self.second_is_down = [], False
        self._read = 0

    async def send(self, notification, skip):
        self.tries += 1
        await asyncio.sleep(self.delay)
        if self.is_down:
            raise Undelivered("the connection was refused")
        if "first" not in skip:
            self.received.append(notification)
        if self.second_is_down:
            raise Undelivered("a recipient was refused", frozenset({"first"}) - skip)
        self.second_received.append(notification)

    def titles(self):
        """Those that have come since the last call."""
        new, self._read = self.received[self._read :], len(self.received)
        return [notification.title for notification in new]


class Station:
    def __init__(self, folder):
        self.config, self.mailboxes, self.clock_error = folder / "config.yaml", {}, 0.0
        self._stack, self._tasks = contextlib.ExitStack(), []
        self._began = asyncio.get_running_loop().time()

    def now(self):
        return NOW + asyncio.get_running_loop().time() - self._began + self.clock_error

    def mailbox(self, name="a"):
        """That of the URL json://<name>."""
        return self.mailboxes.setdefault(f"json://{name}", Mailbox(name))

    def body(self):
        return self.mailbox().received[-1].body

    def configure(self, monitors=FREEZERS, **settings):
        self.config.write_text(json.dumps({"timezone": "UTC", "state": "state.db", "monitors": monitors} | settings))

    def start(self, monitors=None, **settings):
        """With no arguments, the config stays as it is."""
        if monitors or settings or not self.config.exists():
            self.configure(monitors or FREEZERS, **settings)
        config = load(self.config)
        self.store = self._stack.enter_context(open_state(config.settings.state))
        self.service = Service(config, self.store, self.now)
        self.service.health.broker_problem = ""
        self.history = History(self.service, self.store)
        self.notifier = Notifier(self.service, self.store, lambda url, _: self.mailbox(url.get_secret_value()[7:]))
        self._tasks = [asyncio.create_task(work) for work in (self.history.run(), self.notifier.run())]
        return self

    async def stop(self):
        await asyncio.sleep(0)
        for task in self._tasks:
            task.cancel()
        outcomes = await asyncio.gather(*self._tasks, return_exceptions=True)
        self._stack.close()
        assert all(isinstance(outcome, asyncio.CancelledError) for outcome in outcomes), outcomes

    async def kill(self):
        """Nothing more is written."""
        self._stack.close()
        await self.stop()

    def reload(self, monitors=FREEZERS, **settings):
        self.configure(monitors, **settings)
        self.service.reload(self.config)
        assert not self.service.health.reload_problem

    def send(self, topic, *payloads):
        self.send_all([(topic, payload) for payload in payloads])

    def send_all(self, messages):
        self.service._ledger.take([(Message(t, encoded(p), time=self.now()), None) for t, p in messages])
        self.service._ledger.commit()

    async def report(self, topic, payloads, every=1):
        for payload in payloads:
            self.send(topic, payload)
            await asyncio.sleep(every)

    def command(self, label, text):
        self.send(f"priorwatch/command/{label}", text)

    async def wait(self, seconds):
        """Let time pass for the engine too."""
        for _ in range(20):
            await asyncio.sleep(seconds / 20)
            self.service.engine.advance(self.now())
            self.service._ledger.commit()


@pytest.fixture
async def station(tmp_path):
    assert isinstance(asyncio.get_running_loop(), VirtualLoop), "tests/daemon/conftest.py gives this fixture its loop"
    station = Station(tmp_path)
    yield station
    await station.stop()
