"""What a config will do, in words."""

import math
from collections.abc import Iterator

from priorwatch.config.hypothesis import Line
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.settings import Settings
from priorwatch.config.sources import SourceSettings
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.inputs.silence import AUTO, SHORTEST, UNLEARNED
from priorwatch.engine.rule import Rule


def describe_daemon(settings: Settings) -> Iterator[Line]:
    mqtt = settings.mqtt
    yield "Broker", ", then ".join(str(address) for address in mqtt.addresses())
    yield "State", str(settings.state)
    yield "Page", "http://{}:{}/".format(*settings.http) if settings.http else "off"


def describe_monitor(name: str, monitor: MonitorSettings, prefix: str) -> Iterator[Line]:
    rule = monitor.rule(name)
    stream = rule.example
    for source in monitor.sources():
        yield "Reads", _source(source)
    yield "Model", _model(monitor)
    yield from monitor.test.describe(stream, rule.unit)
    costs = stream.costs
    prices = f"a false alarm costs {costs.false_alarm:g}, a miss {costs.miss:g}"
    yield "Decides", f"H1 when P(H1) > {costs.threshold:.4g}: {prices}"
    yield "Alarm", _alarm(stream)
    yield "Silent", _silence(rule)
    topics = f"{prefix}/{{posterior,decision,alarm}}/{name}" + ("" if rule.is_lone() else "/<stream>")
    yield "Publishes", f"{topics}, {_pace(rule)}"


def _source(source: SourceSettings) -> str:
    text = "the payload" if source.value == ["."] else ", ".join(source.value)
    if source.rate:
        text = f"the increase per {show_duration(source.rate)} of {text}"
    parts = {
        f"{text} on {source.topic}": True,
        f"except {' and '.join(source.exclude)}": source.exclude,
        f"from each record of {source.each}": source.each,
        "where " + " and ".join(f"{path} is {wanted or 'null'}" for path, wanted in source.where.items()): source.where,
        f"one stream for each {'/'.join(source.id)}": source.id,
        f"timed by {source.time}": source.time,
        f"skipping {' and '.join(source.invalid)}": source.invalid,
        f"ignoring repeats within {show_duration(source.repeat_window)}": source.repeat_window,
    }
    return ", ".join(part for part, applies in parts.items() if applies)


def _model(monitor: MonitorSettings) -> str:
    model, rates = monitor.model, monitor.model.tracking
    if rates is None:
        return f"{model.kind}: the exact posterior of all readings so far"
    return f"{model.kind}, tracking changes (rate {rates.change_rate:g}) and glitches (rate {rates.outlier_rate:g})"


def _alarm(stream: Stream) -> str:
    alarm = stream.alarm
    held = f" that has stood for {show_duration(alarm.hold)}" if alarm.hold else ""
    rise = f"{alarm.raise_after:g} readings' worth of certainty" if alarm.raise_after else "the first H1"
    return f"raises on {rise}{held}; clears on {alarm.clear_after:g} readings' worth of the opposite"


def _silence(rule: Rule) -> str:
    if rule.silent_after == math.inf:
        return "never"
    after = show_duration(rule.silent_after)
    if rule.silent_after == AUTO:
        after = (
            f"a time learned from its gaps: {show_duration(UNLEARNED)} until then, {show_duration(SHORTEST)} at least"
        )
    expected = ", ".join(sorted(rule.expected))
    return f"after {after}" + (f"; expects {expected}" if expected else "")


def _pace(rule: Rule) -> str:
    if rule.publish_every == math.inf:
        return "when the decision changes"
    return f"on a change and every {show_duration(rule.publish_every)}" if rule.publish_every else "on every reading"
