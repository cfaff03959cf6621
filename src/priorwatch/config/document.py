"""A YAML file as plain data that remembers its lines.

Scalars stay text until the settings give them a type, so `no`, `1e3` and `007` mean what their key expects.
"""

import os
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from priorwatch.config.secret import Censor, holds_secret

Key = tuple[str | int, ...]

LARGEST_FILE = 8 << 20
MOST_NODES = 1_000_000
QUOTE_OR_BLANK = "Put a blank after each key's colon, and the value in single quotes"
_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


class ConfigError(Exception):
    """The config is at fault. The text has a line for each problem, with its file, line, key and remedy."""


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Key, int] = {(): 1}
        self._nodes = self._characters = 0
        self._text: list[str] = []
        self._censor = Censor()
        try:
            with path.open("rb") as file:
                content = file.read(LARGEST_FILE + 1)
            if len(content) > LARGEST_FILE:
                raise ConfigError(f"{path}: is over 8 MiB, too large for a config")
            self._text = content.decode(errors="replace").split("\n")
            root = YAML(typ="safe", pure=True).compose(content)
            self.data = None if root is None else self._plain(root, ())
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except MarkedYAMLError as error:
            raise ConfigError(self._syntax_problem(error)) from None
        except YAMLError:
            raise ConfigError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise ConfigError(f"{path}: is nested too deeply, or has an alias that contains itself") from None

    def problem(self, key: Key, text: str) -> str:
        """Word a problem as `file:line: key: text`. A key that is not in the file gets the line of its section.

        Every problem with a key is worded here, so this is where secrets are kept out of them.
        """
        known = key
        while known not in self._lines:
            known = known[:-1]
        line = self._lines[known]
        shown = self._censor.key(key)
        if shown != key:
            text = f"has a key that may be part of a secret, and is not shown ({text}). {QUOTE_OR_BLANK}"
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in shown).lstrip(".")
        return f"{self.path}:{line}: {name + ': ' if name else ''}{self._censor.text(text)}"

    def has(self, key: Key) -> bool:
        return key in self._lines

    def _syntax_problem(self, error: MarkedYAMLError) -> str:
        index = error.problem_mark.line
        began = error.context_mark.line if error.context_mark else index
        text = "".join(self._text[index : index + 1])
        if "\t" in text:
            cause = "YAML does not allow tabs: use spaces"
        elif "\xa0" in "".join(self._text[max(index - 1, 0) : index + 1]):
            cause = "this line or the one before has a no-break space, as copied from a web page: type a plain one"
        elif any(map(holds_secret, [text, *self._text[began : began + 1]])):  # YAML's own words may quote it.
            cause = f"not valid YAML{f', from line {began + 1} on' if began != index else ''}. {QUOTE_OR_BLANK}"
        else:
            cause = f"not valid YAML ({error.problem}): check the indentation, and quote values with : [ {{ # % or *"
            if began != index:
                cause += f", from line {began + 1} on"
        return f"{self.path}:{index + 1}: {cause}"

    def _plain(self, node: Node, key: Key) -> Any:
        self._nodes += 1
        if self._nodes > MOST_NODES:
            raise ConfigError(f"{self.path}: holds over {MOST_NODES:,} values")
        self._lines.setdefault(key, node.start_mark.line + 1)
        if not str(node.tag).startswith("tag:yaml.org"):
            raise ConfigError(self.problem(key, "YAML tags are not supported: quote the value, or use ${NAME}"))
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if isinstance(node, SequenceNode):
            return [self._plain(item, (*key, i)) for i, item in enumerate(node.value)]
        if str(node.tag).endswith(":null"):
            return None
        value = _VARIABLE.sub(lambda match: self._counted(self._variable(match, key)), self._counted(node.value))
        self._censor.note_value(key, value, node)
        return value

    def _counted(self, text: str) -> str:
        self._characters += len(text)
        if self._characters > LARGEST_FILE:
            raise ConfigError(f"{self.path}: is over 8 MiB once its aliases and variables are written out")
        return text

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        bases: list[Node] = []
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise ConfigError(f"{self.path}:{line}: a key must be text; quote a value that starts with {{")
            if self._counted(name) == "<<":
                bases += value_node.value if isinstance(value_node, SequenceNode) else [value_node]
                continue
            first, self._lines[*key, name] = self._lines.get((*key, name)), line
            self._censor.note_key((*key, name), name_node, value_node, in_braces=bool(node.flow_style))
            if name in own:
                raise ConfigError(self.problem((*key, name), f"repeats the key on line {first}; remove one"))
            own[name] = self._plain(value_node, (*key, name))
        for base in bases:
            if not isinstance(base, MappingNode):
                raise ConfigError(self.problem(key, "<< needs the alias of a mapping"))
            own = self._plain(base, key) | own
        return own

    def _variable(self, match: re.Match[str], key: Key) -> str:
        name, default = match.groups()
        if name is None:
            return "${"
        value = os.environ.get(name) if default is None else os.environ.get(name) or default
        if value is None:
            raise ConfigError(self.problem(key, f"{name} is not set: set it, or write ${{{name}:-default}}"))
        return value
