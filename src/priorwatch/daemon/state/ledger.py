"""The engine made durable: the one commit point.

The engine is deterministic, so a commit needs to hold only the messages that it was given. Now and then a
sweep saves the streams themselves and trims that journal; after a crash, the journal is played again.
"""

import math
import secrets
import time
from collections.abc import Iterable

import orjson

from priorwatch.config.load import Config, settings_from_rules
from priorwatch.daemon.logs import log_note
from priorwatch.daemon.mqtt.inbox import Delivery
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.receipts import Receipts
from priorwatch.daemon.state.checkpoint import Sweep
from priorwatch.daemon.state.recovery import load_streams, receive, recover
from priorwatch.daemon.state.store import Step, Store
from priorwatch.engine.messages import Message

# A sweep is due when the journal holds this many seconds of the engine's work, bytes, or seconds of time.
MOST_WORK = 5.0
MOST_BYTES = 64 << 20
MOST_AGE = 3600.0
SLICE = 0.015

CLOCK_EVERY = 60.0
"""With nothing else to commit, how much silence a crash may forget."""


class Ledger:
    """`take` changes memory alone. What the engine gives out reaches the outbox only through `commit`."""

    def __init__(self, store: Store, outbox: Outbox, config: Config, now: float) -> None:
        self._store = store
        self._outbox = outbox
        self._taken: list[Message] = []
        self._last_row = self._trimmed = 0
        self._work = self._bytes = self._swept = self._committed = 0.0
        self._must_checkpoint = False
        self.sweep: Sweep | None = None
        self.client_id: str = store.fact("client_id") or f"priorwatch{secrets.token_hex(6)}"
        self.subscriptions: list[str] = orjson.loads(store.fact("subscriptions") or "[]")

        # The journal is played under the rules that it was written under; a change of rules is then a reload.
        self._rules: str = store.fact("rules") or config.rules
        self.engine = (config.settings if self._rules == config.rules else settings_from_rules(self._rules)).engine()
        self._receipts = Receipts(recover(self.engine, store, now))
        for row, messages in store.outbox():
            outbox.add(messages, row)
            self._last_row = row
        if self._rules != config.rules or not store.fact("rules"):
            self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        """Change to new rules, keeping what was learned wherever it still applies. If this raises, nothing changed."""
        self.commit(checkpoint=True)
        if config.rules == self._rules:
            return
        old, old_rules = self.engine, self._rules
        new = config.settings.engine()
        new.clock.now, new.clock.away = old.clock.now, old.clock.away
        load_streams(new, self._store)
        before = {message.topic: message.payload for message in old.retained()}
        changed = [message for message in new.retained() if before.pop(message.topic, None) != message.payload]
        new.outputs.messages += [Message(topic, b"", 1, True) for topic in before] + changed
        self.engine, self._rules = new, config.rules
        try:
            self.commit(checkpoint=True)
        except BaseException:
            self.engine, self._rules = old, old_rules
            raise

    def take(self, batch: Iterable[Delivery]) -> None:
        started, is_new = time.perf_counter(), self._receipts.is_new
        for message, packet in batch:
            if not message.topic:
                self.engine.clock.resume(message.time)
            elif (packet is None or is_new(packet)) and receive(self.engine, message):
                self._taken.append(message)
        self._work += time.perf_counter() - started

    def forget_receipts(self) -> None:
        """The broker has lost the session, so its packet ids start anew. The next commit records that."""
        if self._receipts.kept:
            self._receipts.kept.clear()
            self._must_checkpoint = True

    def remember_subscriptions(self, subscriptions: list[str]) -> None:
        """A session keeps its subscriptions, and only we can know which are no longer wanted."""
        if subscriptions != self.subscriptions:
            with self._store.transaction():
                self._store.set_fact("subscriptions", orjson.dumps(subscriptions).decode())
            self.subscriptions = subscriptions

    def commit(self, checkpoint: bool = False) -> None:
        """Save in one transaction, then release the outputs. If it raises sqlite3.Error, it can be tried again.

        A `checkpoint` is a whole sweep at once.
        """
        clock = self.engine.clock
        checkpoint |= self._must_checkpoint
        due = self._work > MOST_WORK or self._bytes > MOST_BYTES or clock.now - self._swept > MOST_AGE
        sweep = Sweep(self.engine) if checkpoint or (due and not self.sweep) else self.sweep
        promised = [message for message in self.engine.outputs.messages if message.qos]
        synced = checkpoint or bool(promised or self._receipts.unsaved)
        delivered = self._outbox.delivered()
        if synced or sweep or self._taken or clock.now - self._committed >= CLOCK_EVERY:
            with self._store.transaction(synced):
                finished = self._write_step(sweep, math.inf if checkpoint else SLICE)
                if delivered > self._trimmed:
                    self._store.trim_outbox(delivered)
                if promised:
                    self._store.add_to_outbox(self._last_row + 1, promised)
            if sweep:
                sweep.committed()
            if finished:
                self._work, self._bytes, self._swept = 0.0, 0.0, clock.now
            self.sweep, self._must_checkpoint = None if finished else sweep, False
            self._last_row += bool(promised)
            self._trimmed, self._committed, self._taken = delivered, clock.now, []
            self._receipts.saved()

        messages, notes = self.engine.outputs.take()
        self._outbox.add(messages, self._last_row if promised else 0)
        for note in notes:
            log_note(note)

    def _write_step(self, sweep: Sweep | None, seconds: float) -> bool:
        """Return whether the sweep is finished."""
        clock, store = self.engine.clock, self._store
        step, size = store.add_step(Step(clock.now, clock.away, self._taken, self._receipts.unsaved))
        self._bytes += size
        if not sweep or not sweep.write(store, step, seconds):
            return False
        store.add_step(Step(clock.now, clock.away, [], self._receipts.kept))  # Those of the steps just trimmed.
        store.set_fact("client_id", self.client_id)
        store.set_fact("rules", self._rules)
        return True
