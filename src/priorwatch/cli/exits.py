"""How commands end when they cannot do their job."""

import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from priorwatch.config.document import ConfigError
from priorwatch.config.load import Config, load

FAILED = 1
BAD_INPUT = 2

ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.", show_default=False)]


def fail(cause: object, status: int = BAD_INPUT) -> NoReturn:
    print(cause, file=sys.stderr)
    raise typer.Exit(status)


def require_posix() -> None:
    """The daemon needs file locks and signals that Windows lacks."""
    if sys.platform == "win32":
        fail("This command needs Linux, macOS or WSL.", FAILED)


def load_or_fail(path: Path, connects: bool = True) -> Config:
    try:
        return load(path, connects)
    except ConfigError as error:
        fail(error)
