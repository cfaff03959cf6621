"""What `replay` and `learn` share: the options that say how to read a file."""

import codecs
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from priorwatch.cli.exits import fail
from priorwatch.engine.decode import paths
from priorwatch.replay.table.dates import Order
from priorwatch.replay.table.options import TableOptions


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


def _csv(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="CSV")


_FILE = "A CSV file, or JSON Lines from `mosquitto_sub -F %j`. It may be gzipped. Give - for standard input."

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help=_FILE, show_default=False)]
MonitorOption = Annotated[str | None, typer.Option("--monitor", metavar="NAME", help="Use only this monitor.")]
EncodingOption = Annotated[str, typer.Option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252.")]
ValueOption = Annotated[list[str] | None, _csv("--value", "COLUMN", "The column of readings. Repeat it for a vector.")]
TimeOption = Annotated[str | None, _csv("--time", "COLUMN", "The column that holds each row's time.")]
IdOption = Annotated[list[str] | None, _csv("--id", "COLUMN", "The column that names the sensor. May be repeated.")]
MatchOption = Annotated[str | None, _csv("--match", "PATTERN", "Read only ids like 'sensor.{stream}_temperature'.")]
StreamOption = Annotated[str | None, _csv("--stream", "NAME", "The stream's name, if all rows are of one sensor.")]
WhereOption = Annotated[list[str] | None, _csv("--where", "COLUMN=TEXT", "Read only matching rows. May be repeated.")]
DayFirstOption = Annotated[bool, _csv("--day-first", None, "Read 03/04/26 as 3 April 2026.")]
MonthFirstOption = Annotated[bool, _csv("--month-first", None, "Read 03/04/26 as 4 March 2026.")]
YearFirstOption = Annotated[bool, _csv("--year-first", None, "Read 03/04/26 as 26 April 2003.")]
DecimalOption = Annotated[
    Decimal | None, _csv("--decimal", None, "The decimal mark in numbers such as 1.234 or 1,234.")
]


def table_options(context: typer.Context) -> TableOptions:
    """Gather the options above from a command that has them all as parameters."""
    given = context.params
    orders = [order for order in Order if given[order.name.lower()]]
    if len(orders) > 1:
        fail(f"give only one of {' and '.join(orders)}")
    conditions = [text.partition("=") for text in given["where"] or ()]
    if not all(column and equals for column, equals, _ in conditions):
        fail("--where: give a column and its text, as in _field=temperature")
    return TableOptions(
        given["monitor"],
        [field(text) for text in given["value"] or ()],
        field(given["time"]) if given["time"] else None,
        [field(text) for text in given["id"] or ()],
        given["match"],
        given["stream"],
        [(field(column), text) for column, _, text in conditions],
        orders[0] if orders else None,
        {Decimal.POINT: ".", Decimal.COMMA: ","}.get(given["decimal"]),
    )


def field(text: str) -> paths.Path:
    """Read the text as a path. If it is no valid path, take all of it as the name of one field."""
    try:
        return paths.Path(text)
    except ValueError:
        return paths.Path(paths.spell([text]))


def codec(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        fail(f"--encoding: {name!r} is not known: give one such as utf-8, cp1252 or utf-16")
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
