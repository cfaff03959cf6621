"""The commands that people send to a stream."""

from typing import Final

from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.durations import parse_duration
from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.topics import UNSENDABLE

LONGEST_NAME: Final = 80
LONGEST_NOTE: Final = 500
LONGEST_COMMAND: Final = 4 * (LONGEST_NAME + LONGEST_NOTE) + 16
"""In bytes, of which a character has up to four."""


class Command:
    """One of the classes below."""


class Accept(Command):
    """What the stream does now is normal."""


class Forget(Command):
    """The stream starts afresh."""


class Acknowledge(Command):
    """Someone has seen this episode. The `note` says what they did about it."""

    def __init__(self, by: str | None, note: str = "") -> None:
        self.by = by
        self.note = note


class Mute(Command):
    """No notifications for so many seconds. With 0 it ends a mute."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def parse_command(payload: bytes) -> Command:
    """
    >>> parse_command(b' "ACK Night shift" ').by, parse_command(b"mute 1h30m").seconds
    ('Night shift', 5400.0)
    >>> command = parse_command(b'ack Sam: at 03:10, moved it to "B"')
    >>> command.by, command.note
    ('Sam', 'at 03:10, moved it to "B"')
    """
    text = UNSENDABLE.sub(" ", payload[:LONGEST_COMMAND].decode(errors="replace")).strip()
    text = text.strip('"') if text.startswith('"') else text
    word, _, rest = text.partition(" ")
    word, rest = word.lower(), rest.strip()
    if word in ("ack", "ack:"):
        name, _, note = f"{text[3:]} ".partition(": ")  # A colon with no space after it is part of the name.
        return Acknowledge(name.strip()[:LONGEST_NAME] or None, note.strip()[:LONGEST_NOTE])
    if word == "mute":
        try:
            return Mute(parse_duration(rest.lower()))
        except ValueError as error:
            raise Rejected(f"the time after mute {error}") from None
    plain: dict[str, Command] = {"accept": Accept(), "forget": Forget(), "unmute": Mute(0.0)}
    if rest or word not in plain:
        raise Rejected(f"{excerpt(text)} is no command: send ack, mute 2h, unmute, accept or forget")
    return plain[word]
