"""What goes into the engine and what comes out."""

import math
from typing import Final

from priorwatch.core.models.base import Posterior

KINDS: Final = frozenset(["posterior", "decision", "alarm", "error", "discovery"])
"""The kinds of message that the engine publishes."""

_UNDER_PREFIX: Final = ("posterior", "decision", "alarm", "error", "command", "status")


class Message:
    """An MQTT message.

    On the way in, `time` is its arrival, `retain` marks a replay on subscribing, and `delayed` one that
    waited in a queue.
    """

    def __init__(
        self,
        topic: str,
        payload: bytes,
        qos: int = 0,
        retain: bool = False,
        time: float = math.nan,
        delayed: bool = False,
    ) -> None:
        self.topic = topic
        self.payload = payload
        self.qos = qos
        self.retain = retain
        self.time = time
        self.delayed = delayed

    def __repr__(self) -> str:
        return f"Message({self.topic!r}, {self.payload!r}, qos={self.qos}, retain={self.retain})"


class Note:
    """A sentence for the log. `state` is set where it tells of an alarm change."""

    def __init__(self, text: str, monitor: str, stream: str | None = None, state: str | None = None) -> None:
        self.text = text
        self.monitor = monitor
        self.stream = stream
        self.state = state


class Outputs:
    """What the engine has to say, gathered until its owner takes it."""

    def __init__(self, prefix: str, status_topic: str, kinds: frozenset[str]) -> None:
        self.prefix = prefix
        self.status_topic = status_topic
        self._own = tuple(f"{prefix}/{kind}/" for kind in _UNDER_PREFIX)
        self.posteriors = "posterior" in kinds
        self.decisions = "decision" in kinds
        self.alarms = "alarm" in kinds
        self.errors = "error" in kinds
        self.discovery = "discovery" in kinds
        self.messages: list[Message] = []
        self.notes: list[Note] = []
        self.posterior: Posterior | None = None  # After the latest reading, if it was published: for observers.

    def is_own(self, topic: str) -> bool:
        """Whether a topic belongs to this daemon, or to another with the same prefix."""
        return topic == self.status_topic or (topic.startswith(self.prefix) and f"{topic}/".startswith(self._own))

    def take(self) -> tuple[list[Message], list[Note]]:
        taken = self.messages, self.notes
        self.messages, self.notes = [], []
        return taken


class Rejected(Exception):
    """The sender's fault: a message, or one record of it, cannot be read. The text is the cause."""
