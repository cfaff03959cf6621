"""What a sensor really says: registers, last wills, coarse counters and arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.discover.meters import is_total
from tests.rig.bench import Bench
from tests.rig.stories import DAY, HOUR, MINUTE, Story, every, noise, sent


@given(st.sampled_from([8, 16, 32, 64]), st.data())
def test_a_signed_register_is_twos_complement(bits, data):
    content = data.draw(st.binary(min_size=bits // 8, max_size=bits // 8))
    assert Bench(signed=bits).values(int.from_bytes(content)) == [float(int.from_bytes(content, signed=True))]


def test_a_register_is_scaled_and_then_checked():
    bench = Bench(signed=16, scale=0.1, offset=-40, valid=[-42, 80], invalid=["0"])
    assert [bench.values(raw) for raw in (401, 65516, -20, 65515, 1201, 0)] == [[0.1], [-42], [-42], [], [], []]
    assert bench.values(65536) == [] and "does not fit in 16 bits" in bench.stats.last_cause


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"scale": 0}, "cannot be 0"),
        ({"valid": [80, -40]}, "lowest reading and then the highest"),
        ({"rebirth": False}, "only for `format: sparkplug`"),
    ],
)
def test_keys_that_make_no_sense_are_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Bench(**keys)


def test_a_million_degrees_wake_nobody_until_nothing_else_comes(rng):
    values = np.r_[noise(rng, 21, 0.3, 300), [5e5] * 100]
    values[40:300:30] = rng.uniform(1e3, 2e6, 9).round()
    times = np.cumsum(MINUTE + rng.exponential(10 * MINUTE, 400))
    story = Story({"valid": [-40, 80], "test": {"above": 30}}, sent(times, values))
    assert story.raises() == 0 and story.last(times[-1])["reason"] == "unreadable"


def test_a_last_will_speaks_only_on_change():
    story = Story({"test": {"to": "Offline"}}, sent([0, 5 * HOUR, 7 * HOUR], ["Online", "Offline", "Online"]), 30 * DAY)
    assert story.stands(5 * HOUR + 1, 7 * HOUR - 1) and story.states(7 * HOUR + 1, 30 * DAY) == {"ok"}


def test_a_boot_loop_is_no_heartbeat():
    story = Story({"test": {"to": "Offline"}}, every(10, ["Offline", "Online"] * 20), 30 * DAY)
    assert story.states(HOUR, 30 * DAY) == {"ok"}


@pytest.mark.parametrize(
    ("level", "test", "word"), [("online", {"to": False}, True), ("$state", {"not": "ready"}, "ready")]
)
def test_a_last_will_is_known_by_its_topic(level, test, word):
    story = Story({"topic": f"+/{level}", "test": test}, sent([0], [word], f"a/{level}"), 30 * DAY)
    assert story.states(1, 30 * DAY) == {"ok"}


def test_a_heartbeat_and_a_leak_sensor_still_go_silent():
    assert Story({"test": {"to": "offline"}}, every(MINUTE, ["online"] * 30), DAY).last(DAY)["state"] == "silent"
    assert Story({"test": {"to": "wet"}}, sent([0], ["dry"]), 2 * DAY).last(2 * DAY)["state"] == "silent"


@pytest.mark.parametrize("seed", range(2))
def test_a_running_toilet_on_a_litre_counter_is_one_episode(seed):
    rng, times = np.random.default_rng(seed), np.arange(0, 4 * DAY, MINUTE)
    use = (rng.random(len(times)) < np.where(times % DAY > 7 * HOUR, 0.035, 0.002)) * rng.choice(
        [2, 2, 6, 8], len(times)
    )
    total = 412000 + np.cumsum(use + 0.2 * ((times > DAY) & (times < 3 * DAY))) // 1
    story = Story({"rate": "1h", "test": {"above": 8}, "alarm": {"for": "2h"}}, sent(times, total))
    assert story.raises() == 1 and story.stands(1.2 * DAY, 3 * DAY) and story.last(3.3 * DAY)["state"] == "ok"


def test_a_shower_does_not_end_the_alarm_of_a_leak():
    times = np.arange(0, 12 * HOUR, 20)
    total = 4120 + np.cumsum(0.2 / 3 + 3 * (times % (3 * HOUR) > 170 * MINUTE)) // 1
    story = Story({"rate": "1h", "test": {"above": 8}, "alarm": {"for": "1h"}}, sent(times, total))
    assert story.stands(2 * HOUR, 12 * HOUR)


def test_an_idle_meter_is_no_error():
    story = Story({"rate": "1h", "test": {"above": 8}}, every(MINUTE, [412000] * 90))
    assert not story.payloads("error") and story.last(89 * MINUTE)["state"] == "ok"


@pytest.mark.parametrize(
    ("topic", "name", "unit", "total"),
    [
        ("home/watermeter", "watermeter", "", True),
        ("zigbee2mqtt/valve", "water_consumed", "", True),
        ("dsmr/reading/electricity_delivered_1", "electricity_delivered_1", "", True),
        ("cellar/gas", "gas", "m³", True),
        ("dsmr/reading/electricity_currently_delivered", "electricity_currently_delivered", "", False),
        ("home/thermometer/value", "thermometer", "", False),
        ("home/water_meter", "flow", "", False),
    ],
)
def test_a_meters_total_is_no_level(topic, name, unit, total):
    assert is_total(topic, name, unit) == total


def phases(rng, dead):
    rows = noise(rng, 230, 1, (120, 3)).tolist()
    return every(MINUTE, [{"v": row if i < 60 else [row[0], dead, row[2]]} for i, row in enumerate(rows)])


@pytest.mark.parametrize("dead", [0, None])
def test_phases_in_one_stream_are_not_ok_while_one_is_dead(rng, dead):
    story = Story({"each": "v", "test": {"below": 200}}, phases(rng, dead))
    assert story.states(10 * MINUTE, 59 * MINUTE) == {"ok"} and "ok" not in story.states(80 * MINUTE, 2 * HOUR)
    assert '`id: "#"`' in story.payloads("error")[0]["cause"]


def test_a_dead_phase_shows_beside_two_that_swing_with_the_load(rng):
    load = noise(rng, 20, 8, (60, 1)) + noise(rng, 0, 1, (60, 3))
    story = Story({"each": ".", "test": {"above": 90}}, every(MINUTE, load * [1, 0, 1]))
    assert story.last(59 * MINUTE)["reason"] == "unreadable"


@pytest.mark.parametrize("size", [2, 4, 16])
def test_a_batch_of_whole_numbers_is_read_whole(rng, size):
    values = noise(rng, 20, 0.5, (3000 // size, size), places=0)
    assert len(Story({"each": ".", "test": {"above": 90}}, every(MINUTE, values)).payloads("decision")) == values.size


def test_records_of_something_else_are_no_dead_sensors():
    monitor = {"format": "influx", "value": "fields.t", "test": {"above": 9}}
    assert len(Story(monitor, every(MINUTE, ["air t=4\nbattery v=3"] * 60)).payloads("decision")) == 60


def test_a_position_names_a_stream(rng):
    story = Story({"each": "v", "id": "#", "test": {"below": 200}}, phases(rng, 0))
    assert [story.raises(stream=f"a/{position}") for position in range(3)] == [0, 1, 0]


@pytest.mark.parametrize("dead", range(3))
def test_an_array_that_drops_a_probe_gives_nobody_anothers_readings(rng, dead):
    rows = (noise(rng, 0, 0.2, (180, 3)) + np.array([-18, 4, 21])).tolist()
    rows[60:120] = [row[:dead] + row[dead + 1 :] for row in rows[60:120]]
    story = Story({"each": ".", "id": "#", "test": {"above": 30}}, every(MINUTE, rows))
    for position, usual in enumerate([-18, 4, 21]):
        name = f"a/{position}"
        assert all(abs(d["value"] - usual) < 2 for d in story.payloads("decision") if d["stream"] == name)
        assert story.states(65 * MINUTE, 119 * MINUTE, name) == {"silent"}
        assert story.states(121 * MINUTE, 3 * HOUR, name) == {"ok"}
    assert "the array is shorter than it was" in story.payloads("error")[0]["cause"]


def test_an_array_that_has_lost_a_probe_for_good_is_read_again_once_it_is_forgotten():
    messages = [*every(MINUTE, [[1, 2, 3]] * 30 + [[2, 3]] * 60), (HOUR - 1, "priorwatch/command/m/*", "forget")]
    streams = Story({"each": ".", "id": "#", "test": {"above": 30}}, messages).engine.streams()
    assert [(stream.values, stream.status.state) for stream in streams] == [([2], "ok"), ([3], "ok")]


@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_batch_of_one_sensor_is_read_whole(rng, slope):
    values = (noise(rng, 20, 0.1, 1200) + slope * np.arange(1200)).reshape(-1, 4)
    assert len(Story({"each": "."}, every(MINUTE, values)).payloads("decision")) == 1200


@pytest.mark.parametrize("odd", [b"\xb0", b"\x01", b"\0"])
def test_an_odd_byte_costs_no_influx_line(odd):
    assert Bench(format="influx", value="fields.t").values(b'a t=1,note="5 %bC"\na t=2' % odd) == [1, 2]


def test_senml_in_another_unit_is_not_read_as_the_monitors():
    bench, pack = Bench(format="senml", unit="°C"), [{"n": "a", "u": "Cel", "v": 4}, {"n": "b", "u": "K", "v": 277}]
    assert bench.values(pack) == [4] and "a record in 'K'" in bench.stats.last_cause
    assert Bench(format="senml", unit="°C", where={"u": "K"}, offset=-273).values(pack) == [4]
