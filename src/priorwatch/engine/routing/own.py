"""The topics that belong to the daemon itself."""

from typing import Final

from priorwatch.engine.messages import Message

HOME_ASSISTANT_STATUS: Final = "homeassistant/status"
DISCOVERY_START: Final = "homeassistant/device/priorwatch_"

_UNDER_PREFIX: Final = ("posterior", "decision", "alarm", "error", "command", "status")


def is_home_assistant_start(message: Message) -> bool:
    """Whether Home Assistant says that it has just started."""
    return message.topic == HOME_ASSISTANT_STATUS and message.payload == b"online" and not message.retain


class OwnTopics:
    """With `homeassistant`, the topics of its discovery are among them."""

    def __init__(self, prefix: str, status: str, homeassistant: bool = False) -> None:
        self.prefix = prefix
        self.status = status
        self.homeassistant = homeassistant
        self.commands = f"{prefix}/command/"
        self.all_commands = f"{self.commands}#"
        self._starts = tuple(f"{prefix}/{kind}/" for kind in _UNDER_PREFIX)

    def subscriptions(self) -> list[str]:
        """What the daemon listens to on the broker that it publishes to."""
        return [self.all_commands, HOME_ASSISTANT_STATUS] if self.homeassistant else [self.all_commands]

    def include(self, topic: str) -> bool:
        """Whether a topic belongs to this daemon, or to another with the same prefix."""
        if topic == self.status or (self.homeassistant and topic.startswith(DISCOVERY_START)):
            return True
        return topic.startswith(self.prefix) and f"{topic}/".startswith(self._starts)
