"""How the daemon itself is doing."""

from dataclasses import dataclass, field

from priorwatch.daemon.logs import log

NOT_CONNECTED = "not connected yet"


@dataclass
class Health:
    """Each `_problem` is a sentence, or empty while all is well."""

    broker_problem: str = NOT_CONNECTED
    """With the broker that the readings come from."""
    is_deaf: bool = True
    """No reading can come: there is no connection, or every monitor's subscription is refused."""
    output_problem: str = ""
    """With the connection to the output broker, where there is one."""
    disk_problem: str = ""
    delivery_problem: str = ""
    """Alarms are not getting out."""
    rival_problem: str = ""
    """Another daemon publishes on the status topic."""
    streams_problem: str = ""
    notify_problem: str = ""
    """Some trouble has reached none of its destinations for minutes."""
    reload_problem: str = ""
    limits: list[str] = field(default_factory=list)
    """What the broker does not offer, and what that costs."""
    output_limits: list[str] = field(default_factory=list)
    last_loss: str = ""
    """Why readings were last found to be lost, or possibly lost."""
    last_loss_at: float = 0.0
    losses: int = 0
    """How often readings were found to be lost, or possibly lost."""
    connections: int = 0
    dropped: int = 0
    """QoS 0 messages dropped under overload."""
    refused: int = 0
    """Messages of ours that the broker would not take."""
    given_up: int = 0
    """QoS 1 messages of ours that were dropped because too many waited for the output broker."""

    def problem(self) -> str:
        """Why the daemon is not healthy, if it is not. After a bad reload it still is."""
        return self.judging_problem() or self.publishing_problem() or self.notify_problem

    def judging_problem(self) -> str:
        """Why some readings are not judged."""
        return self.disk_problem or self.broker_problem or self.streams_problem

    def publishing_problem(self) -> str:
        """Why subscribers may not be hearing of alarms. Notifications, the history and the page do not depend on it."""
        return self.output_problem or self.delivery_problem or self.rival_problem

    def warnings(self) -> list[str]:
        """What people should know, though the daemon is monitoring."""
        given_up = f"Too much waited for the output broker, so the oldest {self.given_up:,} messages were given up."
        sentences = given_up if self.given_up else "", *self.limits, *self.output_limits
        return [sentence for sentence in sentences if sentence]

    def forget_brokers(self) -> None:
        """What was known of the last ones does not hold for the next."""
        self.broker_problem, self.output_problem, self.delivery_problem, self.rival_problem = NOT_CONNECTED, "", "", ""
        self.limits, self.output_limits = [], []

    def noted(self, limits: list[str]) -> list[str]:
        """Log those of a broker's limits that are new, and return them all."""
        for limit in limits:
            if limit not in self.limits + self.output_limits:
                log.warning("%s", limit)
        return limits

    def note_loss(self, cause: str, time: float) -> None:
        log.warning("readings may be lost: %s", cause)
        self.last_loss, self.last_loss_at = cause, time
        self.losses += 1
