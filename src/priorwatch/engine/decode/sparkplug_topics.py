"""Sparkplug B's topics, spBv1.0/GROUP/TYPE/NODE[/DEVICE], where a sender's births, data and deaths each have a type."""

from typing import Final

NAMESPACE: Final = "spBv1.0"

_EVENTS: Final = ("BIRTH", "DATA", "DEATH")
_TYPES: Final = frozenset([sender + event for sender in "ND" for event in _EVENTS])


class Senders:
    """The nodes and devices that a monitor's filter stands for. A sender is [group, node] or [group, node, device].

    >>> senders = Senders("spBv1.0/plant/DDATA/+/+")
    >>> senders.name(["plant", "edge1", "chiller"]), senders.name(["plant", "edge1"])
    ('edge1/chiller', 'edge1')
    >>> senders.filters()[:3]
    ['spBv1.0/plant/NBIRTH/+', 'spBv1.0/plant/NDATA/+', 'spBv1.0/plant/NDEATH/+']
    """

    def __init__(self, text: str) -> None:
        levels = text.split("/")
        is_open = levels[-1] == "#" and len(levels) <= 5
        if is_open:
            levels = levels[:-1] + ["+"] * (6 - len(levels))
        kind = levels[2] if len(levels) > 2 else ""
        self._nodes = (kind == "+" or kind.startswith("N")) and (is_open or len(levels) == 4)
        self._devices = (kind == "+" or kind.startswith("D")) and len(levels) == 5
        if levels[0] not in (NAMESPACE, "+") or kind not in _TYPES | {"+"} or not (self._nodes or self._devices):
            raise ValueError(f"is no Sparkplug topic, such as {NAMESPACE}/plant/# or {NAMESPACE}/plant/DDATA/edge1/+")
        self._levels = [levels[1], *levels[3:]]

    def filters(self) -> list[str]:
        """All that the nodes send. Each numbers its messages across all its devices, so a gap shows only in those."""
        node = self._levels[:2]
        return [topic_of(node, f"N{event}") for event in _EVENTS] + [
            topic_of([*node, "+"], f"D{event}") for event in _EVENTS
        ]

    def include(self, sender: list[str]) -> bool:
        """Whether the metrics of this sender, which one of the `filters` matched, are wanted."""
        return self._nodes if len(sender) == 2 else self._devices and self._levels[2] in ("+", sender[2])

    def name(self, sender: list[str]) -> str:
        """What the wildcards stand for, less the type."""
        return "/".join([level for i, level in enumerate(sender) if self._levels[i] == "+"])


def data_topic(sender: list[str]) -> str:
    return topic_of(sender, "NDATA" if len(sender) == 2 else "DDATA")


def topic_of(sender: list[str], kind: str) -> str:
    return "/".join([NAMESPACE, sender[0], kind, *sender[1:]])


def carries_sparkplug(topic: str) -> bool:
    """A host's STATE is in the namespace too, but is JSON."""
    return topic.startswith(f"{NAMESPACE}/") and "/STATE/" not in topic
