"""Messages that are published together, and the broker's answers for them."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

from priorwatch.daemon.mqtt import reasons
from priorwatch.engine.messages import Message


class Answer(Protocol):
    """The broker's answer for one QoS 1 message, once it has come or the connection has ended."""

    def is_done(self) -> bool: ...

    def exception(self) -> BaseException | None: ...


class Refusal(NamedTuple):
    message: Message
    cause: str
    is_general: bool = False
    """Whether other messages may fare alike, as under an ACL. If not, this one's topic or size is to blame."""


ReasonOf = Callable[[BaseException], int | None]
"""Gives the reason code if the broker refused the message, and None if the connection ended."""


class Parcel:
    """Messages to publish in order. Those at QoS 1 stay in it until the broker has answered for them.

    The state file has those in the rows from `first_row` to `last_row`, which are 0 if it has none.
    """

    def __init__(self, messages: list[Message], row: int = 0) -> None:
        self.first_row = self.last_row = row
        self.unsent = deque(messages)
        self.unanswered: deque[tuple[Message, Answer]] = deque()
        self.refused: list[Refusal] = []
        self.retained = [message for message in messages if message.retain]
        self.is_throttled = False
        """The first of the unanswered was turned away for now, and is to be sent again."""
        self.reason_of: ReasonOf = lambda _: None

    def absorb(self, following: "Parcel") -> None:
        """Neither may be on its way."""
        self.unsent += following.unsent
        self.retained += following.retained
        self.refused += following.refused
        self.first_row = self.first_row or following.first_row
        self.last_row = following.last_row or self.last_row

    def drop(self, can_go: Callable[[Message], bool]) -> set[Message]:
        """Give up these of the unsent messages, and return them."""
        dropped = set(filter(can_go, self.unsent))
        if dropped:
            self.unsent = deque(message for message in self.unsent if message not in dropped)
            self.retained = [message for message in self.retained if message not in dropped]
        return dropped

    def is_delivered(self) -> bool:
        while self.unanswered and self._is_settled(*self.unanswered[0]):
            self.unanswered.popleft()
        return not self.unsent and not self.unanswered

    def readdress(self, overtaken: set[str]) -> None:
        """Send again whatever the broker has not taken.

        A retained message that is sent again must not replace a later one. So its topic is added to `overtaken`,
        and the later ones on those topics are sent again too.
        """
        again = []
        for message, answer in self.unanswered:
            if message.topic in overtaken or not self._is_settled(message, answer):
                again.append(message)
                if message.retain:
                    overtaken.add(message.topic)
        self.unsent.extendleft(reversed(again))
        self.unanswered.clear()
        self.is_throttled = False

    def _is_settled(self, message: Message, answer: Answer) -> bool:
        """Whether the broker has taken it, or has refused it for good."""
        if not answer.is_done():
            return False
        error = answer.exception()
        if error is None:
            return True
        code = self.reason_of(error)
        self.is_throttled = code in reasons.THROTTLED
        if code is None or self.is_throttled:
            return False
        self.refused.append(Refusal(message, reasons.in_words(code), code not in reasons.BAD_MESSAGE))
        return True
