"""Compiling drops docstrings. This puts them back from the source, which is installed too, so that `help` works."""

import ast
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any


@functools.cache
def document(public: type) -> None:
    """Restore the docstrings of this class and its bases, if they are ours and compiled."""
    for base in public.__bases__:
        document(base)
    if not public.__module__.startswith("priorwatch.") or "__mypyc_attrs__" not in vars(public):
        return
    source = ast.parse((Path(__file__).parents[1] / f"{public.__module__.replace('.', '/')}.py").read_bytes())
    [definition] = [node for node in source.body if isinstance(node, ast.ClassDef) and node.name == public.__name__]
    public.__doc__ = ast.get_docstring(definition)
    for node in definition.body:
        if not isinstance(node, ast.FunctionDef) or node.name.startswith("_") or node.decorator_list:
            continue
        if text := ast.get_docstring(node):
            setattr(public, node.name, _with_docstring(vars(public)[node.name], text))


def _with_docstring(method: Callable[..., Any], text: str) -> Callable[..., Any]:
    """A compiled method's docstring cannot be set, so it gets a wrapper. Compiled callers bypass the wrapper."""

    @functools.wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return method(*arguments, **keywords)

    call.__doc__ = text
    return call
