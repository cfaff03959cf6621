"""How the daemon itself is doing."""

from dataclasses import dataclass


@dataclass
class Health:
    """Each `_problem` is a sentence, or empty while all is well."""

    broker_problem: str = "not connected yet"
    disk_problem: str = ""
    streams_problem: str = ""
    reload_problem: str = ""
    connections: int = 0
    dropped: int = 0
    """QoS 0 messages dropped under overload."""
    refused: int = 0
    """Messages of ours that the broker would not take."""

    def problem(self) -> str:
        """Why the daemon is not monitoring, if it is not. After a bad reload it still is."""
        return self.disk_problem or self.broker_problem or self.streams_problem
