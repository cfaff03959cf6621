"""From bytes to numbers: what is read, skipped and rejected."""

import json
import tracemalloc

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.engine.routing.topics import UNSENDABLE
from tests.rig.bench import NOW, Bench

MIB = 1 << 20
SENML = {"format": "senml"}


@pytest.mark.parametrize("payload", ["23.75", '"23.75"', " 23.75\r\n\0", "23,75", "+23.75", "2.375e1", "\ufeff023.75"])
def test_spellings_of_a_number(payload):
    assert Bench().values(payload) == [23.75]


@pytest.mark.parametrize("neighbour", ["nan", "-NaN", "Infinity", "-nan(ind)"])
def test_a_neighbour_that_is_not_finite_does_no_harm(neighbour):
    assert Bench(value="b", id="s").send(f'{{"a":{neighbour},"s":"nan","b":1}}\0') == [("nan", 1, NOW)]


@pytest.mark.parametrize("payload", ["", "null", "nan", "None", "unknown", "unavailable", "[]", "Offline", "-127.0"])
def test_no_reading_is_skipped_and_counted(payload):
    bench = Bench(invalid=["-127"])
    assert bench.send(payload) == []
    assert (sum(bench.stats.skips.values()), bench.stats.rejections) == (1, 0)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ('{"a":', "broken JSON"),
        (b"\xff\xfe", "binary"),
        ("warm", "not a number"),
        ("1_000", "not a number"),
        ('{"a":{"b":1}}', "numeric fields here: a.b"),
        ("true", "boolean"),
        ("1,234", "decimals or thousands"),
        ("1.2 kWh", "not the monitor's unit"),
        ("1e999", "beyond"),
        ("air,room=a temp=21.5 1749031200", "Influx"),
        pytest.param("1" + " " * MIB, "over 1 MiB", id="huge"),
    ],
)
def test_a_rejection_is_reported_with_its_cause(payload, cause):
    bench = Bench(unit="W")
    assert bench.send(payload) == []
    [error] = bench.payloads("error")
    assert cause in error["cause"]
    assert (error["topic"], error["count"]) == ("t", 1)


def test_the_fields_of_an_object_are_named_by_their_whole_paths():
    bench = Bench(value="ENERGY")
    bench.send({"ENERGY": {"Power": 5}})
    assert "numeric fields here: ENERGY.Power" in bench.stats.last_cause


def test_sparkplug_is_refused_by_name():
    bench = Bench(topic="#")
    bench.send(b"\x08\x80\xca", "spBv1.0/plant/DDATA/edge")
    assert "Sparkplug B" in bench.stats.last_cause


def test_a_name_is_the_wildcards_then_the_encoded_ids():
    bench = Bench(topic="a/+/#", value="v", id=["x", "missing", "y"])
    assert bench.send({"v": 1, "x": "%+#/\n", "y": 7}, "a/b/c/d")[0][0] == "b/c/d/%25%2B%23%2F%0A/7"


@pytest.mark.parametrize("topic", ["é" * 129, "a/" * 32 + "a"])
def test_a_name_that_is_too_long_is_rejected(topic):
    bench = Bench(topic="#")
    assert bench.send("1", topic) == []
    assert "256 bytes or 32 levels" in bench.stats.last_cause


@pytest.mark.parametrize(("payload", "cause"), [(None, "no messages"), ({"temp": 1}, "fields seen are temp")])
def test_a_monitor_with_no_reading_says_why(payload, cause):
    bench = Bench(value="tmp")
    bench.send(payload, "t" if payload else "elsewhere")
    bench.send("", "elsewhere", at=NOW + 600)
    assert cause in bench.payloads("error")[0]["cause"]


def test_senml_base_fields_apply_to_later_records():
    pack = [{"bn": "p:", "bt": NOW, "bv": 10, "n": "a", "v": 1}, {"n": "b", "t": -5, "v": 2}]
    assert Bench(**SENML).send(pack) == [("p:b", 12, NOW - 5), ("p:a", 11, NOW)]


def test_senml_times_count_from_arrival_but_not_in_a_retained_replay():
    assert Bench(**SENML).send([{"n": "a", "t": -5, "v": 1}]) == [("a", 1, NOW - 5)]
    assert Bench(**SENML).send([{"bn": "a", "v": 1}], retain=True) == []


def test_senml_is_never_misread():
    assert Bench(**SENML).send([{"bn": "a", "bv": 10, "v": True}]) == []
    assert Bench(format="senml", each="e", value="v").values(
        {"bn": "a", "e": [{"n": "on", "bv": True}, {"n": "b", "v": 2}]}
    ) == [2]
    assert Bench(each=".", value="t").values([{"bt": 3.7, "t": 21.5, "v": 3.3}]) == [21.5]


LARGE = {
    "nesting": b"[" * MIB,
    "array": b"[" + b"1," * (MIB // 2 - 2) + b"1]",
    "digits": b"1" * (MIB - 1) + b"x",
    "quotes": b'["' + b'\\"' * (MIB // 2 - 1),
    "words": b"a " * (MIB // 2),
    "key": orjson.dumps({"k" * (MIB // 2): [1] * 1000}),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_payload_takes_memory_in_proportion(kind):
    bench = Bench()
    tracemalloc.start()
    try:
        assert bench.send(LARGE[kind]) == []
        assert tracemalloc.get_traced_memory()[1] < 40 * MIB
    finally:
        tracemalloc.stop()
    assert len(bench.stats.last_cause) < 5000


KEYS = st.sampled_from(["v", "t", "n", "e", "bn", "bt", "bv", "q"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just(NOW)
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
PACKS = st.lists(st.fixed_dictionaries({"v": st.floats(), "n": SCALARS}, optional={"t": SCALARS, "bt": SCALARS}))
PAYLOADS = st.binary() | st.text().map(str.encode) | (DOCUMENTS | PACKS).map(json.dumps)
MONITORS = [{}, SENML, SENML | {"rate": "1s"}, {"value": ["v", "t"], "id": "n"}, {"value": "v", "where": {"q": "1"}}]


@given(st.sampled_from(MONITORS), st.lists(st.tuples(st.text() | st.just("t"), PAYLOADS, st.booleans()), max_size=4))
def test_no_message_raises_or_leads_to_an_invalid_one(monitor, messages):
    bench = Bench(topic="#", **monitor)
    for i, (topic, payload, retain) in enumerate(messages):
        bench.send(payload, topic, NOW + 20 * i, retain)
        for message in bench.published:
            assert not UNSENDABLE.search(message.topic) and not set("+#") & set(message.topic)
            assert isinstance(orjson.loads(message.payload), dict)  # orjson refuses NaN and Infinity.


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({"each": ".", "value": "v"}, 11),
        ({"each": ".", "value": "s"}, 22),
        ({"each": ".", "value": "v", "id": "n"}, 11),
    ],
)
def test_a_pack_is_senml_only_if_the_format_says_so(keys, value):
    pack = [{"bt": NOW, "bv": 10, "bs": 20, "v": 1, "s": 2}]
    assert Bench(format="senml", **keys).values(pack) == [value]
    assert Bench(**keys).values(pack) == [pack[0][keys["value"]]]
