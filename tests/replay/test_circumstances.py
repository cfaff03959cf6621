"""`given` and `peers` give the same results from messages, a table and a frame, and can be taught."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from priorwatch import backtest
from priorwatch.cli import app
from priorwatch.config.load import load
from priorwatch.engine.events import ReadingJudged
from priorwatch.engine.messages import Message
from tests.rig.ledgers import Rig
from tests.rig.stories import HOUR

OUTDOOR = {"topic": "roof", "value": "c", "name": "outdoor"}
MONITOR = {"topic": "s", "id": "id", "value": "x", "time": "t", "given": ["load", OUTDOOR], "peers": True}


@pytest.fixture
def rows():
    rng, hours = np.random.default_rng(1), 24 * 14
    start, outdoor = (time.time() // HOUR - hours - 1) * HOUR, rng.normal(0, 3, hours).round(1).tolist()
    loads = rng.integers(0, 10, (hours, 4)).tolist()
    return [
        {"t": start + HOUR * i, "id": f"p{k}", "x": round(10 * k + load + outdoor[i] + rng.normal(0, 0.1), 2)}
        | {"load": load, "outdoor": outdoor[i]}
        for i in range(hours)
        for k, load in enumerate(loads[i])
    ]


def judged(decisions):
    return [(one["stream"], one["value"], one["p_h1"], one.get("expected")) for one in decisions]


def test_messages_a_table_and_a_frame_agree(replay, rows):
    lines = []
    for row in rows:
        lines.append({"tst": row["t"], "topic": "roof", "payload": {"c": row["outdoor"]}})
        lines.append({"tst": row["t"], "topic": "s", "payload": row | {"outdoor": None}})
    expected = judged(replay(lines, **MONITOR).payloads("decision"))
    table = pd.DataFrame(rows)
    assert judged(replay(table.to_csv(index=False), **MONITOR).payloads("decision")) == expected
    by_path = table.rename(columns={"outdoor": "c"}).to_csv(index=False)
    assert judged(replay(by_path, **MONITOR).payloads("decision")) == expected
    frame = backtest(
        {"timezone": "UTC", "monitors": {"m": MONITOR}}, table.set_index(pd.to_datetime(table.t, unit="s"))
    )
    assert list(zip(frame.stream, frame.value, strict=True)) == [one[:2] for one in expected]
    assert frame[frame.stream != ""].p_h1.dropna().tolist() == [one[2] for one in expected if one[0] and one[2]]
    assert sum(one[0] == "" for one in expected) == len(rows) // 4


def test_a_missing_column_is_a_warning_for_another_topic_and_an_error_for_the_same_record(replay, rows):
    table = pd.DataFrame(rows[:40])
    without = replay(table.drop(columns="outdoor").to_csv(index=False), **MONITOR)
    assert (without.status, "no column 'outdoor', for `given` of monitor m" in without.err) == (0, True)
    without = replay(table.drop(columns="load").to_csv(index=False), **MONITOR)
    assert (without.status != 0, "no column 'load', for `given` of monitor m" in without.err) == (True, True)


def test_learn_teaches_the_group_and_its_members_distances(tmp_path, rows):
    config = tmp_path / "c.yaml"
    config.write_text(json.dumps({"timezone": "UTC", "monitors": {"m": MONITOR}}))
    pd.DataFrame(rows).to_csv(tmp_path / "past.csv", index=False)
    assert CliRunner().invoke(app, ["learn", str(config), str(tmp_path / "past.csv")]).exit_code == 0
    now, events = rows[-1]["t"] + HOUR, []
    rig = Rig(load(config).settings.state, load(config).rules, now)
    rig.ledger.watchers.append(events.extend)
    for at in now + HOUR * np.arange(3.0):  # The fourth pump is gone, which must not move the median of 10 k + 5.
        records = [{"t": at, "id": f"p{k}", "x": 10 * k + 5, "load": 5} for k in range(3)]
        rig.feed([Message("s", json.dumps(record).encode(), time=float(at)) for record in records])
    last = [event for event in events if type(event) is ReadingJudged and event.stream.name == ""][-1]
    assert last.value == pytest.approx(20, abs=2.5)
    assert (last.seq > len(rows) // 4, last.decision.p_h1 is not None) == (True, True)
