"""The names of a table's columns, and which of them a path means."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.paths import LONGEST_KEY, Path, spell
from priorwatch.replay.recording import Unreadable

MOST_LISTED: Final = 60


class Header:
    """`place` says where it is, for messages."""

    def __init__(self, cells: Sequence[str], place: str) -> None:
        self.names = [cell.strip(BLANKS) for cell in cells]
        self.place = place

    def count(self, paths: Sequence[Path]) -> int:
        """How many of these paths it has a column for."""
        names = set(map(_folded, self.names))
        return sum(not names.isdisjoint(map(_folded, _spellings(path))) for path in paths)

    def find(self, path: Path) -> int | None:
        """The column of this name; failing that, the one that differs only in case and blanks."""
        for form in (str, _folded):
            spellings = set(map(form, _spellings(path)))
            found = [i for i, name in enumerate(self.names) if form(name) in spellings]
            if len(found) > 1:
                places = " and ".join(str(i + 1) for i in found)
                raise Unreadable(f"{self.place}: columns {places} are each named {path.text!r}: rename all but one")
            if found:
                return found[0]
        return None

    def problem(self, text: str) -> Unreadable:
        names = [repr(name[:LONGEST_KEY]) for name in self.names if name]
        listed = ", ".join(names[:MOST_LISTED] + ["…"] * (len(names) > MOST_LISTED))
        return Unreadable(f"{self.place}: {text}; the columns are {listed}")


def _spellings(path: Path) -> set[str]:
    """
    >>> sorted(_spellings(Path('a."PM2.5"[0]')))
    ['a."PM2.5"[0]', 'a.PM2.5.0', 'a.PM2.5[0]']
    """
    bare = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path.steps).removeprefix(".")
    return {spell(path.steps), bare, ".".join(map(str, path.steps))} if path.steps else set()


def _folded(name: str) -> str:
    """
    >>> _folded("# Room  Temp "), _folded("room_temp")
    ('roomtemp', 'roomtemp')
    """
    return re.sub(r"^#|[\s_\ufeff\u200b-]", "", unicodedata.normalize("NFKC", name).casefold())
