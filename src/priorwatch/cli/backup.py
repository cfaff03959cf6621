"""`priorwatch backup`"""

import signal
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail, require_posix


def backup(
    config: ConfigArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new file to write.", show_default=False)],
) -> None:
    """Copy the state to a new file. The daemon may be running."""
    require_posix()
    from priorwatch.daemon.state.backup import back_up
    from priorwatch.daemon.state.file import StateError

    state = load_or_fail(config, connects=False).settings.state
    if file.exists():
        fail(f"{file} exists: give the name of a new file")
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that these unwind as Ctrl-C does, and leave nothing behind.
        signal.signal(number, signal.default_int_handler)
    try:
        back_up(state, file)
    except StateError as error:
        fail(error, FAILED)
    except KeyboardInterrupt:
        fail(f"The backup was interrupted, and {file} {'is whole' if file.exists() else 'was not written'}.", FAILED)
    print(f"Copied {state} to {file}.")
