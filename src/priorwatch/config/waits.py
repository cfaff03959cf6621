"""When a monitor starts to judge, raises and clears its alarm, and calls a sensor silent, in words.

`every` is the seconds between a sensor's readings, which a config does not say.
"""

import math
from collections.abc import Iterator
from typing import Any

from priorwatch.config.hypothesis import Line
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.rehearsal import AlarmWaits, Wait, alarm_waits, silence_waits, views_ready
from priorwatch.core.alarm import FIRST_BACK_OFF, RELAPSE
from priorwatch.core.anomaly.base import HARMLESS_FOR
from priorwatch.core.reading import listed, show
from priorwatch.core.times import DAY
from priorwatch.engine.durations import show_duration
from priorwatch.engine.inputs.silence import AUTO, MARGIN, UNLEARNED
from priorwatch.engine.output.sentences import counted
from priorwatch.engine.rule import Rule

_SLOW_VIEWS = {"level": "a level that lasts for hours", "error": "a wrong level for the hour", "drift": "slow drift"}


def describe_waits(monitor: MonitorSettings, rule: Rule, every: float) -> Iterator[Line]:
    if rule.can_accept:
        yield "Learns", _learning(rule, every)
    yield from _alarm(monitor, rule, every)
    if rule.can_accept:
        yield "Accepts", _acceptance(rule, every)


def _anomaly_test(rule: Rule) -> Any:
    """The part of an anomaly test that holds its settings."""
    test = getattr(rule.example.test, "test", rule.example.test)  # The test of a difference wraps a scalar test.
    return getattr(test, "relations", test)  # The parts of a vector's test share their settings.


def _learning(rule: Rule, every: float) -> str:
    test = _anomaly_test(rule)
    readings = max(test.learn, math.ceil(test.learn_seconds / every))
    first = readings * every
    said = f"A new sensor is first judged after {show_duration(first)} ({counted(readings, 'reading')})."
    if rule.vector and any(rule.held):
        return said  # Beside a setting, a channel is not judged by its own past.
    ready = views_ready(every)
    later = [
        f"{what} after {round(ready[view] / DAY)}d" for view, what in _SLOW_VIEWS.items() if ready[view] > first + DAY
    ]
    return said + (f" It can find {listed(later)}." if later else "")


def _acceptance(rule: Rule, every: float) -> str:
    test = _anomaly_test(rule)
    wait = max(test.accept_readings * every, test.accept_seconds)
    if wait == math.inf:
        said = "An alarm stands until the repair, or until you accept it."
    elif test.accepts_gross:
        said = f"Any change becomes normal after {show_duration(wait)}."
    else:
        said = f"A mild change becomes normal after {show_duration(wait)} or more. A larger one needs `accept`."
    harmless = f" A move the harmless way becomes normal after {show_duration(HARMLESS_FOR)}." if test.direction else ""
    return said + harmless


def _alarm(monitor: MonitorSettings, rule: Rule, every: float) -> Iterator[Line]:
    alarm, waits = rule.example.alarm, alarm_waits(monitor, every)
    if waits is None:
        held = f", and not before {show_duration(alarm.hold)}" if alarm.hold else ""
        raises = f"The alarm raises {_counting(alarm.raise_after, 'unhealthy')}{held}."
        slow = ", or fewer from a slow sensor" if alarm.clear_after else ""
        clears = f"The alarm clears {_counting(alarm.clear_after, 'healthy')}{slow}."
    else:
        raises, clears = _raising(rule, waits), _clearing(rule, waits)
    if alarm.hold:
        raises += f" Trouble that comes and goes must last {show_duration(alarm.hold)} longer than its breaks."
    if alarm.margin:
        clears += f" The value must be at least {show(alarm.margin, rule.unit)} inside the limit."
    if alarm.backs_off:
        clears += (
            f" If it comes back within {show_duration(RELAPSE)}, it waits for up to {show_duration(FIRST_BACK_OFF)}"
            " of good readings, and longer if it keeps coming back."
        )
    yield "Raises", raises
    yield "Clears", clears


def _raising(rule: Rule, waits: AlarmWaits) -> str:
    jump = "A large jump" if rule.can_accept else "A jump far beyond the limit"
    alone = " in a sensor that is judged alone" if rule.peers is not None else ""
    said = f"{jump}{alone} raises the alarm {_after(waits.raises)}."
    lone, early = waits.lone, waits.lone_early
    if lone is None or lone.seconds == waits.raises.seconds:
        return said
    sooner = f", or {_after(early)} if it came early" if early and early != lone else ""
    return f"{said} One such reading, with none after it, does so {_after(lone)}{sooner}."


def _clearing(rule: Rule, waits: AlarmWaits) -> str:
    clears = f"the alarm clears {_after(waits.clears)}"
    if not rule.can_accept:
        return f"Once the value is back, {clears}."
    return f"After a {'short fault' if waits.raises.seconds else 'lone spike'}, {clears}. A longer fault takes longer."


def _after(wait: Wait) -> str:
    readings = f" ({counted(wait.readings, 'reading')})" if wait.readings > 1 else ""
    return f"after {show_duration(wait.seconds)}{readings}" if wait.seconds else "at once"


def _counting(count: float, kind: str) -> str:
    readings = counted(math.floor(count) + 1, f"clearly {kind} reading")
    return f"after about {readings}" if count else f"at the first {kind} reading"


def describe_silence(rule: Rule, every: float) -> str:
    if rule.silent_after == math.inf:
        return "Silence is never reported."
    expected = f" It expects to hear from {', '.join(names)}." if any(names := sorted(rule.expected)) else ""
    if rule.silent_after != AUTO:
        return f"A sensor is silent once it has sent no reading for {show_duration(rule.silent_after)}.{expected}"
    if rule.sources[0].is_will:
        return f"It reads a last will, so a device that has been heard is silent only if its heartbeat stops.{expected}"
    if all(rule.held):
        wait = f"{MARGIN:g} times its longest usual gap, and at least {show_duration(UNLEARNED)}"
        return f"A sensor is silent once it has sent no reading for {wait}.{expected}"
    waits = silence_waits(every)
    said = f"A sensor is silent once it has sent no reading for {show_duration(waits.settled)}"
    said += f", or only errors for {show_duration(waits.unreadable)}." if waits.unreadable < waits.settled else "."
    if waits.at_first > waits.settled:
        young = f"Until it has sent {waits.readings} readings"
        said += f" {young}, it is given up to {show_duration(waits.at_first)}."
    return said + expected
