"""Feeds a recording to the engine, and passes on what the engine says."""

from collections.abc import Iterator, Sequence
from typing import Any

from priorwatch.config.settings import Settings
from priorwatch.core.stream import Decision
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.monitor import Observer
from priorwatch.engine.watched import WatchedStream
from priorwatch.replay import jsonl
from priorwatch.replay.alarms import AlarmLog
from priorwatch.replay.labels import Comparison
from priorwatch.replay.recording import Recording
from priorwatch.replay.summary import summary
from priorwatch.replay.table.rows import Table
from priorwatch.replay.table.survey import Hints
from priorwatch.replay.terminal import Terminal


class Player:
    """Prints these `kinds` of message, and scores against `labels` if there are any."""

    def __init__(
        self,
        settings: Settings,
        kinds: frozenset[str],
        terminal: Terminal,
        labels: Path | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.engine = settings.engine(kinds | {"alarm"})  # The summary needs them, printed or not.
        self.alarms = AlarmLog(self.engine)
        self.comparison = Comparison(settings, self.engine, labels) if labels else None
        self._rivals = self.comparison.rivals if self.comparison else []
        self._prints_alarms = "alarm" in kinds
        self._terminal = terminal
        self._observers = [*observers, self.comparison.scorer.observe] if self.comparison else observers
        if self._observers:
            self.engine.observe(self._observe)

    def _observe(self, watch: WatchedStream, decision: Decision, record: Any) -> None:
        for observer in self._observers:
            observer(watch, decision, record)

    def play(self, recording: Recording, hints: Hints) -> None:
        if recording.is_table:
            self._play_table(Table(recording, self.engine, hints, self.comparison.field if self.comparison else None))
        else:
            self._play_messages(recording)

    def _play_table(self, table: Table) -> None:
        receivers = [engine.receive_row for engine in (self.engine, *self._rivals)]
        for batch in table.batches():
            for row, time in batch:
                for receive in receivers:
                    receive(row, time)
            self._pass_on()

    def _play_messages(self, recording: Recording) -> None:
        receivers = [engine.receive for engine in (self.engine, *self._rivals)]
        outputs = self.engine.outputs
        for message in jsonl.messages(recording, self.engine, before_read=self._pass_on):
            for receive in receivers:
                receive(message)
            if outputs.messages and not outputs.messages[-1].payload:  # A stream forgotten: only the clock says when.
                self._pass_on()

    def _pass_on(self) -> None:
        messages, notes = self.engine.outputs.take()
        alarms = [message for message in messages if message.retain and message.topic.startswith(self.alarms.topics)]
        for message in alarms:
            self.alarms.take(message)
        if alarms and not self._prints_alarms:
            unwanted = set(alarms)
            messages = [message for message in messages if message not in unwanted]
        self._terminal.publish(messages)
        for note in notes:
            if note.state is None:
                self._terminal.warn(note.text)
        for rival in self._rivals:
            rival.outputs.take()

    def finish(self) -> Iterator[str]:
        """End the replay where it stands, and give the lines of its summary."""
        self._pass_on()
        self.alarms.close()
        for name, monitor in self.engine.monitors.items():
            yield from summary(monitor, self.alarms.histories[name].values())
            if self.comparison:
                yield from self.comparison.report(name)
