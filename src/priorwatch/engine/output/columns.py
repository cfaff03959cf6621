"""Rows of text as a table for a terminal."""

from collections.abc import Iterator, Sequence

from priorwatch.engine.decode.numbers import printable


def aligned(rows: Sequence[Sequence[str]], sides: str, indent: str = "  ", widest: int | None = None) -> Iterator[str]:
    """`sides` has a < or a > for each column. A cell that is longer than `widest` does not widen its column.

    >>> list(aligned([["a", "1"], ["bcd", "23"]], "<>", indent=""))
    ['a     1', 'bcd  23']
    """
    widths = [max(len(cell[:widest]) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [format(cell, f"{side}{width}") for cell, side, width in zip(row, sides, widths, strict=True)]
        yield printable(indent + "  ".join(cells).rstrip())
