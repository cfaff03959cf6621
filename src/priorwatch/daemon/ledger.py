"""The engine made durable: the one commit point.

The engine is deterministic, so a commit needs to hold only the messages that it was given. Now and then a
checkpoint writes the streams themselves and empties that journal; after a crash, the journal is played again.
"""

import math
import secrets
import time

import orjson

from priorwatch.config.load import Config, settings_from_rules
from priorwatch.daemon.inbox import Delivery
from priorwatch.daemon.logs import Seldom, log_note
from priorwatch.daemon.outbox import Outbox
from priorwatch.daemon.receipts import Receipts
from priorwatch.daemon.store import Step, Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message

# A checkpoint is due when the journal holds this many seconds of the engine's work, bytes, or seconds of time.
MOST_WORK = 4.0
MOST_BYTES = 32 << 20
MOST_AGE = 3600.0

CLOCK_EVERY = 60.0
"""With nothing else to commit, how much silence a crash may forget."""


class Ledger:
    """`take` changes memory alone. What the engine gives out reaches the outbox only through `commit`."""

    def __init__(self, store: Store, outbox: Outbox, config: Config) -> None:
        self._store = store
        self._outbox = outbox
        self._receipts = Receipts()
        self._faults = Seldom()
        self._taken: list[Message] = []
        self._last_row = self._trimmed = 0
        self._work = self._bytes = 0.0
        self._checkpointed = self._committed = 0.0
        self.client_id: str = store.fact("client_id") or f"priorwatch{secrets.token_hex(6)}"
        self.subscriptions: list[str] = orjson.loads(store.fact("subscriptions") or "[]")

        # The journal is played under the rules that it was written under; a change of rules is then a reload.
        self._rules: str = store.fact("rules") or config.rules
        settings = config.settings if self._rules == config.rules else settings_from_rules(self._rules)
        self.engine = self._loaded(settings.engine(), store.fact("now") or time.time(), store.fact("away") or 0.0)
        self._play_journal()
        for self._last_row, messages in store.outbox():
            outbox.add(messages, self._last_row)
        self.engine.clock.resume(time.time())
        self.reconfigure(config)

    def _loaded(self, engine: Engine, now: float, away: float) -> Engine:
        engine.clock.now, engine.clock.away = now, away
        self._store.load_streams(engine)
        engine.start()
        return engine

    def _play_journal(self) -> None:
        engine, outputs = self.engine, self.engine.outputs
        outputs.posteriors = outputs.decisions = False  # What was to be sent is in the outbox.
        for step in self._store.journal():
            engine.clock.away = step.away
            for message in step.messages:
                self._receive(message)
            engine.advance(step.until)
            self._receipts.kept.extend(step.receipts)
            outputs.take()
        outputs.posteriors = outputs.decisions = True
        engine.start()

    def reconfigure(self, config: Config) -> None:
        """Change to new rules, keeping what was learned wherever it still applies. If this raises, nothing changed."""
        self.commit(checkpoint=True)
        if config.rules == self._rules:
            return
        old, old_rules = self.engine, self._rules
        new = self._loaded(config.settings.engine(), old.clock.now, old.clock.away)
        before = {message.topic: message.payload for message in old.retained()}
        changed = [message for message in new.retained() if before.pop(message.topic, None) != message.payload]
        new.outputs.messages += [Message(topic, b"", 1, True) for topic in before] + changed
        self.engine, self._rules = new, config.rules
        try:
            self.commit(checkpoint=True)
        except BaseException:
            self.engine, self._rules = old, old_rules
            raise

    def take(self, batch: list[Delivery]) -> None:
        started, is_new = time.perf_counter(), self._receipts.is_new
        for message, packet in batch:
            if not message.topic:
                self.engine.clock.resume(message.time)
            elif (packet is None or is_new(packet)) and self._receive(message):
                self._taken.append(message)
        self._work += time.perf_counter() - started

    def _receive(self, message: Message) -> bool:
        try:
            return self.engine.receive(message)
        except Exception:
            # Stopping would end all monitoring for good: the broker sends the message again at each start.
            self._faults.warn("a fault in priorwatch lost a message on %s", message.topic, exc_info=True)
            return True

    def forget_receipts(self) -> None:
        """The broker has lost the session, so its packet ids start anew. The next commit records that."""
        if self._receipts.kept:
            self._receipts.kept.clear()
            self._checkpointed = -math.inf

    def remember_subscriptions(self, subscriptions: list[str]) -> None:
        """A session keeps its subscriptions, and only we can know which are no longer wanted."""
        if subscriptions != self.subscriptions:
            with self._store.transaction():
                self._store.set_fact("subscriptions", orjson.dumps(subscriptions).decode())
            self.subscriptions = subscriptions

    def commit(self, checkpoint: bool = False) -> None:
        """Save in one transaction, then release the outputs. If it raises sqlite3.Error, it can be tried again."""
        clock, store = self.engine.clock, self._store
        outputs = self.engine.outputs.messages
        promised = [message for message in outputs if message.qos]
        checkpoint |= self._work > MOST_WORK or self._bytes > MOST_BYTES or clock.now - self._checkpointed > MOST_AGE
        synced = checkpoint or bool(promised or self._receipts.unsaved)
        delivered = self._outbox.delivered()
        if synced or self._taken or clock.now - self._committed >= CLOCK_EVERY:
            with store.transaction(synced):
                if checkpoint:
                    self._write_checkpoint()
                else:
                    self._bytes += store.add_step(Step(clock.away, clock.wall(), self._taken, self._receipts.unsaved))
                if delivered > self._trimmed:
                    store.trim_outbox(delivered)
                if promised:
                    store.add_to_outbox(self._last_row + 1, promised)
            self._last_row += bool(promised)
            self._trimmed, self._committed, self._taken = delivered, clock.now, []
            self._receipts.saved()
        if checkpoint:
            self.engine.mark_saved()
            self._work, self._bytes, self._checkpointed = 0.0, 0.0, clock.now

        messages, notes = self.engine.outputs.take()
        self._outbox.add(messages, self._last_row if promised else 0)
        for note in notes:
            log_note(note)

    def _write_checkpoint(self) -> None:
        clock, store = self.engine.clock, self._store
        store.clear_journal()
        store.add_step(Step(clock.away, clock.wall(), [], self._receipts.kept))
        store.save_streams(self.engine)
        facts = {"client_id": self.client_id, "rules": self._rules, "now": clock.now, "away": clock.away}
        for key, value in facts.items():
            store.set_fact(key, value)
