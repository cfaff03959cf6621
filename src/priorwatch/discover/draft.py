"""Proposals written out as a commented config."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from priorwatch.config.mqtt import MqttSettings
from priorwatch.discover.proposals import Proposal, Recipe
from priorwatch.engine.circumstances.group import FEWEST
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.decode.paths import as_yaml
from priorwatch.engine.output.sentences import counted

PASSWORD_VARIABLE = "PRIORWATCH_PASSWORD"

_INTRODUCTION = """\
# Written by `priorwatch init`. Delete the monitors that you do not want.
#
# An anomaly test first learns a week's routine; `priorwatch learn` can teach it from your history instead.
# It then raises an alarm when a sensor has done something unusual for 20 minutes.
# Where you know the value that matters, give the monitor a limit, which works at once:
#     test: {kind: limit, above: 30}
# To say that a missed fault is worse than a false alarm:
#     costs: {false_alarm: 1, miss: 20}
"""
_NOTIFY = """\
# To be told of alarms, give any Apprise URL here, and take the # off the front:
# notify: ntfys://ntfy.sh/a-topic-that-nobody-can-guess
"""
LOW_BATTERY = 15


def draft(mqtt: MqttSettings, proposals: Sequence[Proposal], left_out: Mapping[str, Sequence[str]]) -> str:
    """The text of a config. It holds no secret: neither a password nor the query of a URL."""
    lines = [_INTRODUCTION, "mqtt:", *(f"  {line}" for line in _mqtt(mqtt)), "", _NOTIFY, "monitors:"]
    for proposal in proposals:
        lines += [f"  {as_yaml(proposal.name)}:", *(f"    {line}" for line in _monitor(proposal)), ""]
    for cause, fields in left_out.items():
        note = printable(f"Left out {cause}: {', '.join(fields)}.")
        lines += [*textwrap.wrap(note, 118, initial_indent="# ", subsequent_indent="# "), ""]
    return "\n".join(lines)


def _mqtt(mqtt: MqttSettings) -> Iterator[str]:
    address = mqtt.addresses()[0]
    yield f"url: {as_yaml(str(address))}" + ("  # add the part after ?, which may be secret" if address.query else "")
    if username := mqtt.username or address.username:
        yield f"username: {as_yaml(username)}"
    if mqtt.password_file:
        yield f"password_file: {as_yaml(str(mqtt.password_file))}"
    elif mqtt.password or address.password:
        yield f"password: ${{{PASSWORD_VARIABLE}:-}}  # from the environment"
    if mqtt.tls and mqtt.tls.ca:
        yield f"tls: {{ca: {as_yaml(str(mqtt.tls.ca))}}}"


def _monitor(proposal: Proposal) -> Iterator[str]:
    recipe = proposal.recipe
    yield printable(f"# {counted(proposal.sensors(), 'sensor')} heard, reading for example {proposal.example()}")
    yield f"topic: {as_yaml(proposal.topic)}"
    if proposal.exclude:
        yield f"exclude: {_list(proposal.exclude)}"
    if recipe.each:
        yield f"each: {as_yaml(recipe.each)}  # several records in one message"
    if recipe.ids:
        yield f"id: {_list(recipe.ids)}  # tells the sensors on one topic apart"
    if recipe.value != ".":
        yield f"value: {as_yaml(recipe.value)}"
    if proposal.time():
        yield f"time: {as_yaml(proposal.time())}"
    guards = {"q: true": "of good quality"} if recipe.has_quality else {}
    if recipe.unit_path:
        guards[f"{as_yaml(recipe.unit_path)}: {as_yaml(recipe.unit)}"] = "in this unit"
    if guards:
        yield f"where: {{{', '.join(guards)}}}  # only readings {' and '.join(guards.values())}"
    if recipe.unit:
        yield f"unit: {as_yaml(recipe.unit)}"
    if recipe.radio:
        yield "repeat_window: 2s  # radio sensors send each reading several times"
    if recipe.is_counter:
        yield "rate: 1h  # looks like a counter, so its increase per hour is watched"
    if recipe.is_direction:
        yield "wrap: 360  # 359 is next to 0"
    yield from _test(recipe)
    if proposal.sensors() >= FEWEST and not (recipe.trouble or recipe.is_battery or recipe.is_direction):
        yield "peers: true  # each is judged beside the others, and what moves all of them raises one alarm"


def _test(recipe: Recipe) -> Iterator[str]:
    """Where it is known what trouble looks like, nothing has to be learned."""
    if recipe.trouble:
        yield f"test: {{kind: equals, to: {recipe.trouble.word}}}"
    elif recipe.is_battery:
        yield f"test: {{kind: limit, below: {LOW_BATTERY}}}"
        yield "alarm: {clear_margin: 15}  # until the battery is changed, not until it warms up"
    else:
        yield "test: {kind: anomaly, learn: 7d}"
        yield "alarm: {for: 20m}"
    if recipe.is_battery:
        yield "silent_after: false  # a device's other monitors tell when it falls silent"
    elif recipe.trouble:
        yield "severity: critical" if recipe.trouble.kind == "hazard" else "alarm: {for: 1h}  # left open"
        if recipe.value == ".":
            yield "silent_after: false  # it may send nothing until it changes"
        else:
            yield "silent_after: 25h  # such sensors send a sign of life at least once a day"


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(as_yaml, texts))}]"
