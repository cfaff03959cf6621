"""What every payload format offers."""

from typing import Any, Final

from priorwatch.engine.messages import Message, Rejected

LARGEST_PAYLOAD: Final = 1 << 20


class Decoder:
    """Sources that share one decoder also share the document that it makes of a message."""

    def decode(self, message: Message) -> Any:
        """The payload as dicts, lists, numbers and text. Raise Rejected if it is not in this format."""
        if len(message.payload) > LARGEST_PAYLOAD:
            raise Rejected("the payload is over 1 MiB")
        return self.parse(message)

    def parse(self, message: Message) -> Any:
        raise NotImplementedError
