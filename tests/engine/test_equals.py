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
        ({"not": "ok"}, ["OK", "DRY", "ERR", "ok"]),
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


def test_not_online_reads_a_last_will():
    story = Story({"test": {"not": "online"}}, every(HOUR, ["Offline", "Online"]), 30 * DAY)
    assert story.stands(0, HOUR - 1) and story.states(HOUR, 30 * DAY) == {"ok"}


@pytest.mark.parametrize(
    ("test", "cause"), [({"to": "a", "not": "b"}, "cannot go with `to`"), ({"kind": "equals"}, "is required, or else")]
)
def test_it_takes_exactly_one_form(test, cause):
    with pytest.raises(ValueError, match=cause):
        Bench(test=test)
