"""Running the default anomaly test over a recorded series."""

import gzip
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from priorwatch import Costs, Normal, Stream
from priorwatch.core.anomaly.scalar import Anomaly

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def alarm_states(times: Floats, values: Floats, miss: float) -> Flags:
    """Whether the alarm is on after each reading. The test ignores the model, so the cheapest will do."""
    stream = Stream(Normal(), Anomaly(), Costs(miss=miss))
    states = []
    for time, value in zip(times.tolist(), values.tolist(), strict=True):
        stream.update(value, time)
        states.append(stream.alarm.on)
    return np.array(states)


def raises(on: Flags) -> Flags:
    """The readings at which the alarm went on."""
    return on & ~np.concatenate([[False], on[:-1]])


def read_lines(path: Path) -> list[str]:
    """The lines of a file, or of its gzipped copy."""
    packed = path if path.suffix == ".gz" else path.with_name(path.name + ".gz")
    return (gzip.decompress(packed.read_bytes()).decode() if packed.exists() else path.read_text()).splitlines()


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).replace(tzinfo=UTC).timestamp()
