"""`priorwatch backup`"""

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
    try:
        back_up(state, file)
    except StateError as error:
        fail(error, FAILED)
    print(f"Copied {state} to {file}.")
