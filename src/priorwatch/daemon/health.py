"""How the daemon itself is doing."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from priorwatch.daemon.logs import log


@dataclass
class Health:
    """Each `_problem` is a sentence, or empty while all is well."""

    broker_problem: str = "not connected yet"
    disk_problem: str = ""
    delivery_problem: str = ""
    """Alarms are not getting out."""
    rival_problem: str = ""
    """Another daemon publishes on the status topic."""
    streams_problem: str = ""
    reload_problem: str = ""
    limits: list[str] = field(default_factory=list)
    """What the broker does not offer, and what that costs."""
    last_loss: str = ""
    losses: int = 0
    """How often readings were found to be lost, or possibly lost."""
    connections: int = 0
    dropped: int = 0
    """QoS 0 messages dropped under overload."""
    refused: int = 0
    """Messages of ours that the broker would not take."""

    def problem(self) -> str:
        """Why the daemon is not monitoring, if it is not. After a bad reload it still is."""
        return (
            self.disk_problem
            or self.broker_problem
            or self.delivery_problem
            or self.rival_problem
            or self.streams_problem
        )

    def warnings(self) -> list[str]:
        """What people should know, though the daemon is monitoring."""
        return [sentence for sentence in (self.last_loss, *self.limits) if sentence]

    def note_loss(self, cause: str, time: float) -> None:
        log.warning("readings may be lost: %s", cause)
        self.last_loss = f"readings may be lost ({datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC): {cause}"
        self.losses += 1
