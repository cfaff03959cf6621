"""Messages that wait on disk, because the broker has sent more than memory should hold."""

import contextlib
import os
import shutil
import tempfile
from collections import deque
from pathlib import Path
from typing import IO

from priorwatch.engine.messages import Message

FILE_BYTES = 64 << 20
MOST_FILES = 64
SPARE_BYTES = 256 << 20
"""So much of the disk is left to the state file, which must grow for the spool to shrink."""


class Spool:
    """First in, first out. Its files have no names, so a crash leaves nothing; the broker still has the messages."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: deque[IO[bytes]] = deque()
        self._end = 0  # Of the last file.
        self._places: deque[tuple[IO[bytes], int, int, int]] = deque()

    def put(self, message: Message) -> bool:
        """Take the topic and payload out of a message, if there is room for them."""
        topic = message.topic.encode()
        with contextlib.suppress(OSError):
            if (self._files and self._end < FILE_BYTES) or self._add_file():
                file, content = self._files[-1], topic + message.payload
                if os.pwrite(file.fileno(), content, self._end) == len(content):
                    self._places.append((file, self._end, len(topic), len(content)))
                    self._end += len(content)
                    message.topic, message.payload = "", b""
                    return True
        return False

    def fill(self, message: Message) -> None:
        """Give them back to the first message that was put."""
        file, start, topic_size, size = self._places.popleft()
        content = os.pread(file.fileno(), size, start)
        message.topic, message.payload = content[:topic_size].decode(), content[topic_size:]
        while self._files and (not self._places or self._places[0][0] is not self._files[0]):
            self._files.popleft().close()

    def clear(self) -> None:
        self._places.clear()
        while self._files:
            self._files.pop().close()

    def _add_file(self) -> bool:
        if len(self._files) >= MOST_FILES or shutil.disk_usage(self._folder).free < FILE_BYTES + SPARE_BYTES:
            return False
        self._files.append(tempfile.TemporaryFile(buffering=0, dir=self._folder))  # noqa: SIM115
        self._end = 0
        return True
