"""`priorwatch.backtest`, which can be imported and looked at without pandas."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def backtest(
    config: str | os.PathLike[str] | Mapping[str, Any], frame: "pd.DataFrame | pd.Series[Any]"
) -> "pd.DataFrame":
    """Run a config on a frame with a time index, as `priorwatch replay` runs it on a CSV file.

    `config` is the path of a YAML file, or the same as a dict, in which `topic` may be left out. An index with no time
    zone is in the config's. The result has a row for each reading, in order of time: the fields of its decision, the
    posterior's `estimate`, and the stream's `state` after it. Raises ValueError if the frame does not fit the config.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"temp": [-18, -18.1, -9, -9.1, -9]}, pd.date_range("2026-03-14", periods=5, freq="min"))
    >>> backtest({"monitors": {"freezer": {"value": "temp", "test": {"above": -15}}}}, frame)["state"].iloc[-1]
    'alarm'
    """
    if find_spec("pandas") is None:
        raise ImportError("backtest needs pandas: install priorwatch with its extra `pandas`")
    from priorwatch.replay.frames import replay_frame

    return replay_frame(config, frame)
