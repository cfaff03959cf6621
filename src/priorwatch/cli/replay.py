"""`priorwatch replay`"""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from priorwatch.cli import recordings
from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.engine.output.mqtt import KINDS
from priorwatch.replay.curves import Curves
from priorwatch.replay.player import Player
from priorwatch.replay.recording import Unreadable, open_recording
from priorwatch.replay.summary import mergers
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.terminal import Terminal


def replay(
    context: typer.Context,
    config: ConfigArgument,
    file: recordings.FileArgument,
    only: Annotated[
        str | None,
        typer.Option(metavar="KINDS", help=f"Print only these kinds of message: {', '.join(sorted(KINDS))}."),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="Score the alarms against this field, which is 1 during a fault."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the streams in this .png or .svg file.")
    ] = None,
    monitor: recordings.MonitorOption = None,
    encoding: recordings.EncodingOption = "utf-8",
    value: recordings.ValueOption = None,
    time: recordings.TimeOption = None,
    id: recordings.IdOption = None,
    match: recordings.MatchOption = None,
    stream: recordings.StreamOption = None,
    where: recordings.WhereOption = None,
    day_first: recordings.DayFirstOption = False,
    month_first: recordings.MonthFirstOption = False,
    year_first: recordings.YearFirstOption = False,
    decimal: recordings.DecimalOption = None,
) -> None:
    """Run a config on recorded data, and print what the daemon would publish."""
    options, terminal, curves = recordings.table_options(context), Terminal(), Curves()
    if plot:
        _check_plot(plot)
    try:
        settings = options.settings(load_or_fail(config, connects=False).settings)
    except Unreadable as error:
        fail(error)
    player = Player(
        settings, _kinds(only), terminal, recordings.field(labels) if labels else None, curves if plot else None
    )
    faults = _play(player, file, recordings.codec(encoding), options, terminal)
    if plot:
        faults += _draw(plot, "standard input" if str(file) == "-" else file.name, curves, player)
    if player.comparison and not player.comparison.found_labels():
        faults.append(f"--labels: no reading has a label at {labels}")
    if faults:
        fail("\n".join(faults))


def _play(player: Player, file: Path, encoding: str, options: TableOptions, terminal: Terminal) -> list[str]:
    """Replay and sum up. Return what was wrong with the file, if the rest of it could be used."""
    try:
        with open_recording(file, encoding, terminal) as recording:
            with suppress(KeyboardInterrupt):  # Ctrl-C is the usual way to end a live pipe.
                player.play(recording, options)
            terminal.say("\n".join(player.finish()))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        raise typer.Exit from None
    except Unreadable as error:
        fail(error)
    except OSError as error:
        fail(f"replay stopped: {error}", FAILED)
    faults = [problem] if (problem := recording.problem()) else []
    return faults + (mergers(player.engine) if recording.is_table else [])


def _check_plot(path: Path) -> None:
    """Fail now, and not after a replay that may be long."""
    if path.suffix.lower() not in (".png", ".svg"):
        fail(f"--plot: {path} should end in .png or .svg")
    if not path.parent.is_dir():
        fail(f"--plot: there is no folder {path.parent}")
    if find_spec("matplotlib") is None:
        fail("--plot needs matplotlib: install priorwatch with its extra `plot`, or run: pip install matplotlib")


def _draw(path: Path, title: str, curves: Curves, player: Player) -> list[str]:
    from priorwatch.replay.plot import draw

    if not curves.streams:
        return ["--plot: there are no readings to draw"]
    curves.add_forecasts(player.engine)
    try:
        draw(path, title, curves.streams, player.alarms.records, player.engine.zone.info)
    except OSError as error:
        fail(f"--plot: {path}: {error.strerror}", FAILED)
    return []


def _kinds(only: str | None) -> frozenset[str]:
    kinds = KINDS if only is None else frozenset(only.replace(",", " ").split())
    if unknown := sorted(kinds - KINDS):
        fail(f"--only: {unknown[0]!r} is no kind of message: choose from {', '.join(sorted(KINDS))}")
    return kinds
