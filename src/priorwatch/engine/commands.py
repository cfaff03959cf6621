"""The commands that people send to a stream."""

from typing import Final

from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.durations import parse_duration
from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.topics import UNSENDABLE

LONGEST_NAME: Final = 80


class Command:
    """One of the classes below."""


class Accept(Command):
    """What the stream does now is normal."""


class Forget(Command):
    """The stream starts afresh."""


class Acknowledge(Command):
    """Someone has seen this episode."""

    def __init__(self, by: str | None) -> None:
        self.by = by


class Mute(Command):
    """No notifications for so many seconds. With 0 it ends a mute."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def parse_command(payload: bytes) -> Command:
    """
    >>> parse_command(b' "ACK Night shift" ').by, parse_command(b"mute 1h30m").seconds
    ('Night shift', 5400.0)
    """
    text = UNSENDABLE.sub(" ", payload[:400].decode(errors="replace")).strip().strip('"')
    word, _, rest = text.partition(" ")
    word, rest = word.lower(), rest.strip()
    if word == "ack":
        return Acknowledge(rest[:LONGEST_NAME] or None)
    if word == "mute":
        try:
            return Mute(parse_duration(rest.lower()))
        except ValueError as error:
            raise Rejected(f"the time after mute {error}") from None
    plain: dict[str, Command] = {"accept": Accept(), "forget": Forget(), "unmute": Mute(0.0)}
    if rest or word not in plain:
        raise Rejected(f"{excerpt(text)} is no command: send ack, mute 2h, unmute, accept or forget")
    return plain[word]
