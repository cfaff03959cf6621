"""Every model, test and payload form through the daemon, `replay` and the Python API, at two sizes."""

import argparse
import json
import subprocess
import sys
import time

import numpy as np

from benchmarks import load
from priorwatch.config.load import load as load_config
from priorwatch.engine.messages import Message
from tests.rig.sparkplug import FLOAT, metric, wire

STREAMS = 10
MESSAGES = 10_000
NOISE = np.random.default_rng(1).normal(20, 1, (5003, 128)).round(3).tolist()


def flat(i):
    return json.dumps({"v": NOISE[i % 5003][0]})


def vector(size, **settings):
    return {"value": [f"c{k}" for k in range(size)], **settings}, lambda i: json.dumps(
        {f"c{k}": NOISE[i % 5003][k] for k in range(size)}
    )


def linear(size, **settings):
    return vector(size, model={"kind": "linear", "matrix": [[1]] * size, "noise": np.eye(size).tolist()}, **settings)


def padded(fields):
    return {}, lambda i: json.dumps({f"field{k}": k for k in range(fields)} | {"v": NOISE[i % 5003][0]})


def batch(size):
    return {"each": ".", "id": "n"}, lambda i: json.dumps([{"n": k, "v": NOISE[i % 5003][k]} for k in range(size)])


def stamped(i):
    return json.dumps({"a": {"v": NOISE[i % 5003][0]}, "t": time.strftime("%Y-%m-%dT%H:%M:%S")})


def senml(size):
    return {"format": "senml", "value": "v", "id": "n"}, lambda i: json.dumps(
        [{"n": f"probe{k}", "u": "Cel", "v": NOISE[i % 5003][k]} for k in range(size)]
    )


def given(size):
    settings, payload = vector(1 + size)
    return {"value": settings["value"][0], "given": settings["value"][1:]}, payload


def paused(count):
    """By hours that have passed, so that every reading is judged."""
    return {**LIMIT, "pause": [{"during": f"2020 Jan {day + 1:02} 22:00-07:00"} for day in range(count)]}, flat


def on_topics(payload, streams=STREAMS, count=MESSAGES):
    return [(f"bench/s/{i % streams}", payload(i).encode()) for i in range(count)]


def sparkplug(size):
    """Each node's birth, and then its data by alias. The metrics have no times, so that they can be sent again."""

    def message(i):
        turn, node = divmod(i, STREAMS)
        declared = [{} if turn else {"name": f"probe{k}", "datatype": FLOAT} for k in range(size)]
        metrics = [metric(NOISE[i % 5003][k], alias=k + 1, **declared[k]) for k in range(size)]
        return f"spBv1.0/bench/{'NDATA' if turn else 'NBIRTH'}/{node}", wire(*metrics, (3, turn % 256))

    settings = {"topic": "spBv1.0/bench/+/+", "format": "sparkplug", "value": "value", "id": "name"}
    return settings, [message(i) for i in range(MESSAGES)]


def given_apart():
    """One message in eleven is the signal's."""
    messages = on_topics(flat)
    for i in reversed(range(0, MESSAGES, STREAMS)):
        messages.insert(i, ("bench/air", flat(i + 1).encode()))
    return {"given": {"topic": "bench/air", "value": "v"}}, messages


LIMIT = {"test": {"kind": "limit", "above": 21}}
STATES = {"test": {"kind": "states", "h0": {"mean": 20, "sd": 1}, "h1": {"mean": 22, "sd": 2}}}
CASES = {
    "normal, anomaly": ({}, flat),
    "normal, limit": (LIMIT, flat),
    "normal, limit, no tracking": ({**LIMIT, "model": {"tracking": False}}, flat),
    "normal, limit on the sd": ({"test": {"kind": "limit", "above": 2, "of": "sd"}}, flat),
    "normal, limit, within": ({"test": {"kind": "limit", "above": 30, "within": "1h"}}, flat),
    "normal, limit, pause": ({**LIMIT, "pause": {"value": "v", "is": {"below": 0}}}, flat),
    "normal, limit, hours": paused(1),
    "normal, limit, 10 sets of hours": paused(10),
    "normal, anomaly, direction": ({"test": {"direction": "up"}}, flat),
    "normal, anomaly, given 1": given(1),
    "normal, anomaly, given 8": given(8),
    "normal, anomaly, wrap": ({"wrap": 360}, flat),
    "share, equals": ({"test": {"kind": "equals", "to": "open"}}, lambda i: json.dumps({"v": "closed"})),
    "share, not": ({"test": {"not": "closed"}}, lambda i: json.dumps({"v": "closed"})),
    "share, contains": ({"test": {"contains": "E12"}}, lambda i: json.dumps({"v": f"W3, W{i % 7}"})),
    "share, bit": ({"test": {"bit": 9}}, lambda i: json.dumps({"v": i % 256})),
    "mean, states": ({**STATES, "model": {"kind": "mean", "sd": 1}}, flat),
    "variance, limit": ({"test": {"kind": "limit", "above": 2}, "model": {"kind": "variance", "mean": 20}}, flat),
    "difference, limit": vector(2, model="difference", **LIMIT),
    "linear, limit, 8 channels": linear(8, test={"kind": "limit", "above": 21, "of": 0}),
    "linear, anomaly, 8 channels": linear(8),
    "linear, anomaly, 80 channels": linear(80),
    "multivariate, anomaly, 8 channels": vector(8),
    "multivariate, anomaly, 52 channels": vector(52),
    "multivariate, anomaly, 80 channels": vector(80),
    "bare number": ({"value": "."}, lambda i: str(NOISE[i % 5003][0])),
    "text with a unit": ({"value": ".", "unit": "°C"}, lambda i: f"{NOISE[i % 5003][0]:.2f} °C".replace(".", ",")),
    "nested, with a local time": ({"value": "a.v", "time": "t"}, stamped),
    "Influx line protocol": ({"format": "influx", "value": "fields.v"}, lambda i: f"air v={NOISE[i % 5003][0]}"),
    "SenML, 1 record": senml(1),
    "SenML, 10 records": senml(10),
    "signed, scaled and valid": (
        {"signed": 16, "scale": 0.01, "valid": [-40, 80]},
        lambda i: json.dumps({"v": 65536 - round(100 * NOISE[i % 5003][0])}),
    ),
    "bare nan beside it": ({}, lambda i: '{"w": nan, ' + flat(i)[1:]),
    "1 KB payload": padded(60),
    "10 KB payload": padded(600),
    "10 records a message": batch(10),
    "100 records a message": batch(100),
    "10 records, by position": (batch(10)[0] | {"id": "#"}, batch(10)[1]),
    "100 other monitors": ({"others": 100}, flat),
    "1,000 other monitors": ({"others": 1000}, flat),
}
"""The monitor's settings, and what makes the i-th payload."""

WITH_OWN_TOPICS = {
    "normal, anomaly, given apart": given_apart,
    "normal, anomaly, 10 peers": lambda: ({"peers": True}, on_topics(flat)),
    "normal, anomaly, 100 peers": lambda: ({"peers": True}, on_topics(flat, streams=100)),
    "Sparkplug, 1 metric": lambda: sparkplug(1),
    "Sparkplug, 10 metrics": lambda: sparkplug(10),
}
"""What makes the monitor's settings and its messages."""


def cases(only):
    """The name, the monitor's settings and the messages of each case that has `only` in its name."""
    for name, (settings, payload) in CASES.items():
        if only in name:
            records = len(json.loads(payload(0))) if "id" in settings else 1
            yield name, dict(settings), on_topics(payload, count=max(500, MESSAGES // records))
    yield from ((name, *make()) for name, make in WITH_OWN_TOPICS.items() if only in name)


def readings_a_message(daemon, messages):
    """As the engine counts them, so that a case which is skipped or rejected cannot pass for a fast one."""
    engine, now = load_config(daemon.config).settings.engine(), time.time()
    for i, (topic, payload) in enumerate(messages):
        engine.receive(Message(topic, payload, 0, False, now + i / 1e4))
        engine.take_events()
    stats = engine.monitors["m"].stats
    assert stats.readings and not stats.rejections, stats.last_cause
    return stats.readings / len(messages)


def through_api(daemon):
    """The model, the test and the posterior, on numbers already decoded."""
    rule = load_config(daemon.config).settings.monitors["m"].rule("m")
    stream, values = rule.new_stream(), [row[: len(rule.held)] if rule.vector else row[0] for row in NOISE]
    start = time.perf_counter()
    for value in values:
        stream.update(value)
        stream.model.posterior()
    return len(values) / (time.perf_counter() - start)


def through_replay(daemon, lines, suffix=".jsonl", header=""):
    """Lines a second, less the time to start."""

    def seconds(count):
        path = daemon.config.with_suffix(suffix)
        path.write_text(header + "".join(lines[:count]))
        start, command = (
            time.perf_counter(),
            ["taskset", "-c", str(load.CORES[-1]), sys.executable, "-m", "priorwatch", "replay"],
        )
        subprocess.run([*command, daemon.config, path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        return time.perf_counter() - start

    return (len(lines) - 1) / (seconds(len(lines)) - seconds(1))


def recorded(messages):
    def field(payload):
        is_text = payload.decode(errors="surrogateescape").isprintable()
        return {"payload": payload.decode()} if is_text else {"payload_hex": payload.hex()}

    now = time.time()
    return [
        json.dumps({"tst": round(now + i / 1e4, 4), "topic": topic, **field(payload)}) + "\n"
        for i, (topic, payload) in enumerate(messages)
    ]


def measure(name, settings, messages):
    others = {f"o{k}": {"topic": f"other/{k}/+"} for k in range(settings.pop("others", 0))}
    with load.stage() as (folder, broker), load.daemon(folder, broker, load.monitors(**settings) | others) as daemon:
        load.wait_until_answering(broker.port, daemon)
        records = readings_a_message(daemon, messages)
        load.throughput(broker.port, messages, 0, seconds=0, at_least=len(messages))
        live = load.throughput(broker.port, messages, 0, seconds=1.5)[0]
        daemon.kill()
        replayed = through_replay(daemon, recorded(messages * max(1, round(3 * live / len(messages)))))
        api = "" if settings.keys() & {"given", "peers"} else f"{through_api(daemon):10,.0f}"  # They need an engine.
        print(f"{name:38}{live * records:10,.0f}{replayed * records:10,.0f}{api}", flush=True)


def file_lengths():
    for count in (100_000, 1_000_000):
        with load.stage() as (folder, broker):
            daemon = load.daemon(folder, broker, load.monitors())
            rate = through_replay(daemon, recorded(load.readings(100, count)))
            print(f"{f'JSON Lines, {count:,} lines':48}{rate:10,.0f}")
            daemon.configure({"m": {"topic": "t", "value": "v", "time": "t"}})
            moments = np.datetime_as_string(np.datetime64("2026-01-01T00:00:00") + np.arange(count))
            rows = [f"{moment},{NOISE[i % 5003][0]}\n" for i, moment in enumerate(moments)]
            rate = through_replay(daemon, rows, ".csv", "t,v\n")
            print(f"{f'CSV, {count:,} rows':48}{rate:10,.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.matrix", description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose name has this in it")
    only = parser.parse_args().only
    print(f"{'Readings a second':38}{'daemon':>10}{'replay':>10}{'API':>10}")
    for case in cases(only):
        measure(*case)
    if only in "files":
        file_lengths()


if __name__ == "__main__":
    main()
