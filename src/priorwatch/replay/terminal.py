"""Standard output and standard error: messages, a bounded number of complaints, and the progress bar."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Final

import orjson

from priorwatch.engine.events import Event, MessageRejected, Notice
from priorwatch.engine.messages import Message

if TYPE_CHECKING:
    from rich.progress import Progress

MOST_COMPLAINTS: Final = 10
MOST_TOPICS: Final = 10_000


class Terminal:
    def __init__(self) -> None:
        self.complaints: Counter[str] = Counter()
        self._said: set[str] = set()
        self._line_starts: dict[str, bytes] = {}
        self._bar: Progress | None = None
        self._shown = ("", 0)
        self._draws = sys.stderr.isatty()
        self._shares_screen = sys.stdout.isatty()

    def publish(self, messages: list[Message]) -> None:
        """Write each as a line of JSON."""
        if not messages:
            return
        if self._shares_screen:
            self.clear_progress()
        parts: list[bytes] = []
        for message in messages:
            parts.append(self._line_start(message.topic))
            parts.append(message.payload or b"null")
            parts.append(b"}\n")
        sys.stdout.buffer.write(b"".join(parts))
        sys.stdout.buffer.flush()

    def _line_start(self, topic: str) -> bytes:
        start = self._line_starts.get(topic)
        if start is None:
            if len(self._line_starts) >= MOST_TOPICS:
                self._line_starts.clear()
            start = self._line_starts[topic] = b'{"topic":%b,"payload":' % orjson.dumps(topic)
        return start

    def say(self, text: str) -> None:
        self.clear_progress()
        print(text, file=sys.stderr)

    def complain(self, kind: str, text: str) -> None:
        """Print the first few complaints of each kind, without repeats, and only count the rest."""
        if text in self._said:
            return
        self.complaints[kind] += 1
        if self.complaints[kind] <= MOST_COMPLAINTS:
            self._said.add(text)
            self.say(text)
        elif self.complaints[kind] == MOST_COMPLAINTS + 1:
            self.say(f"further {kind} are not shown")

    def warn(self, text: str) -> None:
        self.complain("warnings", f"warning: {text}")

    def warn_of(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is MessageRejected or type(event) is Notice:
                self.warn(event.sentence())

    def progress(self, job: str, share: float) -> None:
        percent = int(100 * share)
        if not self._draws or (job, percent) == self._shown:
            return
        self._shown = job, percent
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
            )
            self._bar.add_task(job)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=job, completed=percent, refresh=True)

    def clear_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
