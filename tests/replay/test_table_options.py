"""An export is fitted to a live config by options alone."""

import pytest

HISTORY = """entity_id,state,last_changed
sensor.hall_temperature,21,2026-03-14T08:00:00Z
sensor.hall_temperature,unavailable,2026-03-14T08:20:00Z
sensor.hall_humidity,55,2026-03-14T08:01:00Z
sensor.loft_temperature,18,2026-03-14T08:02:00Z
"""
COLUMNS = ["--value", "state", "--time", "last_changed"]
MATCH = ["--id", "entity_id", "--match", "sensor.{stream}_temperature"]


def readings(done):
    assert done.status == 0, done.err
    return [(decision["stream"], decision["value"]) for decision in done.payloads("decision")]


@pytest.mark.parametrize(
    "live",
    [
        {},
        {"value": "AM2301.Temperature", "time": "Time", "where": {"units.temp": "C"}},
        {"each": "values", "value": "v", "id": "id"},
        {"topic": "spBv1.0/plant/#", "format": "sparkplug"},
    ],
)
def test_home_assistants_history_fits_any_config(replay, live):
    assert readings(replay(HISTORY, "--monitor", "m", *COLUMNS, *MATCH, **live)) == [("hall", 21), ("loft", 18)]


def test_one_sensor_is_picked_and_named(replay):
    picked = ["--where", "entity_id=sensor.hall_humidity", "--stream", "ground/hall"]
    assert readings(replay(HISTORY, *COLUMNS, *picked, topic="s/+/+")) == [("ground/hall", 55)]
    assert readings(replay(HISTORY, *COLUMNS, "--id", "entity_id", "--match", "*humidity", topic="s")) == [("", 55)]


def test_the_configs_where_holds_if_the_table_has_the_column(replay):
    assert readings(replay("x,q\n1,good\n2,bad\n", "--value", "x", where={"q": "good"})) == [("", 1)]


def test_each_input_takes_a_column(replay):
    inputs = {"inputs": [{"topic": "a/+"}, {"topic": "b/+"}]}
    done = replay("x,y,pump\n1,2,p1\n", "--value", "y", "--value", "x", "--id", "pump", **inputs)
    assert readings(done) == [("p1", [2, 1])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--monitor", "n"], "--monitor: there is no 'n': choose from m"),
        ([*COLUMNS, "--value", "x"], "m reads 1 number at a time"),
        ([*COLUMNS, "--match", "a"], "--match needs one --id"),
        (
            [*COLUMNS, *MATCH[:3], "{stream}_power"],
            "the column holds 'sensor.hall_temperature', 'sensor.hall_humidity'",
        ),
        ([*COLUMNS, "--where", "entity_id=x"], "no row fits --where"),
        ([*COLUMNS, *MATCH, "--stream", "a"], "--stream gives all rows one name"),
    ],
)
def test_options_that_do_not_fit(replay, options, message):
    done = replay(HISTORY, *options)
    assert (done.status, message in done.err) == (2, True)
