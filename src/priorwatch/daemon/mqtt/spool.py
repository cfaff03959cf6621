"""Messages that wait on disk, because the broker has sent more than memory should hold."""

import contextlib
import os
import shutil
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from priorwatch.engine.messages import Message

FILE_BYTES = 64 << 20
MOST_FILES = 64
SPARE_BYTES = 256 << 20
"""So much of the disk is left to the state file, which must grow for the spool to shrink."""


@dataclass(slots=True)
class Spooled:
    """A QoS 1 message whose topic and payload are in a file of the spool."""

    file: IO[bytes]
    start: int
    topic_size: int
    size: int
    retain: bool
    time: float
    delayed: bool


class Spool:
    """First in, first out. Its files have no names, so a crash leaves nothing; the broker still has the messages."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: deque[IO[bytes]] = deque()
        self._end = 0  # Of the last file.

    def put(self, message: Message) -> Spooled | None:
        """Return None if there is no room for it."""
        topic = message.topic.encode()
        with contextlib.suppress(OSError):
            if (self._files and self._end < FILE_BYTES) or self._add_file():
                file, start, content = self._files[-1], self._end, topic + message.payload
                if os.pwrite(file.fileno(), content, start) == len(content):
                    self._end += len(content)
                    return Spooled(file, start, len(topic), len(content), message.retain, message.time, message.delayed)
        return None

    def take(self, spooled: Spooled) -> Message:
        """Read the oldest message back, and free the files that hold no later one."""
        content = os.pread(spooled.file.fileno(), spooled.size, spooled.start)
        while self._files[0] is not spooled.file:
            self._files.popleft().close()
        if len(self._files) == 1 and spooled.start + spooled.size == self._end:
            self.clear()
        topic, payload = content[: spooled.topic_size].decode(), content[spooled.topic_size :]
        return Message(topic, payload, 1, spooled.retain, spooled.time, spooled.delayed)

    def clear(self) -> None:
        while self._files:
            self._files.pop().close()

    def _add_file(self) -> bool:
        if len(self._files) >= MOST_FILES or shutil.disk_usage(self._folder).free < FILE_BYTES + SPARE_BYTES:
            return False
        self._files.append(tempfile.TemporaryFile(buffering=0, dir=self._folder))  # noqa: SIM115
        self._end = 0
        return True
