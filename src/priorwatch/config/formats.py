"""The formats that payloads can be in."""

from typing import Literal

from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.json import JSON

Format = Literal["json"]


def decoder_for(name: Format, each: str | None, value: list[str]) -> Decoder:
    return JSON
