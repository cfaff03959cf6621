"""The engine made durable: the one commit point.

The engine is deterministic, so a commit needs to hold only the messages that it was given. Now and then a
checkpoint saves the streams themselves and trims that journal; after a crash, the journal is played again.
"""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Final

import orjson

from priorwatch.config.load import Config, settings_from_rules
from priorwatch.daemon.clock import Lapse
from priorwatch.daemon.history.digests import DigestLog
from priorwatch.daemon.logs import log_events
from priorwatch.daemon.mqtt.commands import Commands
from priorwatch.daemon.mqtt.inbox import Delivery
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.receipts import KEPT, Numbering, Receipts
from priorwatch.daemon.state import format2
from priorwatch.daemon.state.checkpoint import Checkpoint
from priorwatch.daemon.state.recovery import load_streams, receive, recover
from priorwatch.daemon.state.store import Step, Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Consumer, Detail, Event, ReadingHeard, StateChanged
from priorwatch.engine.lifecycle import LEARNING, OK
from priorwatch.engine.messages import Message
from priorwatch.engine.output.mqtt import KINDS, MqttEncoder, cleared
from priorwatch.engine.record.recent import SHORTEST_GAP
from priorwatch.engine.sparkplug_host import rebirth_requests
from priorwatch.engine.succession import hand_over

# A checkpoint is due when the journal holds this many seconds of the engine's work, bytes, or seconds of time.
MOST_WORK = 20.0
MOST_BYTES = 128 << 20
MOST_AGE = 3600.0

ENOUGH_WORK = 1.5
WORTH_SAVING = 24
"""It is due after so many seconds of work already, if there have been so many events for each stream to be saved.

After a crash, fewer events take about as long to play again as the streams take to load. They are far less to write.
"""

SLICE = 0.015

MANY_STREAMS = 1000
"""Beyond these, memory matters more than the time that it takes to open a stream's shelves once an hour."""

ENOUGH_TO_PUBLISH: Final = 512
"""Readings. A larger batch flushes the disk less often, but its messages take memory and leave the broker idle."""

WHILE_CACHED: Final = 24
"""Readings are encoded after every so many messages, while the processor still has them in its cache."""

CLOCK_EVERY = 60.0
"""With nothing else to commit, how much silence a crash may forget."""

DOUBT_EVERY = 60.0
"""A broker that goes on dropping messages must not cost a checkpoint for each."""

LOST_SESSION = "the broker has lost our session, and with it whatever was published while we were away"
LOST_COMMITS = "the state file lacks its last commits: its -wal file was damaged or deleted, or a backup was restored"

Recorder = Callable[[list[Event]], None]
"""Writes events into the transaction that commits them. If that fails, it is given them again with the next one."""


class Ledger:
    """`take` changes memory alone. The engine's events reach the outbox and the `consumers` only through `commit`.

    `consumers` and `recorders` get every event but the readings. `watchers` get all, and need not wait for a commit.
    """

    def __init__(self, store: Store, outbox: Outbox, config: Config, now: float) -> None:
        self.watchers: list[Consumer] = []
        self.consumers: list[Consumer] = [log_events]
        self.recorders: list[Recorder] = []
        self.client_id: str = store.fact("client_id") or f"priorwatch{secrets.token_hex(6)}"
        self.subscriptions: list[str] = orjson.loads(store.fact("subscriptions") or "[]")
        self.commands = Commands(store.fact("commands"))
        self._store = store
        self._outbox = outbox
        self._detail = Detail(posteriors=True, charts=bool(config.settings.http), chart_gap=SHORTEST_GAP)
        # What waits for the next commit.
        self._taken: list[Message] = []
        self._events: list[Event] = []
        self._outputs: list[Message] = []
        self._last_row = self._trimmed = 0
        self._work = self._bytes = self._checkpointed = self._committed = 0.0
        self._journalled = 0  # Events since the last checkpoint.
        self._must_checkpoint = False
        self._checkpoint: Checkpoint | None = None
        self._losses: list[str] = []
        self._doubt = ""
        self._doubted = -math.inf
        self._forgets_receipts = False

        # The journal is played under the rules that it was written under; a change of rules is then a reload.
        self._rules: str = store.fact("rules") or config.rules
        self.engine = (config.settings if self._rules == config.rules else settings_from_rules(self._rules)).engine()
        self.engine.save_memory(MANY_STREAMS)
        self._direct_outputs(config)
        self.digests = DigestLog(store, enabled=bool(config.settings.history))
        recover(self.engine, store, now, self.digests.take_replayed)
        self.digests.unfiled.gaps.note_outage(self.engine)
        self.engine.want(self._detail)
        self._numbering = Numbering(store.fact("numbering") or Numbering.UNKNOWN)
        self.receipts = Receipts(store.receipts(KEPT), self._numbering, store.receipts, self._is_own, self._note_loss)
        is_outdated = store.has_lost_commits()
        for row, messages in store.outbox():
            outbox.add([message for message in messages if not (is_outdated and message.retain)], row)
            self._last_row = row
        if is_outdated:
            self._note_loss(LOST_COMMITS)
        if self._rules != config.rules or not store.fact("rules"):
            self.reconfigure(config)

    def _direct_outputs(self, config: Config) -> None:
        self._shares_broker = config.settings.output is True
        self._kinds: frozenset[str] = KINDS if config.settings.output else frozenset()
        self._encoder = MqttEncoder(self.engine.topics, self._kinds)

    def retained(self) -> list[Message]:
        """What the broker should be holding."""
        return self._encoder.retained(self.engine.announced())

    def to_restore(self) -> list[Message]:
        """That, and what it should no longer hold: a broker that was killed comes back with an older copy."""
        retained, topics = self.retained(), self.engine.topics
        went_back = self._shares_broker and self.receipts.went_back
        if topics.status != f"{topics.prefix}/status" and not went_back:
            return retained  # Another daemon under this prefix may have taken over a stream that was cleared.
        held = {message.topic for message in retained}
        return [cleared(topic) for topic in self._store.cleared(self.engine.clock.now) if topic not in held] + retained

    def take_losses(self) -> list[str]:
        """Each cause to believe that readings were lost, since the last call."""
        losses, self._losses = self._losses, []
        return losses

    def _note_loss(self, cause: str) -> None:
        self._losses.append(cause)
        self._doubt = cause
        self._cast_doubt()

    def _cast_doubt(self) -> None:
        now = self.engine.clock.now
        if self._doubt and now - self._doubted >= DOUBT_EVERY:
            self.engine.doubt(self._doubt)
            self._doubt, self._doubted, self._must_checkpoint = "", now, True  # The journal cannot hold it.

    def _is_own(self, topic: str) -> bool:
        return self.engine.topics.include(topic)

    def is_checkpointing(self) -> bool:
        return self._checkpoint is not None

    def reconfigure(self, config: Config) -> None:
        """Change to new rules, keeping what was learned wherever it still applies. If this raises, nothing changed."""
        self.commit(checkpoint=True)
        if config.rules != self._rules:
            self._change_rules(config)
        self._direct_outputs(config)

    def _change_rules(self, config: Config) -> None:
        old = self.engine, self._encoder, self._rules
        before = {message.topic: message.payload for message in self.retained()}
        new = self._successor(config)
        events = self._events = hand_over(self.engine, new)
        self.engine, self._encoder, self._rules = new, MqttEncoder(new.topics, self._kinds), config.rules
        # The topics themselves may have moved, so the broker is told the difference and not the events.
        changed = [message for message in self.retained() if before.pop(message.topic, None) != message.payload]
        self._outputs = [cleared(topic) for topic in before] + changed
        try:
            self.commit(checkpoint=True)
        except BaseException:
            self.engine, self._encoder, self._rules = old
            self._events, self._outputs, self._checkpoint = [], [], None
            raise
        self._show(events)

    def _successor(self, config: Config) -> Engine:
        with self._store.transaction():
            format2.claim_streams(self._store, config.settings)
        engine = config.settings.engine(self._detail)
        engine.save_memory(MANY_STREAMS)
        engine.clock.restore(self.engine.clock.now, self.engine.clock.away)
        load_streams(engine, self._store)
        return engine

    def take(self, batch: Iterable[Delivery], in_haste: bool = False) -> None:
        """The batch, and then the commands. `in_haste`, it leaves the rest of it once there is enough to publish."""
        started = time.perf_counter()
        self._cast_doubt()
        for count, (item, packet) in enumerate(batch, 1):
            if isinstance(item, Lapse):
                self.engine.clock.resume(item.time)
            elif packet is None or self.receipts.is_new(item, packet.mid or 0, packet.dup):
                if self._shares_broker or not item.topic.startswith(self.engine.topics.commands):
                    self._receive(item)
                if count % WHILE_CACHED == 0:
                    self._collect(self.engine.take_first_readings())
                if in_haste and self.engine.to_publish() >= ENOUGH_TO_PUBLISH:
                    break
        self._take_commands()
        self._work += time.perf_counter() - started

    def _take_commands(self) -> None:
        """Carry out those that wait, at the time that the engine has reached."""
        for message in self.commands.take():
            if message.topic.startswith(self.engine.topics.commands):
                message.time = self.engine.clock.wall()
                self._receive(message)

    def _receive(self, message: Message) -> None:
        if receive(self.engine, message):
            self._taken.append(message)

    def connected(self, has_session: bool) -> None:
        """In a new session the packet ids start anew. The next commit records that."""
        self.receipts.connected()
        self.digests.unfiled.gaps.note_outage(self.engine)
        self.engine.sparkplug.ask_all()
        self._doubted = -math.inf
        if not has_session:
            self.receipts.forget()
            self._forgets_receipts = True
            if self.subscriptions:
                self._note_loss(LOST_SESSION)

    def remember_subscriptions(self, subscriptions: list[str]) -> None:
        """A session keeps its subscriptions, and only we can know which are no longer wanted."""
        if subscriptions != self.subscriptions:
            with self._store.transaction():
                self._store.set_fact("subscriptions", orjson.dumps(subscriptions).decode())
            self.subscriptions = subscriptions

    def commit(self, checkpoint: bool = False) -> None:
        """Save in one transaction, then release the events. If it raises sqlite3.Error, it can be tried again.

        With `checkpoint`, every stream that has changed is saved at once.
        """
        events = self.engine.take_events()
        self._collect(_without_doubted_oks(events) if self._must_checkpoint else events)
        promised = [message for message in self._outputs if message.qos]
        self._save(promised, checkpoint or self._must_checkpoint)
        self.commands.commit()
        events, outputs, self._events, self._outputs = self._events, self._outputs, [], []
        self._outbox.add(outputs, self._last_row if promised else 0)
        for consume in self.consumers:
            consume(events)

    def _collect(self, events: list[Event]) -> None:
        """Keep what the next commit needs of these events."""
        self._journalled += len(events)
        self.digests.take(events)
        self._show(events)
        self._outputs += self._encoder.encode(events)
        others = [event for event in events if not isinstance(event, ReadingHeard)]
        if self._shares_broker:
            self._outputs += rebirth_requests(others)
        self._events += others

    def _show(self, events: list[Event]) -> None:
        for watch in self.watchers:
            watch(events)

    def _is_checkpoint_due(self) -> bool:
        is_worth_it = self._journalled >= WORTH_SAVING * self.engine.change_count()
        if self._work > (ENOUGH_WORK if is_worth_it else MOST_WORK):
            return True
        return self._bytes > MOST_BYTES or self.engine.clock.now - self._checkpointed > MOST_AGE

    def _save(self, promised: list[Message], whole: bool) -> None:
        now = self.engine.clock.now
        if whole or (not self._checkpoint and self._is_checkpoint_due()):
            self._checkpoint = Checkpoint(self.engine, self.digests, self._checkpoint)
        commands, rewrites = self.commands.unsaved(), self._outbox.rewrites
        synced = whole or self._forgets_receipts or bool(promised or self.receipts.unsaved or commands or rewrites)
        delivered = self._outbox.delivered()
        if not (synced or self._checkpoint or self._taken or now - self._committed >= CLOCK_EVERY):
            return
        with self._store.transaction(synced):
            if self._forgets_receipts:
                self._store.forget_receipts()
            if self.receipts.numbering != self._numbering:
                self._store.set_fact("numbering", self.receipts.numbering.value)
            if commands:
                self._store.set_fact("commands", commands)
            finished = self._write_step(math.inf if whole else SLICE)
            for record in self.recorders:
                record(self._events)
            for first_row, last_row, left in rewrites:
                self._store.rewrite_outbox(first_row, last_row, left)
            if delivered > self._trimmed:
                self._store.trim_outbox(delivered)
            if promised:
                self._store.add_to_outbox(self._last_row + 1, promised)
            if gone := [message.topic for message in promised if not message.payload]:
                self._store.add_cleared(gone, now)
        if self._checkpoint:
            self._checkpoint.committed()
        if finished:
            self._checkpoint, self._work, self._bytes, self._checkpointed = None, 0.0, 0.0, now
            self._journalled = 0
        self._last_row += bool(promised)
        self._trimmed, self._committed, self._taken, self._must_checkpoint = delivered, now, [], False
        self._forgets_receipts, self._numbering = False, self.receipts.numbering
        self.receipts.saved()
        rewrites.clear()

    def _write_step(self, seconds: float) -> bool:
        """Add to the journal, and go on with a checkpoint for so long. Return whether that has finished it."""
        clock, store = self.engine.clock, self._store
        step, size = store.add_step(Step(clock.now, clock.away, self._taken, self.receipts.unsaved))
        self._bytes += size
        if not self._checkpoint or not self._checkpoint.write(store, step, seconds):
            return False
        store.set_fact("client_id", self.client_id)
        store.set_fact("rules", self._rules)
        return True


def _without_doubted_oks(events: list[Event]) -> list[Event]:
    """Where a stream has become `ok` and has been doubted at once, make one change of the two."""
    kept: dict[int, Event] = {}
    oks: dict[str, tuple[int, StateChanged]] = {}
    for i, event in enumerate(events):
        if isinstance(event, StateChanged):
            place, ok = oks.pop(event.stream.label, (0, None))
            if ok and event.status.state == LEARNING:
                del kept[place]
                event = StateChanged(event.stream, ok.before, event.status)
            elif event.status.state == OK:
                oks[event.stream.label] = i, event
        kept[i] = event
    return list(kept.values())
