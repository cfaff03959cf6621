import json
import time
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

START = 1_750_000_000


def line(payload, second=0, topic="s/a", **fields):
    return {"topic": topic, "payload": payload, "tst": START + second, **fields}


def test_reads_what_mosquitto_sub_writes_as_text(replay):
    head = b'{"tst":"2026-01-02T11:13:12.250000Z+0100","topic":"s/a","qos":1,"mid":1,'
    tails = [
        b'"retain":1,"payloadlen":3,"payload":"1.5"}',
        b'"retain":0,"payloadlen":0,"payload":null}',
        b'"retain":0,"payloadlen":8,"payload":"23.5 \xc2\xb0C"}',
        b'"retain":0,"payloadlen":3,"payload":""}',
        b'"retain":0,"payloadlen":6,"payload":"21.5\xb0C"}',
        b'"retain":0,"payloadlen":4,"payload":"21"}',
    ]
    done = replay(b"".join(head + tail + b"\n" for tail in tails), name="log", unit="°C")
    assert done.status == 0
    assert done.readings() == [("2026-01-02T10:13:12.250000Z", 23.5), ("2026-01-02T10:13:12.250000Z", 21.0)]
    assert "1 (retained replay), 1 (no value)" in done.err
    assert "rejected   2, the last on s/a: a binary payload, not UTF-8 text" in done.err


def test_payloads_as_json_values_give_the_same_as_text(replay):
    documents = [{"v": 1.5}, {"v": "2"}, {"v": True}, 0, [], {"v": 0}]
    as_text = replay([line(json.dumps(document), i) for i, document in enumerate(documents)], value="v")
    assert replay([line(document, i) for i, document in enumerate(documents)], value="v") == as_text
    assert as_text.values() == [1.5, 2.0, 0.0]


@pytest.mark.parametrize("tst", [START, f"{START}.0", START * 1000, "2025-06-15T15:06:40Z", "2025-06-15 17:06:40"])
def test_forms_of_tst(replay, tst):
    assert replay([line("1", tst=tst)], timezone="Europe/Zurich").times() == ["2025-06-15T15:06:40Z"]


def test_without_tst_the_readings_own_time_is_the_clock_and_a_status_word_does_not_move_it(replay):
    payloads = [{"v": 1, "t": START}, "offline", {"v": 2, "t": START + 7200}]
    lines = [{"topic": "other", "payload": "1"}] + [{"topic": "s/a", "payload": payload} for payload in payloads]
    done = replay(lines, value="v", time="t", silent_after="1h")
    assert done.times() == ["2025-06-15T15:06:40Z", "2025-06-15T17:06:40Z"]
    assert [alarm["time"] for alarm in done.payloads("alarm") if alarm["state"] == "silent"] == ["2025-06-15T16:06:40Z"]


def test_with_no_time_at_all_it_is_now(replay, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: float(START))
    [moment] = replay([{"topic": "s/a", "payload": "1"}]).times()
    assert datetime.fromisoformat(moment).timestamp() == START


def test_binary_payloads_come_as_hex_or_base64(replay):
    lines = [
        {"topic": "s/a", "tst": START, key: text} for key, text in (("payload_hex", "37"), ("payload_base64", "OA=="))
    ]
    assert replay(lines).values() == [7, 8]


def test_forget_clears_the_alarm_and_starts_afresh(replay):
    done = replay([line("1"), line("forget", 1, "priorwatch/command/m/a"), line("2", 2)])
    assert '{"topic":"priorwatch/alarm/m/a","payload":null}' in done.out.splitlines()
    assert [decision["seq"] for decision in done.payloads("decision")] == [1, 1]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (b'{"topic": "s/a", "payl', "not JSON ("),
        (b"[1]", "not a JSON object"),
        (b'{"payload": "1"}', "no `topic`"),
        (b'{"topic": "s/a"}', "no `payload`"),
        (b'{"topic": 5, "payload": "1"}', "`topic` should be text, not '5'"),
        (b'{"topic": "s/\xfc", "payload": "1"}', "`topic` is not UTF-8 text"),
        (b'{"topic": "s/a", "payload": "1", "tst": "noon"}', "`tst` should be ISO 8601 or epoch seconds, not 'noon'"),
        (b'{"topic": "s/a", "payload": "1", "qos": [3]}', "`qos` should be 0, 1 or 2"),
        (b'{"topic": "s/a", "payload": "\\ud800"}', "`payload` cannot be made into bytes"),
        (b"[" * 5000, "not JSON that can be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_line_is_named_and_costs_nothing_else(replay, broken, cause):
    good = [json.dumps(line(str(i), i)).encode() for i in (1, 2)]
    done = replay(b"\n".join([good[0], b"", broken, good[1]]), name="in.jsonl")
    assert (done.status, done.values()) == (2, [1.0, 2.0])
    assert f"in.jsonl:3: {cause}" in done.err
    assert done.err.endswith("in.jsonl: 1 line could not be read\n")


def test_complaints_are_bounded(replay):
    done = replay([entry for i in range(200) for entry in (line(f"junk {i // 2}", 60 * i), "broken")])
    assert done.err.count("warning: m: ") == done.err.count("not a JSON object") == 10
    assert done.err.count("'junk 0' is not a number") == 1
    assert "further warnings are not shown" in done.err
    assert "200 lines could not be read" in done.err


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_recording_redirected_by_powershell(replay, encoding):
    data = (json.dumps(line("1")) + "\r\n").encode(encoding)
    assert "--encoding utf-16" in replay(data, name="log").err
    assert replay(data, "--encoding", encoding, name="log").values() == [1.0]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("vt"), inner),
    max_leaves=3,
)
FIELDS = st.fixed_dictionaries(
    {"topic": st.just("s/a") | JSON, "payload": JSON}, optional=dict.fromkeys(["tst", "retain", "payloadlen"], JSON)
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(FIELDS.map(lambda fields: json.dumps(fields).encode()) | st.binary(max_size=20), max_size=8))
def test_no_line_crashes_it_or_loses_a_good_one(replay, lines):
    good = json.dumps(line({"v": 7}, topic="s/good")).encode()
    done = replay(b"\n".join([good, *lines, good]), name="in.jsonl", value="v", time="t")
    assert done.status in (0, 2)
    assert [decision["value"] for decision in done.payloads("decision") if decision["stream"] == "good"] == [7, 7]
