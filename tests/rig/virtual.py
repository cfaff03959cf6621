"""The daemon in virtual time, on a broker in memory: an hour passes in a moment, and always in the same way."""

import asyncio
import json
import selectors
from contextlib import ExitStack

from priorwatch.config.load import load
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.file import open_state
from tests.rig.memory_broker import MemoryBroker
from tests.rig.recording import START


class VirtualLoop(asyncio.SelectorEventLoop):
    """Where it would sleep until a timer, it moves its clock there instead."""

    def __init__(self):
        self._now = 0.0
        selector = selectors.SelectSelector()
        selector.select = self._skip
        super().__init__(selector)

    def time(self):
        return self._now

    def _skip(self, timeout):
        assert timeout is not None, "everything waits, and nothing will happen"
        self._now += timeout + 1e-6  # Work takes time too, or a wait for a rounding error would never end.
        return []


class World:
    """A broker, a daemon and their clocks. Time passes only within `wait` and the calls that use it."""

    def __init__(self, folder):
        self.folder, self.state = folder, folder / "priorwatch.db"
        self.broker = MemoryBroker()
        self.output = MemoryBroker()
        """The daemon reaches it if its config has `output`."""
        self.service = self.store = self._running = None
        self._loop, self._offset, self._stack = VirtualLoop(), START, ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._loop.close()

    def now(self):
        return self._loop.time() + self._offset

    def step_the_clock(self, seconds):
        self._offset += seconds

    def freeze(self, seconds):
        """As under SIGSTOP: time passes, and nothing runs."""
        self._loop._now += seconds

    def wait(self, seconds):
        self._loop.run_until_complete(asyncio.sleep(seconds))
        if self._running and self._running.done():
            self._running.result()

    def start(self, monitors=None, **settings):
        """Start the daemon, with the last config if none is given, and give it a second."""
        path = self._configure(monitors, settings)
        self.store = self._stack.enter_context(open_state(self.state))
        self.service = Service(load(path), self.store, self.now, self._connect)
        self._running = self._loop.create_task(self.service.run())
        self.wait(1)
        return self

    def _connect(self, settings, *rest):
        return (self.output if settings.section == "output" else self.broker).connect(settings, *rest)

    def reload(self, monitors, **settings):
        self._loop.call_soon(self.service.reload, self._configure(monitors, settings))
        self.wait(1)

    def _configure(self, monitors, settings):
        path = self.folder / "config.yaml"
        if monitors:
            path.write_text(json.dumps({"http": False, "timezone": "UTC", "monitors": monitors, **settings}))
        return path

    def stop(self):
        self.service.stop()
        self._loop.run_until_complete(self._running)
        self.kill()

    def kill(self):
        """Nothing more is written or acknowledged."""
        if self._running:
            self._running.cancel()
            self._loop.run_until_complete(asyncio.wait([self._running]))
        self._running = None
        self._stack.close()

    def publish(self, topic, *payloads, qos=1, every=0.0):
        """As a sensor does. After each payload, or else after the last, some time passes."""
        for payload in payloads:
            self.broker.publish(topic, str(payload).encode(), qos)
            if every:
                self.wait(every)
        self.wait(0 if every else 0.1)

    @property
    def health(self):
        return self.service.health

    @property
    def publishes_to(self):
        return self.broker if self.service.settings.output is True else self.output

    def payloads(self, start):
        """Those that the broker has passed on under `priorwatch/<start>`, decoded; None for an empty one."""
        heard = self.publishes_to.heard
        found = [payload for topic, payload in heard if f"{topic}/".startswith(f"priorwatch/{start}/")]
        return [json.loads(p) if p.startswith(b"{") else p.decode() or None for p in found]

    def states(self, label="m"):
        """Those announced, without repeats."""
        states = [alarm and alarm["state"] for alarm in self.payloads(f"alarm/{label}")]
        return [state for i, state in enumerate(states) if states[i - 1 : i] != [state]]

    def retained(self, start):
        payload = self.publishes_to.retained.get(f"priorwatch/{start}")
        return payload and (json.loads(payload)["state"] if payload.startswith(b"{") else payload.decode())

    def seq(self, label="m/a"):
        return self.service.engine.find(label).maths.seq
