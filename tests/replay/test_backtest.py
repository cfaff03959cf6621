"""`backtest` gives what `replay` gives for the same table."""

import numpy as np
import pandas as pd
import pytest

from priorwatch import backtest


def config(**monitor):
    return {"timezone": "Europe/Zurich", "monitors": {"m": {"value": "temp", **monitor}}}


def table(start="2026-03-14", tz="UTC", rows=120):
    temp = np.random.default_rng(1).normal(-18, 0.3, rows).round(2) + 9 * (np.arange(rows) > 90)
    index = pd.date_range(start, periods=rows, freq="10min", tz=tz, name="time")
    return pd.DataFrame({"temp": temp, "room": ["a", "b"] * (rows // 2)}, index)


@pytest.mark.parametrize("test", [{"above": -15}, {"kind": "anomaly", "learn": 20}])
def test_it_agrees_with_replay(replay, test):
    frame = table().sample(frac=1, random_state=1)
    frame.iloc[3, 0] = np.nan
    done = replay(frame.to_csv(), value="temp", time="time", id="room", test=test, timezone="Europe/Zurich")
    result = backtest("config.yaml", frame)
    decisions = pd.DataFrame(done.payloads("decision"))
    for field in ("stream", "seq", "value", "decision", "p_h1", "threshold", "learning"):
        pd.testing.assert_series_equal(result[field].reset_index(drop=True), decisions[field])
    for field in ("h0", "h1"):
        np.testing.assert_allclose(result[f"risk_{field}"], decisions["risk"].str[field].astype(float), atol=1e-12)
    if "expected" in decisions:
        assert result["expected"].dropna().map(list).tolist() == decisions["expected"].dropna().tolist()
    assert result.index.tolist() == pd.to_datetime(decisions["time"]).tolist()
    np.testing.assert_array_equal(result["estimate"], pd.DataFrame(done.payloads("posterior"))["estimate"])
    assert result.equals(backtest(config(id="room", test=test), frame))


def test_the_state_is_that_after_the_reading():
    result = backtest(
        config(test={"above": -15}, alarm={"raise_after": 0}, model={"tracking": False}), table()["temp"] + 9
    )
    assert result["state"].tolist() == ["alarm"] * 120


def test_an_index_with_no_zone_is_local_and_comes_back_so():
    frame = table("2025-10-26", "Europe/Zurich")[["temp"]]
    naive, aware = (backtest(config(), one) for one in (frame.tz_localize(None), frame))
    assert naive.equals(aware.tz_localize(None))
    assert aware.index.tolist() == frame.index.tolist()


def test_words_pauses_and_vectors():
    frame = table(rows=4).assign(door=["closed", "OPEN", None, "closed"], defrost=[False, True, False, False])[
        ["temp", "door", "defrost"]
    ]
    door = backtest(config(value="door", test={"kind": "equals", "to": "open"}), frame)
    assert door["decision"].tolist() == ["H0", "H1", "H0"]
    assert len(backtest(config(pause={"value": "defrost", "is": True}), frame)) == 3
    assert backtest(config(value=["temp", "x"]), frame.assign(x=np.int32(2)))["value"].iloc[0] == [frame.iloc[0, 0], 2]


def test_a_forecast_gives_its_time():
    tank = pd.DataFrame(
        {"temp": 80 - np.arange(400) / 8 + np.arange(400) % 3 / 9},
        pd.date_range("2026-01-01", periods=400, freq="h", tz="UTC"),
    )
    eta = backtest(config(test={"below": 20, "within": "7d"}), tank)["eta"].iloc[-1]
    assert abs(eta - pd.Timestamp("2026-01-21", tz="UTC")) < pd.Timedelta(days=1)


def test_what_does_not_fit_is_said():
    with pytest.raises(ValueError, match=r"no column 'heat'.*the columns are 'temp', 'room'"):
        backtest(config(value="heat"), table())
    with pytest.raises(ValueError, match="Add room to `id`"):
        backtest(config(), table())
    with pytest.raises(TypeError, match="DatetimeIndex"):
        backtest(config(), table().reset_index())
    with pytest.warns(UserWarning, match="no readings: 120 rejected"):
        assert backtest(config(value="room"), table())["state"].empty


def test_a_series_needs_no_value_and_its_infinities_are_skipped():
    series = pd.Series([1.0, np.inf, 2.0], pd.date_range("2026-03-14", periods=3, freq="min"))
    assert backtest({"monitors": {"m": {"test": {"above": 5}}}}, series)["value"].tolist() == [1.0, 2.0]
