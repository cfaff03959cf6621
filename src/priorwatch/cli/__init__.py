"""The command line: one file for each command."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from priorwatch.daemon.garbage import collect_seldom

COMMANDS = [
    "init",
    "check",
    "run",
    "demo",
    "replay",
    "learn",
    "history",
    "report",
    "notify",
    "backup",
    "schema",
    "simulate",
]


class LazyCommands(TyperGroup):
    """Loads only the command that is asked for, so that the daemon does not carry the others."""

    def list_commands(self, ctx: Any) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            self.commands = {name: self.get_command(ctx, name) for name in COMMANDS}  # To suggest the nearest.
            return None
        alone = typer.Typer(add_completion=False)
        alone.command()(getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name))
        return typer.main.get_command(alone)


app = typer.Typer(cls=LazyCommands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from priorwatch.daemon.release import release

        print(release())
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and the build.")
    ] = False,
) -> None:
    """Bayesian monitoring for MQTT sensors: readings in, posteriors and decisions out."""


def main() -> None:
    # On matrices this small, waking other threads costs more than the arithmetic.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_seldom()
    app()
