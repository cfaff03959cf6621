"""A table's numbers, with a decimal point or comma and perhaps thousands separators."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.replay.recording import Recording, Unreadable

_OTHER: Final = {".": ",", ",": "."}
_GAPS: Final = "'’ \xa0\u202f\u2009"
_FORMS: Final = {
    mark: re.compile(
        rf"([-+−]?)([1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}|[0-9]*)"
        rf"(?:[{mark}]([0-9]*))?(?<=[0-9{mark}])([eE][-+]?[0-9]+)?(\s*[^\s0-9.,'’].*)?"
    )
    for mark, other in _OTHER.items()
}
_UNTELLING: Final = re.compile("-?[1-9][0-9]{0,2}[.,][0-9]{3}|-?[0-9]*")
_NOT_DIGIT: Final = re.compile("[^0-9]")


class Numbers:
    """`see` every cell, `settle` the decimal mark, then `read`.

    >>> Numbers().read(["1,234", "987,5", "1 200.5 kWh", "n/a"])
    [1234.0, 987.5, '1200.5 kWh', 'n/a']
    """

    def __init__(self) -> None:
        self.mark = "."  # The decimal mark for a cell such as 1,234, which can be read both ways.
        self._marks: set[str] = set()  # The marks seen in cells that can be read only one way.
        self._doubt: tuple[int, str, str] | None = None  # The line, text and column of the first doubtful cell.

    def see(self, cells: Sequence[str], lines: Sequence[int], column: str) -> None:
        text = "".join(cells)
        if all(mark in self._marks for mark in _OTHER if mark in text) and len(self._marks) < 2:
            return
        if self._doubt and all(map(_UNTELLING.fullmatch, cells)):
            return
        for cell, line in zip(cells, lines, strict=True):
            point, comma = _plain(cell, "."), _plain(cell, ",")
            if point and comma and point != comma:
                self._doubt = self._doubt or (line, cell, column)
            elif bool(point) != bool(comma):
                self._marks.add("." if point else ",")

    def settle(self, given: str | None, usual: str | None, recording: Recording) -> None:
        """Take the mark that the user has `given`, else the one in other cells, else the delimiter's `usual` one."""
        if given or len(self._marks) == 1 or self._doubt is None:
            self.mark = given or max(self._marks, default=".")
            return
        line, cell, column = self._doubt
        self.mark, name = (".", "point") if "." in cell else (",", "comma")
        doubt = f"the {name} in {excerpt(cell)}, column {column!r}, may mark decimals or thousands"
        if self._marks or self.mark not in (usual, "."):
            raise Unreadable(f"{recording.at(line)}: {doubt}: pass --decimal point or --decimal comma")
        if self.mark != usual:
            recording.warn(recording.at(line), f"{doubt}: taken as decimals, unless you pass --decimal comma")

    def read(self, cells: Sequence[str]) -> Sequence[float | str]:
        """What is not a bare number stays text, for the engine to read, skip or reject."""
        text = "\0".join(cells)
        if _OTHER[self.mark] not in text:
            with suppress(ValueError):
                numbers = list(map(float, text.replace(",", ".").split("\0")))
                if len(numbers) == len(cells) and math.isfinite(sum(numbers)):
                    return numbers
        return [self._read_one(cell) for cell in cells]

    def _read_one(self, cell: str) -> float | str:
        text = cell if _OTHER[self.mark] not in cell and _is_bare(cell, self.mark) else ""
        text = text.replace(",", ".") or _plain(cell, self.mark) or _plain(cell, _OTHER[self.mark])
        try:
            return float(text)
        except ValueError:
            return text or cell


def _is_bare(cell: str, mark: str) -> bool:
    return cell.removeprefix("-").replace(mark, "", 1).isdecimal()


def _plain(cell: str, mark: str) -> str:
    """The cell with a decimal point and no separators, or "" if it is no number under this decimal mark."""
    match = _FORMS[mark].fullmatch(cell.strip(BLANKS).removeprefix("'"))
    if not match or not (match[2] or match[3]):
        return ""
    sign, whole, fraction, exponent, unit = match.groups("")
    if exponent and not whole.isdigit() and whole:
        return ""
    return f"{sign.replace('−', '-')}{_NOT_DIGIT.sub('', whole)}{'.' if fraction else ''}{fraction}{exponent}{unit}"
