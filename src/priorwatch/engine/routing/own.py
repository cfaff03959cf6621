"""The topics that belong to the daemon itself."""

from typing import Final

BIRTH_TOPIC: Final = "homeassistant/status"
DISCOVERY_START: Final = "homeassistant/device/priorwatch_"

_UNDER_PREFIX: Final = ("posterior", "decision", "alarm", "error", "command", "status")


class OwnTopics:
    """With `homeassistant`, the topics of its discovery are among them."""

    def __init__(self, prefix: str, status: str, homeassistant: bool = False) -> None:
        self.prefix = prefix
        self.status = status
        self.homeassistant = homeassistant
        self.commands = f"{prefix}/command/"
        self._starts = tuple(f"{prefix}/{kind}/" for kind in _UNDER_PREFIX)

    def include(self, topic: str) -> bool:
        """Whether a topic belongs to this daemon, or to another with the same prefix."""
        if topic == self.status or (self.homeassistant and topic.startswith(DISCOVERY_START)):
            return True
        return topic.startswith(self.prefix) and f"{topic}/".startswith(self._starts)
