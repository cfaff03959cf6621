"""MQTT topic filters: checking them, matching them, and naming streams after what they match."""

import re
from typing import Final, Generic, TypeVar

from priorwatch.engine.messages import Rejected

T = TypeVar("T")

LONGEST_NAME: Final = 256
DEEPEST_NAME: Final = 32

_NONCHARACTERS: Final = "".join(f"{chr(plane << 16 | 0xFFFE)}{chr(plane << 16 | 0xFFFF)}" for plane in range(17))
_UNSENDABLE: Final = f"\0-\x1f\x7f-\x9f{chr(0xD800)}-{chr(0xDFFF)}\ufdd0-\ufdef{_NONCHARACTERS}"
UNSENDABLE: Final = re.compile(f"[{_UNSENDABLE}]")
"""Characters for which a broker may close the connection."""

_RESERVED: Final = re.compile(f"[%+#/{_UNSENDABLE}]")


def check_filter(text: str) -> None:
    """Raise ValueError unless this is a topic filter that can be subscribed to."""
    levels = text.split("/")
    if not text or len(text) > 1024 or len(levels) > 100 or UNSENDABLE.search(text):
        raise ValueError("a topic has 1 to 1024 characters, at most 100 levels and no control characters")
    if "#" in text.removesuffix("#") or any(len(level) > 1 and ("+" in level or "#" in level) for level in levels):
        raise ValueError("+ must fill a whole level and # the whole last level, as in home/+/temperature or home/#")
    if levels[0] in ("$share", "$queue"):
        raise ValueError("a shared subscription would split a sensor's readings; use the plain topic")


def is_name(name: str) -> bool:
    """Whether a stream of this name can be published."""
    if UNSENDABLE.search(name) or "+" in name or "#" in name:
        return False
    return len(name.encode()) <= LONGEST_NAME and name.count("/") < DEEPEST_NAME


def check_name(name: str) -> None:
    if not is_name(name):
        raise Rejected(
            f"the stream's name is over {LONGEST_NAME} bytes or {DEEPEST_NAME} levels, "
            "or has a control character or a wildcard in it"
        )


def as_level(text: str) -> str:
    """Any text as one topic level.

    >>> as_level("A/B #1")
    'A%2FB %231'
    """
    if text.isprintable() and not ("%" in text or "+" in text or "#" in text or "/" in text):
        return text  # Nothing that is unsendable can be printed, and the pattern is slow.
    return _RESERVED.sub(_percent_encoded, text)


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join([f"%{byte:02X}" for byte in match.group().encode(errors="replace")])


class Filter:
    """One topic filter.

    >>> Filter("home/+/t/#").name("home/attic/t/a/b".split("/"))
    'attic/a/b'
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.levels = text.split("/")
        self._singles = [i for i, level in enumerate(self.levels) if level == "+"]
        self._rest = len(self.levels) - 1 if self.levels[-1] == "#" else -1

    def name(self, levels: list[str]) -> str:
        """The levels of a matching topic that the wildcards stood for."""
        matched = [levels[i] for i in self._singles]
        if self._rest >= 0:
            matched.extend(levels[self._rest :])
        return "/".join(matched)


class Router(Generic[T]):
    """A tree of filters: finding those that match a topic takes no longer when there are many."""

    def __init__(self) -> None:
        self._here: list[T] = []
        self._children: dict[str, Router[T]] = {}
        self._single: Router[T] | None = None
        self._rest: list[T] = []

    def add(self, levels: list[str], target: T) -> None:
        if not levels:
            self._here.append(target)
        elif levels[0] == "#":
            self._rest.append(target)
        elif levels[0] == "+":
            self._single = self._single or Router()
            self._single.add(levels[1:], target)
        else:
            self._children.setdefault(levels[0], Router()).add(levels[1:], target)

    def match(self, levels: list[str]) -> list[T]:
        found: list[T] = []
        self._collect(levels, 0, found)
        return found

    def _collect(self, levels: list[str], depth: int, found: list[T]) -> None:
        wild = depth > 0 or not levels[0].startswith("$")  # No wildcard matches a leading $SYS.
        if wild and self._rest:
            found.extend(self._rest)
        if depth == len(levels):
            found.extend(self._here)
            return
        child = self._children.get(levels[depth])
        if child is not None:
            child._collect(levels, depth + 1, found)
        if wild and self._single is not None:
            self._single._collect(levels, depth + 1, found)
