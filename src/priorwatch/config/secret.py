"""Keeping passwords and URLs out of errors."""

import difflib
import math
import re
from typing import Any

from pydantic import model_validator
from ruamel.yaml.nodes import Node

from priorwatch.config.fields import Section

_URL = re.compile(r"://\S")


def holds_secret(text: str) -> bool:
    return bool(_URL.search(text)) or "password" in text.lower()


class Censor:
    """Is shown a file's keys and values as they are read, and takes what may be secret out of an error.

    Any URL may be a secret, wherever it stands. A missing blank makes a key of a secret, and a comma makes a key of
    its second half.
    """

    def __init__(self) -> None:
        self._keys: set[tuple[str | int, ...]] = set()
        self._values: set[str] = set()
        self._secret_ends = -math.inf  # The place in the file at which the last secret ended.

    def note_value(self, key: tuple[str | int, ...], value: str, node: Node) -> None:
        if _URL.search(value):
            self._values.add(value)
        if (value in self._values or key[-1:] == ("password",)) and not getattr(node, "style", None):  # Unquoted.
            self._secret_ends = node.end_mark.index

    def note_key(self, key: tuple[str | int, ...], name: Node, value: Node, in_braces: bool) -> None:
        gap = name.start_mark.index - self._secret_ends
        goes_on = in_braces and 0 < gap <= len("," if value.value else ", ")
        if goes_on or _URL.search(name.value) or re.match(r"(?i)password\W", name.value):
            self._keys.add(key)
            self._secret_ends = name.end_mark.index

    def key(self, key: tuple[str | int, ...]) -> tuple[str | int, ...]:
        """As much of a key as comes before any secret."""
        return next((key[:length] for length in range(len(key)) if key[: length + 1] in self._keys), key)

    def text(self, text: str) -> str:
        """An error may quote a value whole, escaped or cut short, so any URL in it that the file has is taken out."""
        for value in sorted(self._values, key=len, reverse=True):
            if re.search(r"\s", value):
                text = text.replace(repr(value)[1:-1], "<a URL>").replace(value, "<a URL>")
        return re.sub(r"(?<![^\s'\"`])[^\s'\"`]*://\S+", self._unless_example, text)

    def _unless_example(self, url: re.Match[str]) -> str:
        start = re.split(r"[\\'\"`…]|\.\.\.", url[0])[0].rstrip(",;:.)")
        return "<a URL>" if any(start in value for value in self._values) and not start.endswith("://") else url[0]


class SecretSection(Section):
    """A comma or a colon can turn a piece of a secret into a key, so errors name a key only if it looks like a typo."""

    @model_validator(mode="before")
    @classmethod
    def _hide_stray_keys(cls, data: Any) -> Any:
        keys = list(cls.model_fields)
        if isinstance(data, dict) and not all(difflib.get_close_matches(key, keys, cutoff=0.7) for key in data):
            raise ValueError(f"has an unknown key; the keys here are {', '.join(keys)}. A value may need quotes")
        return data
