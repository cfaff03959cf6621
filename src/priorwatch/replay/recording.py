"""A file or a pipe of recorded data, as lines of text."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Final, TextIO, cast

from priorwatch.engine.output.sentences import counted
from priorwatch.replay.terminal import Terminal

LONG_FILE_BYTES: Final = 1 << 20
"""Files of this many bytes get a progress bar."""

_BROKEN: Final = "broken lines"
_GZIP: Final = b"\x1f\x8b"
_OTHER_KINDS: Final = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"SQLite format 3": "a database",
    b"PAR1": "a Parquet file",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"BZh9": "compressed with bzip2",
}

File = io.BufferedReader


class Unreadable(Exception):
    """The file cannot be replayed as it is. The text says where, why, and what to do about it."""


class Recording:
    """`stored` gives the bytes as they are on disk, and `file` gives them unpacked."""

    def __init__(self, name: str, file: File, stored: File, is_table: bool, encoding: str, terminal: Terminal) -> None:
        self.name = name
        self.is_table = is_table
        self.encoding = encoding
        self._file = file
        self._terminal = terminal
        self._stored = stored
        self.size = os.fstat(stored.fileno()).st_size if stored.seekable() else 0  # 0 for a pipe.

    def lines(self, job: str, errors: str = "strict", before_read: Callable[[], None] = lambda: None) -> TextIO:
        """The text from its start. `before_read` is called whenever more has to be fetched, or waited for."""
        if self._stored.seekable():
            self._file.seek(0)

        def read(buffer: Any) -> int:
            before_read()
            self.progress(job, self._stored.tell() / self.size if self.size else 0.0)
            block = self._file.read1(len(buffer))
            buffer[: len(block)] = block
            return len(block)

        return io.TextIOWrapper(io.BufferedReader(_Reader(read)), self.encoding, errors)

    def progress(self, job: str, share: float) -> None:
        if self.size >= LONG_FILE_BYTES:
            self._terminal.progress(job, share)

    def at(self, line: int) -> str:
        return f"{self.name}:{line}"

    def warn(self, place: str, text: str) -> None:
        self._terminal.warn(f"{place}: {text}")

    def leave_out(self, line: int, cause: str) -> None:
        """Report a line that cannot be read."""
        self._terminal.complain(_BROKEN, f"{self.at(line)}: {cause}")

    def problem(self) -> str:
        """How many lines were left out, as a sentence, or "" if none was."""
        broken = self._terminal.complaints[_BROKEN]
        return f"{self.name}: {counted(broken, 'line')} could not be read" if broken else ""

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
    name = "<stdin>" if piped else str(path)
    with ExitStack() as stack:
        try:
            stored = cast(File, sys.stdin.buffer) if piped else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise Unreadable(f"{path}: {error.strerror}") from None
        start, suffix = stored.peek(), Path(path.name.lower().removesuffix(".gz")).suffix
        for mark, kind in _OTHER_KINDS.items():
            if start.startswith(mark):
                raise Unreadable(f"{name}: is {kind}: save it as CSV or JSON Lines, plain or with gzip")
        if not stored.seekable() and (start.startswith(_GZIP) or _is_table(suffix, start)):  # It is read twice.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stored, copy)
            copy.seek(0)
            stored = cast(File, copy)
        file = cast(File, gzip.GzipFile(fileobj=stored, mode="rb")) if start.startswith(_GZIP) else stored
        try:
            recording = Recording(name, file, stored, _is_table(suffix, file.peek(4096)), encoding, terminal)
            yield recording
        except UnicodeError:
            raise recording.wrong_encoding() from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise Unreadable(f"{name}: is a gzip file that is cut short or damaged ({error})") from None
        finally:
            terminal.clear_progress()


def _is_table(suffix: str, start: bytes) -> bool:
    if suffix in (".csv", ".tsv", ".jsonl", ".ndjson", ".json"):
        return suffix.endswith("sv")
    return bool(start.strip()) and b"{" not in start[:8] and b'"topic":' not in start
