"""`priorwatch replay`"""

import codecs
import os
import sys
from contextlib import suppress
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.engine.decode import paths
from priorwatch.engine.output.mqtt import KINDS
from priorwatch.engine.output.sentences import counted

if TYPE_CHECKING:
    from priorwatch.replay.curves import Curves
    from priorwatch.replay.player import Player
    from priorwatch.replay.table.survey import Hints
    from priorwatch.replay.terminal import Terminal

_FILE = "CSV, or JSON Lines as `mosquitto_sub -F %j` writes them. - is standard input."
_CSV = "CSV"


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


def replay(
    config: ConfigArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE, show_default=False)],
    only: Annotated[
        str | None, typer.Option(metavar="KINDS", help=f"Print only these, of {', '.join(sorted(KINDS))}.")
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Score against this field or column: 1 where H1 is true.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the streams to a .png or an .svg.")] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252 or utf-16.")] = "utf-8",
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The rows' time, if no monitor names it.", rich_help_panel=_CSV)
    ] = None,
    day_first: Annotated[bool, typer.Option("--day-first", help="03/04/26 is 3 April.", rich_help_panel=_CSV)] = False,
    month_first: Annotated[bool, typer.Option("--month-first", help="It is 4 March.", rich_help_panel=_CSV)] = False,
    year_first: Annotated[bool, typer.Option("--year-first", help="It is in 2003.", rich_help_panel=_CSV)] = False,
    decimal: Annotated[
        Decimal | None, typer.Option(help="The decimal mark, for 1.234 and 1,234.", rich_help_panel=_CSV)
    ] = None,
) -> None:
    """Run the engine on recorded data, and print what the daemon would publish."""
    # Imported here, so that the daemon does not carry them.
    from priorwatch.replay.curves import Curves
    from priorwatch.replay.player import Player
    from priorwatch.replay.table.dates import Order
    from priorwatch.replay.table.survey import Hints
    from priorwatch.replay.terminal import Terminal

    orders = [order for order, given in zip(Order, (day_first, month_first, year_first), strict=True) if given]
    if len(orders) > 1:
        fail(f"give only one of {' and '.join(order.value for order in orders)}")
    mark = {None: None, Decimal.POINT: ".", Decimal.COMMA: ","}[decimal]
    hints = Hints(_field(time), orders[0] if orders else None, mark)
    if plot:
        _check_plot(plot)

    settings, terminal, curves = load_or_fail(config, connects=False).settings, Terminal(), Curves()
    player = Player(settings, _kinds(only), terminal, _field(labels), curves if plot else None)
    faults = _play(player, file, _encoding(encoding), hints, terminal)
    if plot:
        faults += _draw(plot, "standard input" if str(file) == "-" else file.name, curves, player)
    if player.comparison and not player.comparison.found_labels():
        faults.append(f"--labels: no reading has a label at {labels}")
    if faults:
        fail("\n".join(faults))


def _play(player: "Player", file: Path, encoding: str, hints: "Hints", terminal: "Terminal") -> list[str]:
    """Replay and sum up. Return what was wrong with the file, if the rest of it could be used."""
    from priorwatch.replay.recording import Unreadable, open_recording

    try:
        with open_recording(file, encoding, terminal) as recording:
            with suppress(KeyboardInterrupt):  # How a live pipe ends.
                player.play(recording, hints)
            terminal.say("\n".join(player.finish()))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        raise typer.Exit from None
    except Unreadable as error:
        fail(error)
    except OSError as error:
        fail(f"replay stopped: {error}", FAILED)
    broken = recording.left_out()
    return [f"{recording.name}: {counted(broken, 'line')} could not be read"] if broken else []


def _check_plot(path: Path) -> None:
    """Before the replay, which may be long."""
    if path.suffix.lower() not in (".png", ".svg"):
        fail(f"--plot: {path} should end in .png or .svg")
    if not path.parent.is_dir():
        fail(f"--plot: there is no folder {path.parent}")
    if find_spec("matplotlib") is None:
        fail("--plot needs matplotlib: install priorwatch with its extra `plot`, or run: pip install matplotlib")


def _draw(path: Path, title: str, curves: "Curves", player: "Player") -> list[str]:
    from priorwatch.replay.plot import draw

    if not curves.streams:
        return ["--plot: there are no readings to draw"]
    try:
        draw(path, title, curves.streams, player.alarms.histories, player.engine.zone.info)
    except OSError as error:
        fail(f"--plot: {path}: {error.strerror}", FAILED)
    return []


def _kinds(only: str | None) -> frozenset[str]:
    kinds = KINDS if only is None else frozenset(only.replace(",", " ").split())
    if unknown := sorted(kinds - KINDS):
        fail(f"--only: {unknown[0]!r} is no kind of message: choose from {', '.join(sorted(KINDS))}")
    return kinds


def _field(text: str | None) -> paths.Path | None:
    """A path, or else the name of one field as it stands."""
    if not text:
        return None
    try:
        return paths.Path(text)
    except ValueError:
        return paths.Path(paths.spell([text]))


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        fail(f"--encoding: {name!r} is not known: give one such as utf-8, cp1252 or utf-16")
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
