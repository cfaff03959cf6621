"""How good the decisions are, on recorded and simulated sensors.

A suite is a module in this package with a function `run(options)` that yields `Figure`s. Modules whose
names start with an underscore are not suites.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    data: Path
    """The folder that holds the public data sets, one subfolder each."""
    seed: int = 1
    miss: float = 1.0
    """The cost of a miss, where a false alarm costs 1."""


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
