"""A file or a pipe of recorded data, as lines of text."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Final, TextIO, cast

from priorwatch.replay.terminal import Terminal

LONG: Final = 1 << 20
"""Files of this many bytes get a progress bar."""

_BROKEN: Final = "broken lines"


class Unreadable(Exception):
    """The file's fault: it cannot be replayed as it is. The text says where, why, and what would settle it."""


class Recording:
    def __init__(self, name: str, file: io.BufferedReader, is_table: bool, encoding: str, terminal: Terminal) -> None:
        self.name = name
        self.is_table = is_table
        self.encoding = encoding
        self._file = file
        self._terminal = terminal
        self._size = file.seek(0, io.SEEK_END) if file.seekable() else 0

    def lines(self, job: str, errors: str = "strict", before_read: Callable[[], None] = lambda: None) -> TextIO:
        """The text from its start. `before_read` is called whenever more has to be fetched, or waited for."""
        if self._file.seekable():
            self._file.seek(0)

        def read(buffer: Any) -> int:
            before_read()
            self.progress(job, self._file.tell() / self._size if self._size else 0.0)
            block = self._file.read1(len(buffer))
            buffer[: len(block)] = block
            return len(block)

        return io.TextIOWrapper(io.BufferedReader(_Reader(read)), self.encoding, errors)

    def progress(self, job: str, share: float) -> None:
        if self._size >= LONG:
            self._terminal.progress(job, share)

    def at(self, line: int, text: str) -> str:
        return f"{self.name}:{line}: {text}"

    def warn(self, line: int, text: str) -> None:
        self._terminal.warn(self.at(line, text))

    def leave_out(self, line: int, cause: str) -> None:
        """Report a line that cannot be read."""
        self._terminal.complain(_BROKEN, self.at(line, cause))

    def left_out(self) -> int:
        return self._terminal.complaints[_BROKEN]

    def wrong_encoding(self) -> Unreadable:
        return Unreadable(
            f"{self.name}: is not {self.encoding.upper().removesuffix('-SIG')} text: save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 (Excel's CSV) or --encoding utf-16 (Unicode Text, PowerShell)"
        )


class _Reader(io.RawIOBase):
    def __init__(self, read: Callable[[Any], int]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._read(buffer)


@contextmanager
def open_recording(path: Path, encoding: str, terminal: Terminal) -> Iterator[Recording]:
    """`-` is standard input. Raises Unreadable, also for text that turns out not to be in this encoding."""
    piped = str(path) == "-"
    with ExitStack() as stack:
        try:
            file = cast(io.BufferedReader, sys.stdin.buffer) if piped else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise Unreadable(f"{path}: {error.strerror}") from None
        is_table = _is_table(path.suffix.lower(), file.peek())
        if is_table and not file.seekable():  # A table is read more than once.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = cast(io.BufferedReader, copy)
        recording = Recording("<stdin>" if piped else str(path), file, is_table, encoding, terminal)
        try:
            yield recording
        except UnicodeError:
            raise recording.wrong_encoding() from None
        finally:
            terminal.clear_progress()


def _is_table(suffix: str, start: bytes) -> bool:
    if suffix in (".csv", ".tsv", ".jsonl", ".ndjson", ".json"):
        return suffix.endswith("sv")
    return bool(start.strip()) and b"{" not in start[:8] and b'"topic":' not in start
