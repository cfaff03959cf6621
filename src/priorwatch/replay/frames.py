"""A replay from a pandas frame to a pandas frame."""

import gc
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from priorwatch.config.load import load
from priorwatch.config.settings import Settings
from priorwatch.engine.decode.paths import spell
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail
from priorwatch.replay.recording import Unreadable
from priorwatch.replay.results import Results
from priorwatch.replay.summary import mergers, no_readings
from priorwatch.replay.table.dates import Order
from priorwatch.replay.table.header import Header
from priorwatch.replay.table.layout import ColumnMap, Kind, needs
from priorwatch.replay.table.sorting import BATCH
from priorwatch.replay.table.times import TimeColumn


def replay_frame(
    config: str | os.PathLike[str] | Mapping[str, Any], frame: "pd.DataFrame | pd.Series[Any]"
) -> pd.DataFrame:
    table = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if not isinstance(table, pd.DataFrame) or not isinstance(table.index, pd.DatetimeIndex):
        raise TypeError(
            "backtest needs a frame with a DatetimeIndex, as from frame.set_index(pd.to_datetime(frame.time))"
        )
    names = [str(name) for name in table.columns]
    engine = _settings(config, names).engine(Detail(estimates=True))
    times = _seconds(table.index, engine.zone.info)
    order = np.argsort(times, kind="stable")
    try:
        wanted = [need for need in needs(engine) if need.kind is not Kind.TIME]
        columns = ColumnMap(Header(names, "the frame"), wanted, table.iloc[0].tolist() if len(table) else [])
    except Unreadable as error:
        raise ValueError(str(error)) from None
    cells = {column: _plain(table.iloc[order, column]) for column in columns.kinds}
    result, clock = Results(), times[order].tolist()
    with _collector_paused():
        for start in range(0, len(table), BATCH):
            rows = columns.documents({column: values[start : start + BATCH] for column, values in cells.items()})
            for row, time in zip(rows, clock[start : start + BATCH], strict=True):
                engine.receive_row(row, time)
            result.take(engine.take_events())
        _complain(engine, columns.warnings + result.notices)
        return result.frame(table.index, engine.zone.info)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Readings make no reference cycles, and the collector would spend half the time searching the result for any."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _settings(config: str | os.PathLike[str] | Mapping[str, Any], columns: list[str]) -> Settings:
    """The index is the time, a lone column is the value if none is named, and every reading is wanted."""
    if isinstance(config, Mapping):
        data = _as_typed(config)
        for monitor in data.get("monitors", {}).values():
            for source in monitor.get("inputs") or [monitor]:
                source.setdefault("topic", "frame/#")
        settings = Settings.model_validate(data, context=Path.cwd())
    else:
        settings = load(Path(config), connects=False).settings
    monitors = {}
    for name, monitor in settings.monitors.items():
        inputs = monitor.inputs and [source.model_copy(update={"time": None}) for source in monitor.inputs]
        changes: dict[str, Any] = {"time": None, "inputs": inputs, "publish": 0.0}
        if len(columns) == 1 and not inputs and monitor.value == ["."]:
            changes["value"] = [spell([columns[0]])]
        monitors[name] = monitor.model_copy(update=changes)
    return settings.model_copy(update={"monitors": monitors})


def _as_typed(data: Any) -> Any:
    """Turn every scalar into text, which is how a YAML file gives them to the settings."""
    if isinstance(data, Mapping):
        return {str(key): _as_typed(value) for key, value in data.items()}
    if isinstance(data, list | tuple | np.ndarray):
        return [_as_typed(item) for item in data]
    return None if data is None else str(data).lower() if isinstance(data, bool) else str(data)


def _seconds(index: pd.DatetimeIndex, zone: tzinfo) -> NDArray[np.float64]:
    if index.hasnans:
        raise ValueError("the frame's index has missing times: drop those rows")
    if index.tz is None:
        local = index.tz_localize(zone, ambiguous="NaT", nonexistent=pd.Timedelta(hours=1))
        if local.hasnans:  # Daylight saving repeats an hour, and the order of the rows tells the two apart.
            column = TimeColumn(Zone(zone), Order.YEAR_FIRST, "", warnings.warn)
            return np.array(column.read(np.datetime_as_string(index.to_numpy(), "us").tolist()))
        index = local
    return np.asarray((index - pd.Timestamp(0, tz="UTC")).total_seconds(), dtype=float)


def _plain(column: "pd.Series[Any]") -> Sequence[Any]:
    """Convert a column to Python's own numbers, booleans and text, with None for what is missing."""
    if pd.api.types.is_string_dtype(column):
        return [value.strip() if isinstance(value, str) else None for value in column.tolist()]
    values = column.astype(object).where(column.notna() & ~column.isin([np.inf, -np.inf]), None).tolist()
    if pd.api.types.is_numeric_dtype(column):
        return values
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [value if value is None or isinstance(value, int | float) else str(value).strip() for value in values]


def _complain(engine: Engine, notices: list[str]) -> None:
    if merged := mergers(engine):
        raise ValueError("\n".join(merged))
    for name, monitor in engine.monitors.items():
        if not monitor.stats.readings:
            notices.append(no_readings(monitor))
        elif monitor.stats.rejections:
            notices.append(f"{name}: {monitor.stats.rejections:,} rejected, the last: {monitor.stats.last_cause}")
        if doubt := monitor.stats.merges.doubt():
            notices.append(f"{name}: {doubt}")
    for text in notices:
        warnings.warn(text, stacklevel=4)
