"""What a config will do, in words."""

import math
from collections.abc import Iterator
from typing import Any

from priorwatch.config.hypotheses import AnomalySettings, LimitSettings, StatesSettings
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.settings import Settings
from priorwatch.config.sources import SourceSettings
from priorwatch.core.distributions import StudentT
from priorwatch.core.hypotheses.states import States
from priorwatch.core.reading import show
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.inputs.silence import AUTO, SHORTEST, UNLEARNED
from priorwatch.engine.rule import Rule

Line = tuple[str, str]
"""A heading, and a sentence."""


def describe_daemon(settings: Settings) -> Iterator[Line]:
    mqtt = settings.mqtt
    yield "Broker", ", then ".join(str(address) for address in mqtt.addresses())
    yield "State", str(settings.state)
    yield "Page", "http://{}:{}/".format(*settings.http) if settings.http else "off"


def describe_monitor(name: str, monitor: MonitorSettings, prefix: str) -> Iterator[Line]:
    rule = monitor.rule(name)
    stream = rule.new_stream()
    for source in monitor.sources():
        yield "Reads", _source(source)
    yield "Model", _model(monitor)
    yield "Test", _test(monitor, stream, rule.unit)
    costs = stream.costs
    prices = f"a false alarm costs {costs.false_alarm:g}, a miss {costs.miss:g}"
    yield "Decides", f"H1 when P(H1) > {costs.threshold:.4g}: {prices}"
    if isinstance(stream.test, States) and not stream.test.persistence:
        yield from _errors(stream.test, stream)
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


def _test(monitor: MonitorSettings, stream: Stream, unit: str) -> str:
    settings = monitor.test
    match settings:
        case LimitSettings():
            return f"H0 is {stream.test.expected(unit)}; H1 is anything beyond"
        case StatesSettings():
            h0, h1 = (f"N({d.mean}, {f'{d.sd:g}²' if d.sd else d.cov})" for d in (settings.h0, settings.h1))
            return f"H0 is {h0}, H1 is {h1}; prior_h1 {settings.prior_h1:g}, persistence {settings.persistence:g}"
        case AnomalySettings():
            test: Any = getattr(stream.test, "test", stream.test)  # That of a difference wraps a scalar one.
            return (
                f"H1 is anything unusual (prior_h1 {test.prior_h1:g}); learns from {test.learn} readings first, "
                f"and {_acceptance(test.accept_readings, test.accept_seconds)}"
            )


def _acceptance(readings: float, seconds: float) -> str:
    if math.inf in (readings, seconds):
        return "never accepts a lasting change"
    waits = [f"{readings:g} readings"] * bool(readings) + [show_duration(seconds)] * bool(seconds)
    return f"accepts a lasting change after {' and '.join(waits) or 'no time'}"


def _errors(test: States, stream: Stream) -> Iterator[Line]:
    region, costs, prior = test.h1_region(stream.costs.log_odds_threshold), stream.costs, test.prior_h1
    false_alarm, hit = (
        sum(density.below(high) - density.below(low) for low, high in region)
        for density in (StudentT(test.mean0, test.sd0), StudentT(test.mean1, test.sd1))
    )
    cost = (1 - prior) * (costs.c00 + costs.false_alarm * false_alarm) + prior * (costs.c01 - costs.miss * hit)
    yield "H1 region", " or ".join(_interval(low, high) for low, high in region) or "no reading"
    yield "Errors", f"P(false alarm) = {false_alarm:.4g}, P(miss) = {1 - hit:.4g}, expected cost {cost:.4g} a reading"


def _interval(low: float, high: float) -> str:
    if low == -math.inf:
        return "every reading" if high == math.inf else f"x < {show(high)}"
    return f"x > {show(low)}" if high == math.inf else f"{show(low)} < x < {show(high)}"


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
