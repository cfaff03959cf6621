"""The signal of a pause is read in the monitor's own format."""

import pytest

from tests.rig.bench import Bench
from tests.rig.sparkplug import Node, metric
from tests.rig.stories import FREEZER, HOUR, MINUTE, Story, every

THAW = [-18.0] * 30 + [5.0] * 40
PLANT = {"topic": "spBv1.0/g/DDATA/a/+", "format": "sparkplug", "silent_after": False, **FREEZER}


def is_paused_then_alarms(story, stream="a"):
    """The signal is on from minute 29.5 to minute 49.5."""
    paused = story.states(31 * MINUTE, 49 * MINUTE, stream) == {"paused"}
    return paused and story.stands(HOUR, 69 * MINUTE, stream)


@pytest.mark.parametrize(
    ("format", "pause", "on", "off"),
    [
        ("influx", {"value": "fields.on"}, "defrost on=t", "defrost on=f"),
        ("influx", {}, "ON", "OFF"),
        ("influx", {"value": "on"}, {"on": True}, {"on": False}),
        ("senml", {"value": "vb"}, [{"n": "d", "vb": True}], [{"n": "d", "vb": False}]),
        ("senml", {"value": "d"}, [{"bn": "x:", "n": "d", "v": 1}], [{"bn": "x:", "n": "d", "v": 0}]),
        ("senml", {"value": "[0].vb"}, [{"vb": True}], [{"vb": False}]),
        ("senml", {}, [{"n": "d", "vb": True}], [{"n": "d", "vb": False}]),
        ("senml", {}, "ON", "OFF"),
        ("senml", {"value": "on"}, {"on": True}, {"on": False}),
        ("senml", {"format": "influx", "value": "fields.on"}, "defrost on=t", "defrost on=f"),
    ],
)
def test_a_signal_on_a_topic_of_its_own(format, pause, on, off):
    value, payloads = (
        ("fields.t", [f"air t={x}" for x in THAW]) if format == "influx" else ("v", [[{"v": x}] for x in THAW])
    )
    monitor = {"format": format, "value": value, "pause": {"topic": "d/+", "is": True, **pause}, **FREEZER}
    signals = [(29.5 * MINUTE, "d/a", on), (49.5 * MINUTE, "d/a", off)]
    assert is_paused_then_alarms(Story(monitor, every(MINUTE, payloads) + signals))


def test_an_influx_line_pauses_the_stream_that_its_tags_name():
    pause = {"topic": "d", "value": "fields.on", "is": True}
    monitor = {"topic": "s", "format": "influx", "value": "fields.t", "id": "tags.at", "pause": pause, **FREEZER}
    signals = [(29.5 * MINUTE, "d", "d,at=a on=t"), (49.5 * MINUTE, "d", "d,at=a on=f")]
    story = Story(monitor, every(MINUTE, [f"air,at=a t={x}\nair,at=b t={x}" for x in THAW], "s") + signals)
    assert is_paused_then_alarms(story) and story.stands(40 * MINUTE, HOUR, "b")


def test_a_senml_record_pauses_those_with_its_base_name():
    packs = [
        [{"bn": "x:", "n": "t", "v": x}, {"n": "defrost", "vb": 30 <= i < 50}, {"bn": "y:", "n": "t", "v": x}]
        for i, x in enumerate(THAW)
    ]
    story = Story({"format": "senml", "pause": {"value": "defrost", "is": True}, **FREEZER}, every(MINUTE, packs))
    assert is_paused_then_alarms(story, "a/x:t") and story.stands(40 * MINUTE, HOUR, "a/y:t")


@pytest.mark.parametrize("reborn", [False, True])
def test_a_sparkplug_metric_pauses_its_own_device(reborn):
    node = Node()
    for i, x in enumerate(THAW):
        born = i == 0 or (reborn and i == 40)
        if born:
            node.send(i * MINUTE, "NBIRTH")
        for device in "xy":
            on = device == "x" and 30 <= i < 50
            signal = [metric(on, "Defrost" if born else None, 2)] if born or i in (30, 50) else []
            node.send(i * MINUTE, "DBIRTH" if born else "DDATA", metric(x, "T", 1), *signal, device=device)
    story = Story(PLANT | {"pause": {"value": "Defrost", "is": True}}, node.messages)
    assert is_paused_then_alarms(story, "x/T") and story.stands(40 * MINUTE, HOUR, "y/T")
    assert not story.payloads("error")


@pytest.mark.parametrize("ending", [["NDATA", metric(True, "Defrost", quality=0)], ["NDEATH"], ["NBIRTH"]])
def test_a_sparkplug_signal_ends_once_it_cannot_be_read(ending):
    plc = Node("plc").send(29.5 * MINUTE, "NBIRTH", metric(True, "Defrost")).send(49.5 * MINUTE, *ending)
    pause = {"topic": "spBv1.0/g/NDATA/plc", "value": "Defrost", "is": True}
    assert is_paused_then_alarms(Story(FREEZER | {"pause": pause}, every(MINUTE, THAW) + plc.messages))


def test_a_signal_that_cannot_be_read_is_reported():
    bench = Bench(pause={"topic": "d", "value": "on", "is": True})
    bench.send("defrost on=t", "d")
    assert bench.stats.last_cause == "the pause's signal cannot be read: 'defrost on=t' has no on"


@pytest.mark.parametrize(
    ("pause", "cause"),
    [
        ({"topic": "spBv1.0/g/NDATA/a"}, "give the name of the Sparkplug metric"),
        ({"topic": "spBv1.0/g", "value": "Defrost"}, "is no Sparkplug topic"),
        ({"topic": "d", "format": "influx"}, "such as fields.defrost"),
    ],
)
def test_a_signal_that_could_never_be_read_is_refused(pause, cause):
    with pytest.raises(ValueError, match=cause):
        Bench(pause=pause | {"is": True})
