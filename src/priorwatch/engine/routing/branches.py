"""Stream names as a tree of their levels, in which a name also stands for all the names beneath it."""

from collections.abc import Iterable
from typing import Final

STEM: Final = "#"
"""No stream's name has this in it. `a/pump:#` stands for all the names that start with `a/pump:`."""


class Branches:
    """Finding the names beneath one takes no longer when there are many others.

    >>> tree = Branches(["e1/a", "e1/ab/t", "e10/a"])
    >>> tree.beneath("e1"), tree.beneath("e1/a"), tree.beneath("e1/a#")
    (['e1/a', 'e1/ab/t'], ['e1/a'], ['e1/a', 'e1/ab/t'])
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._beneath: dict[str, dict[str, None]] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        for branch in _branches(name):
            self._beneath.setdefault(branch, {})[name] = None

    def remove(self, name: str) -> None:
        for branch in _branches(name):
            del self._beneath[branch][name]
            if not self._beneath[branch]:
                del self._beneath[branch]

    def beneath(self, branch: str) -> list[str]:
        if branch.endswith(STEM):
            return [name for name in self.beneath(branch.rpartition("/")[0]) if name.startswith(branch[:-1])]
        return list(self._beneath.get(branch, {}))


def above(name: str) -> list[str]:
    """All that stands for this name.

    >>> above("a/b")
    ['', 'a', 'a/b', 'a#', 'a/#', 'a/b#']
    """
    return _branches(name) + [name[: end + 1] + STEM for end in range(len(name))]


def _branches(name: str) -> list[str]:
    levels = name.split("/")
    return list(dict.fromkeys(["/".join(levels[:depth]) for depth in range(len(levels) + 1)]))
