"""The forms of the `equals` test that a second fault cannot slip past."""

import pytest

from tests.rig.bench import Bench
from tests.rig.stories import DAY, HOUR, MINUTE, Story, every


@pytest.mark.parametrize(
    ("test", "payloads"),
    [
        ({"bit": 2}, [256, 4, 260, 256]),
        ({"bit": [0, 63]}, ["0x10", "0x11", 2**63 + 2, 2**62 + 2]),
        ({"contains": "leak"}, ["OK", "LEAK", "BURST LEAK", "LEAKPROOF"]),
        ({"contains": ["leak", "low battery"]}, [["dry"], ["dry", "Leak"], "dry,low battery", []]),
        ({"contains": 4}, [[4.5, -4], [3, 4], [4.0], "4.5,14"]),
        ({"not": "ok"}, ["OK", "DRY", "ERR", "ok"]),
        ({"not": "running"}, ["running", "offline", "stopped", "running"]),
        ({"not": [0, 1]}, [0, 17, 260, "1"]),
    ],
)
def test_a_second_fault_does_not_end_the_first(test, payloads):
    story = Story({"value": "s", "test": test}, every(HOUR, [{"s": payload} for payload in payloads]))
    assert [story.last(hour * HOUR + 1)["state"] for hour in range(4)] == ["ok", "alarm", "alarm", "ok"]
    assert story.raises() == 1


def test_an_empty_field_lists_no_fault_and_text_is_no_register():
    faults = Story({"value": "s", "test": {"contains": "leak"}}, every(HOUR, [{"s": "leak"}, {"s": ""}]))
    assert faults.last(HOUR)["state"] == "ok"
    assert Story({"test": {"bit": 0}}, every(MINUTE, [1, "ERR", 2.5])).stands(0, 2 * MINUTE)


@pytest.mark.parametrize("register", [65535, "65535", "0xFFFF"])
def test_a_register_is_scaled_and_checked_however_it_is_written(register):
    messages = every(HOUR, [{"s": 0}, {"s": register}])
    assert Story({"value": "s", "signed": 16, "test": {"to": -1}}, messages).raises() == 1
    assert Story({"value": "s", "valid": [0, 255], "test": {"bit": 2}}, messages).raises() == 0
    assert Story({"value": "s", "invalid": "65535", "test": {"bit": 2}}, messages).raises() == 0


def test_a_register_that_is_scaled_to_a_fraction_is_not_fine():
    bench = Bench(scale=0.1, test={"bit": 2})
    assert bench.values(4) == [] and "not a whole number" in bench.stats.last_cause


def test_not_online_reads_a_last_will():
    story = Story({"test": {"not": "online"}}, every(HOUR, ["Offline", "Online"]), 30 * DAY)
    assert story.stands(0, HOUR - 1) and story.states(HOUR, 30 * DAY) == {"ok"}


@pytest.mark.parametrize(
    ("test", "cause"), [({"to": "a", "not": "b"}, "cannot go with `to`"), ({"kind": "equals"}, "is required, or else")]
)
def test_it_takes_exactly_one_form(test, cause):
    with pytest.raises(ValueError, match=cause):
        Bench(test=test)
