"""The settings of `given`, in the form that the engine runs."""

from priorwatch.engine.decode.signals import Signal
from priorwatch.engine.decode.source import Source


class GivenRule:
    """One signal. What was learned of it is kept for as long as the digest of its `origin` stays the same.

    Its `source` reads a topic of its own if it `is_apart`. Otherwise it reads the monitor's records, or, where
    records have names, the value that `sibling` picks out of them. A table has it in the column that `column` reads.
    """

    def __init__(
        self,
        name: str,
        origin: str,
        source: Source,
        is_apart: bool,
        sibling: Signal | None,
        column: Source,
        silent_after: float,
        is_held: bool,
    ) -> None:
        self.name = name
        self.origin = origin
        self.source = source
        self.is_apart = is_apart
        self.sibling = sibling
        self.column = column
        self.silent_after = silent_after
        self.is_held = is_held  # Whether it never goes silent, as its sender reports changes and is known to be alive.
