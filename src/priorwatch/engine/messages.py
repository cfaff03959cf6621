"""What the engine is given: MQTT messages, or the rows of a table."""

import math

from mypy_extensions import mypyc_attr


@mypyc_attr(acyclic=True)
class Arrival:
    """How some readings came. `retain` marks a replay on subscribing, and `delayed` a wait in a queue."""

    def __init__(self, time: float, qos: int = 0, retain: bool = False, delayed: bool = False) -> None:
        self.time = time
        self.qos = qos
        self.retain = retain
        self.delayed = delayed

    def origin(self) -> str | None:
        """The topic, if they came on one."""
        return None


@mypyc_attr(acyclic=True)
class Message(Arrival):
    """An MQTT message. One that is on its way out has no `time`."""

    def __init__(
        self,
        topic: str,
        payload: bytes,
        qos: int = 0,
        retain: bool = False,
        time: float = math.nan,
        delayed: bool = False,
    ) -> None:
        super().__init__(time, qos, retain, delayed)
        self.topic = topic
        self.payload = payload

    def origin(self) -> str | None:
        return self.topic

    def __repr__(self) -> str:
        return f"Message({self.topic!r}, {self.payload!r}, qos={self.qos}, retain={self.retain})"


class Rejected(Exception):
    """The sender's fault: a message, or one record of it, cannot be read. The text is the cause."""
