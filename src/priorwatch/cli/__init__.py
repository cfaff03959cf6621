"""The command line: one file for each command."""

import io
import os
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(__path__):
    if command := getattr(import_module(f"{__name__}.{module.name}"), module.name, None):
        app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("priorwatch"))
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Bayesian monitoring for MQTT sensors: readings in, posteriors and decisions out."""


def main() -> None:
    # On matrices this small, waking other threads costs more than the arithmetic.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app()
