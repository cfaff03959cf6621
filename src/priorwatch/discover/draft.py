"""Proposals written out as a commented config."""

import textwrap
from collections.abc import Iterator, Sequence

from priorwatch.config.mqtt import MqttSettings
from priorwatch.discover.proposals import Proposal
from priorwatch.engine.decode.numbers import printable
from priorwatch.engine.decode.paths import as_yaml
from priorwatch.engine.output.sentences import counted

PASSWORD_VARIABLE = "PRIORWATCH_PASSWORD"

_INTRODUCTION = """\
# Written by `priorwatch init`. Delete the monitors that you do not want.
#
# Each one learns what is normal for its sensors, and raises an alarm when one does something unusual or falls silent.
# To watch a limit instead, add to a monitor:
#     test: {kind: limit, above: 30}
# To say that a missed fault is worse than a false alarm:
#     costs: {false_alarm: 1, miss: 20}
"""


def draft(mqtt: MqttSettings, proposals: Sequence[Proposal], left_out: Sequence[str]) -> str:
    """The text of a config. It holds no secret: neither a password nor the query of a URL."""
    lines = [_INTRODUCTION, "mqtt:", *(f"  {line}" for line in _mqtt(mqtt)), "", "monitors:"]
    for proposal in proposals:
        lines += [f"  {as_yaml(proposal.name)}:", *(f"    {line}" for line in _monitor(proposal)), ""]
    if left_out:
        note = printable(f"Left out as housekeeping: {', '.join(left_out)}.")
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
    reading = proposal.reading
    yield printable(f"# {counted(proposal.sensors(), 'sensor')} heard, reading for example {proposal.example()}")
    yield f"topic: {as_yaml(proposal.topic)}"
    if proposal.exclude:
        yield f"exclude: {_list(proposal.exclude)}"
    if reading.each:
        yield f"each: {as_yaml(reading.each)}  # several records in one message"
    if reading.ids:
        yield f"id: {_list(reading.ids)}  # tells the sensors on one topic apart"
    if reading.value != ".":
        yield f"value: {as_yaml(reading.value)}"
    if proposal.time():
        yield f"time: {as_yaml(proposal.time())}"
    if reading.has_quality:
        yield "where: {q: true}  # only readings of good quality"
    if reading.unit:
        yield f"unit: {as_yaml(reading.unit)}"
    if reading.radio:
        yield "repeat_window: 2s  # radio sensors send each reading several times"
    if reading.is_counter:
        yield "rate: 1h  # looks like a counter, so its increase per hour is watched"


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(as_yaml, texts))}]"
