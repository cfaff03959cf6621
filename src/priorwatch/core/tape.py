"""Saving and restoring what has been learned, with one listing of the fields for both."""

import struct


class Tape:
    """A run of numbers and texts that is either being written or being read.

    A class passes each learned field through the tape and keeps what comes back: its own value
    while saving, the saved one while loading. Settings stay off the tape, so that they can be edited.
    The order of the fields is part of the state format.

    >>> tape = Tape()
    >>> tape.number(1.5), tape.text("ok")
    (1.5, 'ok')
    >>> again = Tape(tape.to_bytes())
    >>> again.number(0.0), again.text("")
    (1.5, 'ok')
    """

    def __init__(self, saved: bytes | None = None) -> None:
        self.loading = saved is not None
        self._numbers: list[float] = []
        self._texts: list[str] = []
        self._next_number = 0
        self._next_text = 0
        if saved is not None:
            (size,) = struct.unpack_from("<I", saved)
            self._numbers = list(struct.unpack_from(f"<{size}d", saved, 4))
            self._texts = saved[4 + 8 * size :].decode().split("\0")

    def to_bytes(self) -> bytes:
        size = len(self._numbers)
        return struct.pack(f"<I{size}d", size, *self._numbers) + "\0".join(self._texts).encode()

    def number(self, value: float) -> float:
        if not self.loading:
            self._numbers.append(value)
            return value
        self._next_number += 1
        return self._numbers[self._next_number - 1]

    def count(self, value: int) -> int:
        return int(self.number(float(value)))

    def flag(self, value: bool) -> bool:
        return self.number(1.0 if value else 0.0) != 0.0

    def numbers(self, values: list[float]) -> list[float]:
        size = self.count(len(values))
        if not self.loading:
            self._numbers.extend(values)
            return values
        self._next_number += size
        return self._numbers[self._next_number - size : self._next_number]

    def text(self, value: str) -> str:
        """A text with no NUL in it."""
        if not self.loading:
            self._texts.append(value)
            return value
        self._next_text += 1
        return self._texts[self._next_text - 1]
