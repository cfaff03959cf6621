"""The commands that people send to a stream."""

from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.messages import Rejected


class Command:
    """One of the classes below."""


class Accept(Command):
    """What the stream does now is normal."""


class Forget(Command):
    """The stream starts afresh."""


def parse_command(payload: bytes) -> Command:
    """
    >>> type(parse_command(b' "Forget" ')).__name__
    'Forget'
    """
    word = payload[:100].decode(errors="replace").strip().strip('"').lower()
    if word == "accept":
        return Accept()
    if word == "forget":
        return Forget()
    raise Rejected(f"{excerpt(word)} is no command: send accept or forget")
