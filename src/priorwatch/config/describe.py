"""What a config will do, in words."""

import math
from collections.abc import Iterator

from priorwatch.config.circumstances import describe_given, describe_peers
from priorwatch.config.hypothesis import Line
from priorwatch.config.monitor import MonitorSettings, Overrides
from priorwatch.config.mqtt import BrokerSettings
from priorwatch.config.settings import Settings
from priorwatch.config.sources import SourceSettings
from priorwatch.core.costs import Costs
from priorwatch.core.reading import listed, show
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.source import POSITION
from priorwatch.engine.durations import show_duration
from priorwatch.engine.inputs.silence import AUTO, MARGIN, SHORTEST, UNLEARNED
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.rule import PASSING, Rule


def describe_daemon(settings: Settings) -> Iterator[Line]:
    mqtt = settings.mqtt
    yield "Broker", _addresses(mqtt) + ("" if settings.output is True else ", which is only read")
    if settings.output is not True:
        yield "Output", _addresses(settings.output) if settings.output else "off: nothing is published"
        if any(source.format == "sparkplug" for monitor in settings.monitors.values() for source in monitor.sources()):
            yield "Rebirth", "is never asked for, as that is a publication. A missed birth is awaited from the node."
    yield "State", str(settings.state)
    yield "History", f"kept for {show_duration(settings.history)}" if settings.history else "off"
    yield "Page", settings.http.describe() if settings.http else "off"
    for destination in settings.notify:
        yield "Notifies", destination.describe()


def _addresses(broker: BrokerSettings) -> str:
    return ", then ".join(str(address) for address in broker.addresses())


def describe_monitor(name: str, monitor: MonitorSettings, prefix: str | None) -> Iterator[Line]:
    """There is no `prefix` if nothing is published."""
    rule = monitor.rule(name)
    stream = rule.example
    for source in monitor.sources():
        yield "Reads", _source(source) + (f", as an angle that wraps at {monitor.wrap:g}" if monitor.wrap else "")
    yield "Model", _model(monitor)
    yield from monitor.test.describe(stream, rule.unit)
    if monitor.given:
        yield "Given", describe_given(monitor.given, monitor)
    if monitor.peers is not None:
        yield "Peers", describe_peers(monitor.peers)
    yield "Decides", _decision(rule.costs)
    yield "Alarm", f"{_alarm(stream, rule.unit)} Its severity is {rule.severity}."
    for pause in monitor.pause:
        yield "Pauses", pause.describe()
    yield "Silent", _silence(rule)
    if not rule.is_lone():
        yield "Forgets", _forgetting(rule)
    for pattern, variant in monitor.variants().items():
        yield "Stream", _variant(pattern, monitor.streams[pattern], variant, rule.variants[pattern])
    if prefix:
        topics = f"{prefix}/{{posterior,decision,alarm}}/{name}" + ("" if rule.is_lone() else "/<stream>")
        yield "Publishes", f"{topics}, {_pace(rule)}"


def _source(source: SourceSettings) -> str:
    text = "the payload" if source.value == ["."] else ", ".join(source.value)
    if source.rate:
        text = f"the increase per {show_duration(source.rate)} of {text}"
    parts = {
        f"{text} on {source.topic}": True,
        f"except {listed(source.exclude)}": source.exclude,
        f"from each record of {source.each}": source.each,
        "where " + " and ".join(f"{path} is {wanted or 'null'}" for path, wanted in source.where.items()): source.where,
        "one stream for each " + "/".join("position" if path == POSITION else path for path in source.id): source.id,
        f"with its time from the field {source.time}": source.time,
        f"skipping values of {' and '.join(source.invalid)}": source.invalid,
        f"as a signed register of {source.signed} bits": source.signed,
        f"times {source.scale:g}": source.scale != 1.0,
        f"plus {source.offset:g}": source.offset,
        "skipping readings outside " + " to ".join(f"{end:g}" for end in source.valid or []): source.valid,
        f"ignoring repeats within {show_duration(source.repeat_window)}": source.repeat_window,
        f"in the format {source.format}": source.format != "json",
        "where each value stands until the next": source.reports == "on_change",
        "sent at regular intervals": source.reports == "regular",
        f"called {getattr(source, 'name', None)}": getattr(source, "name", None),
    }
    return ", ".join(part for part, applies in parts.items() if applies)


def _model(monitor: MonitorSettings) -> str:
    model, rates = monitor.model, monitor.model.tracking
    if model.reads_states:
        return "share: how often the readings match" + (", the recent ones counting most" if rates else "")
    if rates is None:
        return f"{model.kind}: the exact posterior of all readings so far"
    numbers = ", ".join(f"{key} {rate:g}" for key, rate in rates.model_dump(exclude_defaults=True).items())
    glitches = " and ignores lone glitches" if rates.outlier_rate else ""
    return f"{model.kind}: its estimate follows changes{glitches}" + (numbers and f" ({numbers})")


def _alarm(stream: Stream, unit: str) -> str:
    alarm = stream.alarm
    rise, fall = _after(alarm.raise_after, "unhealthy"), _after(alarm.clear_after, "healthy")
    held = (
        f", but only once the trouble has lasted {show_duration(alarm.hold)} longer than its breaks"
        if alarm.hold
        else ""
    )
    margin = f", at least {show(alarm.margin, unit)} inside the limit" if alarm.margin else ""
    backs_off = " If it comes back soon, it waits longer before it clears again." if alarm.backs_off else ""
    return f"It raises {rise}{held}. It clears {fall}{margin}.{backs_off}"


def _after(count: float, kind: str) -> str:
    readings = counted(math.floor(count) + 1, f"clearly {kind} reading")
    return f"after about {readings}" if count else f"at the first {kind} reading"


def _silence(rule: Rule) -> str:
    if rule.silent_after == math.inf:
        return "Silence is never reported."
    after, at_first = show_duration(rule.silent_after), ""
    if rule.silent_after == AUTO:
        least = UNLEARNED if all(rule.held) else SHORTEST
        after = f"{MARGIN:g} times its longest usual gap, and at least {show_duration(least)}"
        at_first = " A new sensor is given a day." if least == SHORTEST else ""
    names = ", ".join(sorted(rule.expected))
    expected = f" It expects to hear from {names}." if names else ""
    if rule.silent_after == AUTO and rule.sources[0].is_will:
        return f"It reads a last will, so a stream that has been heard is silent only after a heartbeat.{expected}"
    return f"A stream is reported as silent once it has sent no reading for {after}.{at_first}{expected}"


def _forgetting(rule: Rule) -> str:
    if rule.forget_after == math.inf:
        return "No stream is ever forgotten."
    which = (
        f"heard fewer than {PASSING} times" if rule.forgets_only_passing else "that is neither expected nor in alarm"
    )
    return f"A stream {which} is forgotten once it has been silent for {show_duration(rule.forget_after)}."


def _variant(pattern: str, own: Overrides, monitor: MonitorSettings, rule: Rule) -> str:
    """Describe one entry of `streams`, leaving out what it does not set."""
    said = {
        "test": " ".join(text for heading, text in monitor.test.describe(rule.example, rule.unit) if heading == "Test"),
        "costs": _decision(rule.costs),
        "alarm": _alarm(rule.example, rule.unit),
        "severity": f"Its severity is {rule.severity}.",
        "silent_after": _silence(rule),
    }
    return f"{pattern}: " + " ".join(text for key, text in said.items() if key in own.model_fields_set)


def _decision(costs: Costs) -> str:
    prices = f"a false alarm costs {costs.false_alarm:g} and a miss costs {costs.miss:g}"
    least = f"{100 * costs.threshold:.4g}%"
    return f"A reading is unhealthy if the chance of trouble, P(H1), is over {least}, because {prices}."


def _pace(rule: Rule) -> str:
    if rule.publish_every == math.inf:
        return "when the decision changes"
    return f"on a change and every {show_duration(rule.publish_every)}" if rule.publish_every else "on every reading"
