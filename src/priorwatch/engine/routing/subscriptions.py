"""The filters to ask a broker for. Overlapping ones would each bring their own copy of a message."""

from priorwatch.engine.routing.topics import Router


def disjoint(filters: list[str]) -> list[str]:
    """Filters that match all that these do, and of which no two match the same topic.

    >>> disjoint(["a/+/t", "a/b/+", "a/b/c", "x/y"])
    ['a/+/+', 'x/y']
    """
    plain = {text for text in filters if "+" not in text and "#" not in text}
    kept: list[list[str]] = []
    for text in sorted(set(filters) - plain):
        levels, i = text.split("/"), 0
        while i < len(kept):
            if _overlap(levels, kept[i]):
                levels, i = _union(levels, kept.pop(i)), 0
            else:
                i += 1
        kept.append(levels)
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
