"""What a config will do, in words."""

import math
from collections.abc import Iterator

from priorwatch.config.circumstances import describe_given, describe_peers
from priorwatch.config.hypothesis import Line
from priorwatch.config.monitor import MonitorSettings, Overrides
from priorwatch.config.mqtt import BrokerSettings
from priorwatch.config.settings import Settings
from priorwatch.config.sources import SourceSettings
from priorwatch.config.waits import describe_silence, describe_waits
from priorwatch.core.costs import Costs
from priorwatch.core.reading import listed
from priorwatch.engine.decode.source import POSITION
from priorwatch.engine.durations import show_duration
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


def describe_monitor(name: str, monitor: MonitorSettings, prefix: str | None, every: float) -> Iterator[Line]:
    """There is no `prefix` if nothing is published. Its sensors are taken to report `every` so many seconds."""
    rule = monitor.rule(name)
    for source in monitor.sources():
        yield "Reads", _source(source) + (f", as an angle that wraps at {monitor.wrap:g}" if monitor.wrap else "")
    yield "Model", _model(monitor)
    yield from monitor.test.describe(rule.example, rule.unit)
    if monitor.given:
        yield "Given", describe_given(monitor.given, monitor)
    if monitor.peers is not None:
        yield "Peers", describe_peers(monitor.peers)
    yield "Decides", _decision(rule.costs)
    yield from describe_waits(monitor, rule, every)
    yield "Severity", rule.severity
    for pause in monitor.pause:
        yield "Pauses", pause.describe()
    yield "Silent", describe_silence(rule, every)
    if not rule.is_lone():
        yield "Forgets", _forgetting(rule)
    for pattern, variant in monitor.variants().items():
        yield "Stream", _variant(pattern, monitor.streams[pattern], variant, rule.variants[pattern], every)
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


def _forgetting(rule: Rule) -> str:
    if rule.forget_after == math.inf:
        return "No stream is ever forgotten."
    which = (
        f"heard fewer than {PASSING} times" if rule.forgets_only_passing else "that is neither expected nor in alarm"
    )
    return f"A stream {which} is forgotten once it has been silent for {show_duration(rule.forget_after)}."


def _variant(pattern: str, own: Overrides, monitor: MonitorSettings, rule: Rule, every: float) -> str:
    """Describe one entry of `streams`, leaving out what it does not set."""
    keys, said = own.model_fields_set, [f"{pattern}:"]
    if "test" in keys:
        said += [text for heading, text in monitor.test.describe(rule.example, rule.unit) if heading == "Test"]
    if "costs" in keys:
        said.append(_decision(rule.costs))
    if "alarm" in keys or ("test" in keys and rule.can_accept):
        said += [text for _, text in describe_waits(monitor, rule, every)]
    if "severity" in keys:
        said.append(f"Its severity is {rule.severity}.")
    if "silent_after" in keys:
        said.append(describe_silence(rule, every))
    return " ".join(said)


def _decision(costs: Costs) -> str:
    prices = f"a false alarm costs {costs.false_alarm:g} and a miss costs {costs.miss:g}"
    least = f"{100 * costs.threshold:.4g}%"
    return f"A reading is unhealthy if the chance of trouble, P(H1), is over {least}, because {prices}."


def _pace(rule: Rule) -> str:
    if rule.publish_every == math.inf:
        return "when the decision changes"
    return f"on a change and every {show_duration(rule.publish_every)}" if rule.publish_every else "on every reading"
