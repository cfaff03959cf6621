"""SenML, Influx line protocol and Sparkplug B, and the signs that a config reads less than is sent."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.engine.events import Notice
from priorwatch.engine.messages import Message
from tests.rig.bench import NOW, Bench
from tests.rig.ledgers import Rig
from tests.rig.sparkplug import FLOAT, INT8, INT16, INT32, INT64, TEMPLATE, UINT32, metric, session, wire

LIMIT = {"test": {"above": 1e9}}


def test_ordinary_json_is_not_senml():
    assert Bench(each=".", value="t").values([{"n": "fridge", "t": -0.5, "v": 3.1}]) == [-0.5]
    assert Bench(each=".", value="v", id="id").values([{"id": "a", "v": 2, "bv": 3.7}]) == [2]
    assert Bench(format="json", each=".", value="v", id="n").values([{"bn": "a", "n": "b", "v": 2, "bv": 3}]) == [2]


def test_senml_needs_no_other_key_and_a_base_value_stands_alone():
    pack = [{"bn": "p:", "bv": 10}, {"n": "a"}, {"n": "b", "v": 2}, {"n": "c", "vb": True}]
    assert Bench(format="senml").send(pack) == [("p:a", 10, NOW), ("p:b", 12, NOW)]


def test_senml_in_another_metric_prefix_is_converted():
    pack = [{"n": "a", "u": "kW", "v": 2.41}, {"n": "b", "u": "W", "v": 640}, {"n": "c", "v": 7}]
    assert Bench(format="senml", unit="W").values(pack) == [2410, 640, 7]


@pytest.mark.parametrize(("field", "cause"), [({"scale_": 10}, "must be understood"), ({"bver": 11}, "version '11'")])
def test_a_senml_pack_that_may_mean_something_else_is_refused(field, cause):
    bench = Bench(format="senml")
    assert bench.send([{"n": "a", "v": 1}, {"n": "b", "v": 2, **field}]) == []
    assert cause in bench.stats.last_cause


@pytest.mark.parametrize(
    ("unit", "text", "value"),
    [("W", "2.41 kW", 2410), ("kW", "640W", 0.64), ("hPa", "101325 Pa", 1013.25), ("V", "−3,3 mV", -0.0033)],
)
def test_a_metric_prefix_is_converted(unit, text, value):
    assert Bench(unit=unit).values(text) == [value]


def test_paths_go_on_into_json_in_a_string():
    assert Bench(value="a.b[0]").values({"a": '{"b": [4.1]}'}) == [4.1]
    assert Bench(value="b").values('"{\\"b\\": 4.1}"') == [4.1]
    assert Bench(each="a", value="b").values({"a": '[{"b": 1}, {"b": 2}]'}) == [1, 2]


def test_influx_lines_are_records_and_a_broken_one_costs_nothing_else():
    bench = Bench(format="influx", value="fields.t", id="tags.room")
    lines = f'air,room=cold\\ store t=4i,note="a,\nb=c" {NOW - 5:.0f}000000000\r\n# note\nair t\nair,room=hall t=19.5\n'
    assert bench.send(lines) == [("cold store", 4, NOW - 5), ("hall", 19.5, NOW)]
    assert (bench.stats.rejections, bench.stats.bad_clocks) == (1, 0)
    assert "'air t' is not Influx line protocol" in bench.stats.last_cause


BIRTH = wire(metric(2**32 - 8, "Brine/Temp", 7, INT32), metric(4.1, "Pressure", 8, FLOAT))
DATA = wire(metric(2**32 - 9, alias=7))


def send(bench, kind, sender, payload, at=NOW):
    return [reading[:2] for reading in bench.send(payload, f"spBv1.0/plant/{kind}/{sender}", at)]


@pytest.mark.parametrize(
    ("topic", "name"),
    [("spBv1.0/#", "plant/e1/chiller/"), ("spBv1.0/plant/+/e1/+", "chiller/"), ("spBv1.0/plant/DDATA/e1/chiller", "")],
)
def test_sparkplug_births_and_data_feed_the_same_streams(topic, name):
    bench = Bench(topic=topic, format="sparkplug")
    assert send(bench, "NBIRTH", "e1", session(3)) == []
    assert send(bench, "DBIRTH", "e1/chiller", BIRTH) == [(f"{name}Brine%2FTemp", -8), (f"{name}Pressure", 4.1)]
    assert send(bench, "DCMD", "e1/chiller", DATA) == []
    assert send(bench, "DDATA", "e1/chiller", DATA, NOW + 1) == [(f"{name}Brine%2FTemp", -9)]
    assert not bench.stats.rejections
    assert any("/NDEATH/" in text for text in bench.engine.subscriptions())


def test_sparkplug_messages_of_a_real_encoder():
    birth = "CIDKiNPzMhIdCgpCcmluZS9UZW1wEAcYgMqI0/MyIANQ+P///w8SIAoOQnJpbmUvUHJlc3N1cmUQCBiAyojT8zIgCWUAACBAGAE="
    bench = Bench(topic="spBv1.0/plant/+/e1/c", format="sparkplug", where={"name": "Brine/Temp"})
    assert send(bench, "DBIRTH", "e1/c", base64.b64decode(birth)) == [("", -8)]
    data = base64.b64decode("CIjxiNPzMhIPEAcYiPGI0/MyUPf///8PGAI=")
    assert bench.send(data, "spBv1.0/plant/DDATA/e1/c") == [("", -9, NOW - 295)]


@pytest.mark.parametrize(
    ("datatype", "sent", "value"),
    [(INT8, 248, -8), (INT8, 2**32 - 8, -8), (INT16, 65528, -8), (INT64, 2**64 - 8, -8), (UINT32, 2**31, 2**31)],
)
def test_sparkplug_integers(datatype, sent, value):
    bench = Bench(topic="spBv1.0/plant/NDATA/e1", format="sparkplug")
    assert send(bench, "NBIRTH", "e1", wire(metric(sent, "x", 1, datatype))) == [("x", value)]


def test_the_members_of_a_sparkplug_template_are_metrics():
    bench = Bench(topic="spBv1.0/plant/NDATA/e1", format="sparkplug")
    send(bench, "NBIRTH", "e1", wire(metric(wire(metric(0, "Speed", None, INT16)), "Motor", 1, TEMPLATE)))
    assert send(bench, "NDATA", "e1", wire(metric(wire(metric(65535, "Speed")), alias=1))) == [("Motor%2FSpeed", -1)]


@pytest.mark.parametrize("unreadable", [metric(1, alias=7), metric(2**32 - 9, "Brine/Temp")])
def test_a_missed_birth_is_said_and_what_needs_none_is_read(unreadable):
    bench = Bench(topic="spBv1.0/plant/DDATA/e1/c", format="sparkplug")
    assert send(bench, "DDATA", "e1/c", wire(unreadable, metric(2.5, "Flow"))) == [("Flow", 2.5)]
    assert "birth was missed" in bench.payloads("error")[0]["cause"]


def test_a_death_makes_its_own_streams_silent_and_ends_their_aliases():
    bench = Bench(
        topic="spBv1.0/plant/DDATA/+/+", format="sparkplug", where={"name": "Brine/Temp"}, silent_after="false", **LIMIT
    )

    def silent():
        return [stream.id.name for stream in bench.engine.streams() if stream.status.state == "silent"]

    send(bench, "NBIRTH", "e1", session(0))
    for sender in ("e1/a", "e1/ab", "e10/a"):
        send(bench, "DBIRTH", sender, BIRTH)
    send(bench, "DDEATH", "e1/a", b"")
    send(bench, "NDEATH", "e1", session(255))  # The will of the connection before.
    assert silent() == ["e1/a"]
    send(bench, "NDEATH", "e1", session(0))
    assert silent() == ["e1/a", "e1/ab"]
    assert send(bench, "DDATA", "e1/ab", DATA, NOW + 1) == []
    send(bench, "DBIRTH", "e1/ab", BIRTH, NOW + 2)
    assert silent() == ["e1/a"]


def test_a_topic_that_is_not_sparkplugs_is_refused():
    with pytest.raises(ValueError, match="is no Sparkplug topic"):
        Bench(topic="spBv1.0/plant/DDATA/e1", format="sparkplug")


@given(
    st.sampled_from(["senml", "influx", "sparkplug"]), st.binary() | st.text('a ,="\\\n1i#').map(str.encode), st.data()
)
def test_no_payload_raises(format, junk, data):
    bench = Bench(topic="spBv1.0/#", format=format)
    cut = data.draw(st.integers(0, len(BIRTH)))
    for kind in ("DBIRTH", "DDATA", "DDEATH"):
        for payload in (junk, BIRTH[:cut] + junk[:2] + BIRTH[cut + 2 :]):
            assert all(isinstance(value, float) for _, value in send(bench, kind, "e1/c", payload))


def notices(bench, messages):
    found = []
    for i, (topic, payload) in enumerate(messages):
        bench.send(payload, topic, NOW + 60 * i)
        found += [event.text for event in bench.events if isinstance(event, Notice)]
    return found


def test_sensors_that_share_a_stream_are_named_once():
    messages = [("t", {"id": i % 3, "v": i}) for i in range(30)]
    [notice] = notices(Bench(value="v"), messages)
    assert "several sensors seem to share one stream" in notice and "Add id to `id`" in notice
    assert notices(Bench(value="v", id="id"), messages) == []


@pytest.mark.parametrize("other", [lambda i: {"id": i % 256}, lambda i: {"mode": ["heat", "idle"][i % 2]}])
def test_serial_numbers_and_modes_are_no_sensors(other):
    assert notices(Bench(value="v"), [("t", {"v": 1, **other(i)}) for i in range(300)]) == []


def test_a_device_whose_key_differs_is_named_once_and_another_kind_of_device_is_not():
    messages = [("s/a", {"DS": {"Temp": 1}}), ("s/b", {"DS-1": {"Temp": 1}}), ("s/c", {"Power": 1})] * 3
    assert notices(Bench(topic="s/+", value="DS.Temp"), messages) == [
        "'s/b' is not watched: it has no DS.Temp, but it has \"DS-1\".Temp"
    ]


@pytest.mark.parametrize("checkpoint", [False, True])
def test_births_outlast_a_restart_and_an_edit(tmp_path, checkpoint):
    monitor = {"topic": "spBv1.0/plant/#", "format": "sparkplug"}
    rig = Rig(tmp_path / "state.db", {"m": monitor}, NOW)
    rig.feed([Message("spBv1.0/plant/DBIRTH/e1/c", BIRTH, 0, False, NOW)])
    rig.ledger.commit(checkpoint)
    rig.restart({"m": monitor, "new": monitor | {"where": {"name": "Brine/Temp"}}}, NOW + 1)
    rig.feed([Message("spBv1.0/plant/DDATA/e1/c", DATA, 0, False, NOW + 2)])
    assert (rig.seqs()["e1/c/Brine%2FTemp"], rig.seqs("new")) == (2, {"e1/c": 1})
