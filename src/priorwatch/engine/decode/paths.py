"""Paths into a JSON document: the names and indices of JMESPath, with fewer quotes needed."""

import re
from collections.abc import Sequence
from typing import Any, Final

import orjson

LONGEST_KEY: Final = 200
"""A longer key is data, not the name of a field."""

_STEP: Final = re.compile(r'\[(-?\d{1,9})\]|(?:^|(?<=.)\.)(?:("(?:[^"\\]|\\.)*")|([^."\[\]]+))')
_PLAIN: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DOTTED_NUMBER: Final = re.compile(r'"(?:[^"\\]|\\.)*"|([^."\[\]]*(?:\.\d[^."\[\]]*)+)')
_PLAIN_YAML: Final = re.compile(r'(?!(?i:null|true|false|yes|no|on|off)\Z)[A-Za-z_][A-Za-z0-9_./+"-]*')


class Path:
    """
    >>> Path('SDS0X1."PM2.5"[1]').find({"SDS0X1": {"PM2.5": [7.4, 8.0]}})
    8.0
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = [] if text == "." else _parse(text)

    def find(self, document: Any) -> Any:
        """What is at this path, or None."""
        for step in self.steps:
            if isinstance(document, str):
                document = unwrapped(document)
            if isinstance(document, dict):
                document = document.get(step)
            elif isinstance(document, list) and isinstance(step, int) and -len(document) <= step < len(document):
                document = document[step]
            else:
                return None
        return document


def unwrapped(text: str) -> Any:
    """The object or the array that a string holds as JSON, or else the string.

    >>> unwrapped('{"a": 1}'), unwrapped("[sic]")
    ({'a': 1}, '[sic]')
    """
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _parse(text: str) -> list[str | int]:
    if text.startswith(("$.", "$[", "{{", "“", "‘")):
        raise ValueError("write the path bare, as in sensor.temperature or values[0]")
    steps: list[str | int] = []
    at = 0
    while at < len(text) or not steps:
        match = _STEP.match(text, at)
        if match is None:
            whole = as_yaml(spell([text]))
            raise ValueError(f"is not a path such as a.b or a[0]; if it is one field's name, write {whole}")
        index, quoted, bare = match.groups()
        if bare and at > 0 and bare[0].isdigit():
            fixed = as_yaml(_DOTTED_NUMBER.sub(_quote_name, text))
            others = f"an index is a[0], and a field of its own a.{spell([bare])}"
            raise ValueError(f"a name with a dot in it needs quotes: write {fixed} ({others})")
        steps.append(int(index) if index else orjson.loads(quoted) if quoted else bare)
        at = match.end()
    return steps


def _quote_name(match: re.Match[str]) -> str:
    return spell([match.group(1)]) if match.group(1) else match.group()


def spell(steps: Sequence[str | int]) -> str:
    """The path with these steps.

    >>> spell(["SDS0X1", "PM2.5", 0])
    'SDS0X1."PM2.5"[0]'
    """
    text = ""
    for step in steps:
        if isinstance(step, int):
            text += f"[{step}]"
        else:
            text += ("." if text else "") + (step if _PLAIN.fullmatch(step) else orjson.dumps(step).decode())
    return text or "."


def leaves(document: Any, most: int) -> list[tuple[list[str | int], Any]]:
    """The scalars among a document's first `most` nodes, each with its steps, shallowest first.

    >>> leaves({"a": [1, 2], "b": None}, most=10)
    [(['b'], None), (['a', 0], 1), (['a', 1], 2)]
    """
    found = []
    queue: list[tuple[list[str | int], Any]] = [([], document)]
    for steps, found_there in queue:
        node = unwrapped(found_there) if isinstance(found_there, str) else found_there
        if not isinstance(node, (dict, list)):
            found.append((steps, node))
            continue
        children: Any = node if isinstance(node, dict) else range(len(node))
        for step in children:
            if len(queue) > most:
                break
            if isinstance(step, int) or len(step) <= LONGEST_KEY:
                queue.append(([*steps, step], node[step]))
    return found


def as_yaml(text: str) -> str:
    """A path, or any other text, as it has to be typed in a config.

    >>> print(as_yaml('SDS0X1."PM2.5"'), as_yaml('"PM2.5"'), as_yaml("home/#"), as_yaml("${HOME}"))
    SDS0X1."PM2.5" '"PM2.5"' 'home/#' '$${HOME}'
    """
    if _PLAIN_YAML.fullmatch(text):
        return text
    text = text.replace("${", "$${")
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'
