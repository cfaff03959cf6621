"""The example configs, on simulated sensors."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from priorwatch.config.load import load
from tests.rig.stories import DAY, HOUR, MINUTE, Story, every, noise, sent


def example(name):
    return load(Path(__file__).parents[1] / f"examples/{name}.yaml").settings


def freezer(name, days, rng, compressor_fails=np.inf, heater_sticks=np.inf):
    """Its messages and its air, a minute apart. It defrosts four times a day, and is opened in shop hours."""
    times = np.arange(0, days * DAY, MINUTE)
    heater = (times % (6 * HOUR) >= 5.5 * HOUR) | (times >= heater_sticks)
    opened = (rng.random(len(times)) < 0.03) & (times % DAY > 8 * HOUR) & (times % DAY < 20 * HOUR)
    door = np.convolve(opened, np.ones(2))[: len(times)] > 0
    thaw = 35 * (1 - np.exp(-np.maximum(times - compressor_fails, 0) / (5 * HOUR)))
    air = -21 + lfilter([0.15], [1, -0.85], 20.0 * heater + 18.0 * door) + times / (40 * MINUTE) % 1 + thaw
    messages = sent(times, np.round(air + rng.normal(0, 0.1, len(times)), 1), f"shop/freezer/{name}/temperature")
    for topic, states in (("defrost", heater), ("door", np.where(door, "open", "closed"))):
        flips = np.r_[0, np.flatnonzero(states[1:] != states[:-1]) + 1]
        messages += sent(times[flips] - 1, states[flips], f"shop/freezer/{name}/{topic}")
    return messages, air


def test_a_month_of_defrosts_and_doors_wakes_nobody():
    rng = np.random.default_rng(1)
    quiet = every(5 * MINUTE, [-20] * 30 * 288, "shop/freezer/aisle-2/temperature")
    story = Story(example("cold-chain"), freezer("aisle-1", 30, rng)[0] + quiet)
    assert {alarm["state"] for alarm in story.alarms} == {"learning", "ok", "paused"}


def test_a_failed_compressor_and_a_stuck_heater_are_found(rng):
    fails, sticks = 24.5 * HOUR, 29.5 * HOUR
    thawing, air = freezer("aisle-1", 1.5, rng, compressor_fails=fails)
    story = Story(example("cold-chain"), thawing + freezer("aisle-2", 1.5, rng, heater_sticks=sticks)[0])
    crossed = fails + MINUTE * np.argmax(air[int(fails / MINUTE) :] > -15)
    [thaw], [heat] = (story.starts("alarm", f"freezer/{name}") for name in ("aisle-1", "aisle-2"))
    assert crossed < thaw <= crossed + 30 * MINUTE
    assert sticks < heat <= sticks + HOUR


def test_a_home(rng):
    hours = np.arange(20 * 24)
    wet, opened = 12.3 * DAY, 15.7 * DAY
    leak = [{"water_leak": bool(hour * HOUR > wet), "battery": int(60 - hour / 10)} for hour in hours]
    messages = [*every(HOUR, leak, "zigbee2mqtt/sink"), (wet, "zigbee2mqtt/sink", {"water_leak": True})]
    messages += every(HOUR, [{"contact": bool(hour * HOUR < opened)} for hour in hours], "zigbee2mqtt/back")
    messages += sent([DAY + 9, DAY + 99, opened], [{"contact": x} for x in (False, True, False)], "zigbee2mqtt/back")
    messages += every(HOUR, np.round(65 - hours / 12 + noise(rng, 0, 0.3, len(hours)), 1), "cellar/tank/level")
    times = np.arange(0, 20 * DAY, 5 * MINUTE)
    power = np.round((times % HOUR < 20 * MINUTE) * (times < 17 * DAY) * rng.normal(90, 3, len(times)))
    story = Story(
        example("home"), messages + sent(times, [{"power": x} for x in power.tolist()], "zigbee2mqtt/fridge-plug")
    )
    assert story.starts("alarm", "leak/sink") == [wet]
    assert story.starts("alarm", "door/back") == [opened + 10 * MINUTE]
    assert story.starts("alarm", "battery/sink") == [452 * HOUR]
    assert (story.raises(0, 14.5 * DAY, "oil/"), story.stands(16.5 * DAY, 20 * DAY, "oil/")) == (0, True)
    assert (story.raises(3 * DAY, 17 * DAY, "fridge/"), story.stands(17.3 * DAY, 20 * DAY, "fridge/")) == (0, True)


def test_a_pump(rng):
    times = np.arange(0, 8 * DAY, 2 * MINUTE)
    speeds = np.tile([30, 50, 0, 40], 24)
    speed, worn = speeds[times // (2 * HOUR)], times >= 7 * DAY
    clean = np.c_[0.3 * speed + 2 * worn, speed / 10, 2 + 3 * worn] * (speed > 0)[:, None]
    rows = np.round(clean + rng.normal(0, 0.1, clean.shape), 2).tolist()
    records = [dict(zip(("current", "pressure", "vibration"), row, strict=True)) for row in rows]
    story = Story(
        example("pump"), every(2 * HOUR, speeds, "plant/p1/speed") + sent(times + 1, records, "plant/p1/pump")
    )
    assert story.raises(stream="pressure/p1") == 0
    for stream in ("vibration/p1", "load/p1"):
        assert (story.raises(DAY, 7 * DAY, stream), story.stands(7.1 * DAY, 8 * DAY, stream)) == (0, True)


def test_a_fridge_that_is_failing_is_found_far_inside_its_limits():
    rng, times = np.random.default_rng(1), np.arange(0, 16 * DAY, 30 * MINUTE)
    air = 20 + 3 * np.sin(2 * np.pi * times / DAY) + lfilter([0.4], [1, -0.98], rng.normal(size=len(times)))
    messages = sent(times, air.round(1), "shop/air/temperature")
    for k in range(4):
        inside = 2 + 0.1 * air + noise(rng, 0.2 * k, 0.1, len(times)) + (k == 1) * np.clip(times / DAY - 14, 0, 1)
        messages += sent(times + 1 + k, inside.round(1), f"shop/fridge/{k}/temperature")
    story = Story(example("cold-chain"), messages)
    assert (story.raises(stream="fridge/1"), story.raises(7 * DAY, 14 * DAY, "fridge-wear/1")) == (0, 0)
    assert story.stands(15 * DAY, 16 * DAY, "fridge-wear/1")


def test_a_bearing_is_found_while_it_is_cooler_than_it_is_at_full_load():
    rng, times = np.random.default_rng(1), np.arange(0, 16 * DAY, 10 * MINUTE)
    outdoor = 10 + 4 * np.sin(2 * np.pi * times / DAY) + lfilter([0.2], [1, -0.99], rng.normal(size=len(times)))
    worn = times >= 14 * DAY
    current = np.repeat(rng.uniform(6, 15, len(times) // 12), 12) * np.where(worn, 0.7, 1)
    bearing = 20 + 2 * current + outdoor + 5 * worn + rng.normal(0, 0.3, len(times))
    records = [{"current": c, "bearing": b} for c, b in np.c_[current, bearing].round(1).tolist()]
    weather = [{"temp": x} for x in outdoor.round(1).tolist()]
    story = Story(example("pump"), sent(times, weather, "weather/roof") + sent(times + 1, records, "plant/p1/pump"))
    assert (story.raises(7 * DAY, 14 * DAY, "bearing/p1"), story.stands(14.3 * DAY, 16 * DAY, "bearing/p1")) == (
        0,
        True,
    )
    assert "at this current and outdoor it is usually" in story.last(15 * DAY, "bearing/p1")["message"]
