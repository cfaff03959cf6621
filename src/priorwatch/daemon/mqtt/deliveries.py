"""Whether the alarms are getting out."""

from itertools import islice
from typing import NamedTuple

from priorwatch.daemon.mqtt.parcel import Parcel
from priorwatch.engine.messages import Message

CHECKED_AT_ONCE = 8


class Failure(NamedTuple):
    sentence: str
    is_general: bool
    is_silent: bool = False
    """The broker acknowledged the message, so only reading it back can show that the failure is over."""


class Deliveries:
    """Follows each alarm message until the broker has answered for it, and picks some to be read back."""

    def __init__(self) -> None:
        self.alarm_start = "priorwatch/alarm/"
        self.failures: dict[str, Failure] = {}
        """By topic."""
        self.has_recovered = False
        """A silent failure is over. Alarms that were never read back may have been dropped too."""
        self._under_way: dict[str, Message] = {}
        self._unchecked: dict[str, Message] = {}  # The last of each monitor, and of each topic that fails silently.
        self._being_checked: dict[str, Message] = {}

    def problem(self) -> str:
        return next((failure.sentence for failure in self.failures.values()), "")

    def are_blocked(self) -> bool:
        return any(failure.is_general for failure in self.failures.values())

    def sent(self, parcel: Parcel) -> None:
        for message in parcel.retained:
            if not message.payload:
                self.failures.pop(message.topic, None)
            if message.topic.startswith(self.alarm_start):
                self._under_way[message.topic] = message
                self._being_checked.pop(message.topic, None)
                for key in (message.topic, self._monitor(message.topic)):
                    if key in self._unchecked and self._unchecked[key].topic == message.topic:
                        del self._unchecked[key]

    def answered(self, parcel: Parcel) -> None:
        refusals = {id(refusal.message): refusal for refusal in parcel.refused}
        for message in parcel.retained:
            topic = message.topic
            if self._under_way.get(topic) is not message:
                continue
            del self._under_way[topic]
            if not message.payload:
                continue
            if refusal := refusals.get(id(message)):
                sentence = f"the broker refuses the alarms on {topic}: {refusal.cause}"
                self.failures[topic] = Failure(sentence, refusal.is_general)
            elif topic in self.failures and self.failures[topic].is_silent:
                self._unchecked[topic] = message
            else:
                self.failures.pop(topic, None)
                self._unchecked[self._monitor(topic)] = message

    def to_check(self) -> list[Message]:
        """Some alarms that the broker should be holding. What became of them is told to `checked`."""
        if not self._being_checked:
            messages = [self._unchecked.pop(key) for key in list(islice(self._unchecked, CHECKED_AT_ONCE))]
            self._being_checked = {message.topic: message for message in messages}
        return list(self._being_checked.values())

    def checked(self, held: list[Message], missing: list[Message]) -> None:
        """Those in neither list could not be read back."""
        for message in held:
            self.has_recovered |= self.failures.pop(message.topic, None) is not None
        for message in missing:
            if self._being_checked.get(message.topic) is message:
                sentence = f"the broker drops the alarms on {message.topic}: its ACLs must let us write and read them"
                self.failures[message.topic] = Failure(sentence, is_general=True, is_silent=True)
        self._being_checked = {}

    def _monitor(self, topic: str) -> str:
        return topic.removeprefix(self.alarm_start).partition("/")[0]
