"""The tables of the printable report. Cells are given as HTML."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from priorwatch.core.reading import show
from priorwatch.daemon.report.words import lasting

NUMBER, TIME, TEXT = ' class="n"', ' class="t"', ""
"""The kinds of column."""


class Row(NamedTuple):
    cells: list[str]
    is_breach: bool = False
    remark: str = ""
    """A line beneath it, as wide as the table."""


def table(columns: dict[str, str], rows: Iterable[Row]) -> str:
    """`columns` has the kind of each, by its heading."""
    head = "".join(f"<th{kind}>{name}</th>" for name, kind in columns.items())
    cells = "".join(f"<td{kind}>{{}}</td>" for kind in columns.values())
    lines = []
    for row in rows:
        kind = ' class="bad"' if row.is_breach else ' class="remarked"' if row.remark else ""
        lines.append(f"<tr{kind}>{cells.format(*row.cells)}</tr>\n")
        if row.remark:
            lines.append(f'<tr><td class="remark" colspan="{len(columns)}">{row.remark}</td></tr>\n')
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>\n{"".join(lines)}</tbody></table></div>\n'


def listed(columns: dict[str, str], rows: list[Row], count: int) -> str:
    """The rows are the longest of `count` things."""
    some = f'<p class="soft">These are the {len(rows)} longest of {count:,}.</p>' if count > len(rows) else ""
    return table(columns, rows) + some if rows else "<p>None.</p>"


def decimals_of(values: Iterable[float]) -> int | None:
    """The fewest decimals that write all of these, so that a column lines up. None if that takes more than three."""
    numbers = [value for value in values if not math.isnan(value)]
    return next((n for n in range(4) if all(round(value, n) == value and abs(value) < 1e12 for value in numbers)), None)


def number(value: float, decimals: int | None = None) -> str:
    return "–" if math.isnan(value) else show(value) if decimals is None else f"{value + 0.0:.{decimals}f}"


def beyond(seconds: float, has_limit: bool) -> str:
    return f"<b>{lasting(seconds)}</b>" if seconds else "0" if has_limit else "–"
