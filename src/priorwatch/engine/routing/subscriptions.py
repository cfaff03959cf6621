"""The filters to ask a broker for. Overlapping ones would each bring their own copy of a message."""

from priorwatch.engine.routing.topics import Router


class _FilterTree:
    """Filters by their levels, so that a new one is compared only with those that start like it."""

    def __init__(self) -> None:
        self._filter: list[str] | None = None
        self._children: dict[str, _FilterTree] = {}

    def add(self, levels: list[str]) -> None:
        node = self
        for level in levels:
            node = node._children.setdefault(level, _FilterTree())
        node._filter = levels

    def filters(self) -> list[list[str]]:
        below = [levels for child in self._children.values() for levels in child.filters()]
        return below if self._filter is None else [self._filter, *below]

    def take_overlapping(self, levels: list[str], depth: int) -> list[str] | None:
        """Remove and return one filter that matches a topic which this one matches too."""
        if self._filter is not None and _overlap(levels, self._filter):
            found, self._filter = self._filter, None
            return found
        level = levels[depth] if depth < len(levels) else levels[-1]
        is_wild = level == "#" or (level == "+" and depth < len(levels))
        for name in self._children.keys() if is_wild else {level: None, "+": None, "#": None}.keys():
            child = self._children.get(name)
            if child is not None and (other := child.take_overlapping(levels, depth + 1)) is not None:
                if child._filter is None and not child._children:
                    del self._children[name]
                return other
        return None


def disjoint(filters: list[str]) -> list[str]:
    """Filters that match all that these do, and of which no two match the same topic.

    >>> disjoint(["a/+/t", "a/b/+", "a/b/c", "x/y"])
    ['a/+/+', 'x/y']
    """
    plain = {text for text in filters if "+" not in text and "#" not in text}
    tree = _FilterTree()
    for text in sorted(set(filters) - plain):
        levels = text.split("/")
        while (other := tree.take_overlapping(levels, 0)) is not None:
            levels = _union(levels, other)
        tree.add(levels)
    kept = tree.filters()
    router: Router[bool] = Router()
    for levels in kept:
        router.add(levels, True)
    uncovered = [text for text in plain if not router.match(text.split("/"))]
    return sorted(["/".join(levels) for levels in kept] + uncovered)


def covers(wide: str, narrow: str) -> bool:
    """Whether the first filter matches every topic that the second does."""
    a, b = wide.split("/"), narrow.split("/")
    return _overlap(a, b) and _union(a, b) == a


def _overlap(a: list[str], b: list[str]) -> bool:
    if a[0].startswith("$") != b[0].startswith("$"):
        return False
    for i in range(min(len(a), len(b))):
        if a[i] == "#" or b[i] == "#":
            return True
        if a[i] != b[i] and a[i] != "+" and b[i] != "+":
            return False
    return len(a) == len(b) or a[len(b) :] == ["#"] or b[len(a) :] == ["#"]


def _union(a: list[str], b: list[str]) -> list[str]:
    levels: list[str] = []
    for i in range(max(len(a), len(b))):
        if i >= min(len(a), len(b)) or a[i] == "#" or b[i] == "#":
            return [*levels, "#"]
        levels.append(a[i] if a[i] == b[i] else "+")
    return levels
