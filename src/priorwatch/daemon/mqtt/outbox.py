"""What has been committed and is on its way to the broker."""

from collections import deque

from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.connection import Connection, Parcel
from priorwatch.daemon.mqtt.topic_trials import TopicTrials
from priorwatch.engine.messages import Message


class Outbox:
    """Each parcel has the number of its row in the state file, or 0 if it needs none."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._unsent: deque[tuple[int, Parcel]] = deque()
        self._unanswered: deque[tuple[int, Parcel]] = deque()
        self._delivered = 0
        self._refusals = Seldom()
        self._restoring = Parcel([])
        self.trials = TopicTrials()

    def add(self, messages: list[Message], row: int = 0) -> None:
        if messages:
            self._unsent.append((row, Parcel(messages)))

    def restore(self, retained: list[Message]) -> None:
        """Send these next, in place of what is left of the last such lot."""
        self._restoring.unsent.clear()
        self._restoring = Parcel(retained)
        self._unsent.append((0, self._restoring))

    async def send(self, connection: Connection) -> None:
        while self._unsent:
            await self.trials.publish(connection, self._unsent[0][1])
            self._unanswered.append(self._unsent.popleft())

    def delivered(self) -> int:
        """The row up to which the broker has answered for everything."""
        while self._unanswered and self._unanswered[0][1].is_delivered():
            row, parcel = self._unanswered.popleft()
            self._delivered = max(self._delivered, row)
            self._health.refused += len(parcel.refused)
            for message, cause in parcel.refused[:1]:
                self._refusals.warn("the broker refused our message on %s (%s)", message.topic, cause)
        return self._delivered

    def is_busy(self) -> bool:
        self.delivered()
        return bool(self._unsent or self._unanswered)

    def readdress(self) -> None:
        """The connection is gone: whatever it left unanswered goes first on the next one."""
        self._unsent.extendleft(reversed(self._unanswered))
        self._unanswered.clear()
        for _, parcel in self._unsent:
            parcel.readdress()
