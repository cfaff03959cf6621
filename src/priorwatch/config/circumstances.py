"""The keys `given` and `peers`: what a monitor's streams are compared with."""

import hashlib
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import Invalid, as_list, is_off, is_on
from priorwatch.config.signals import signal_of
from priorwatch.config.sources import ShownName, SilentAfter, SourceSettings
from priorwatch.core.anomaly.scalar import PEERS
from priorwatch.core.reading import listed
from priorwatch.engine.circumstances.group import FEWEST
from priorwatch.engine.circumstances.rules import GivenRule
from priorwatch.engine.decode.paths import Path, spell
from priorwatch.engine.inputs.silence import AUTO
from priorwatch.engine.routing.topics import DEEPEST_NAME

MOST_GIVEN = 8

_LEARNING = "A stream takes about five days to learn this, and is judged alone until then."

_OF_A_MESSAGE = {"format", "time", "id", "each", "where", "exclude", "rebirth"}
_NOT_OF_THE_NUMBERS = {
    "name",
    "silent_after",
    "time",
    "exclude",
    "invalid",
    "valid",
    "repeat_window",
    "reports",
    "rebirth",
}


class GivenSettings(SourceSettings):
    """A signal by which the value is judged. With no `topic`, it comes in the monitor's own messages."""

    name: ShownName | None = None
    """What messages and charts call this signal, and its column in a table."""
    silent_after: SilentAfter = AUTO
    """How long its last value stands: a duration, `false` for ever, or `auto`: learned from its own gaps."""

    @model_validator(mode="after")
    def _one_signal(self) -> Self:
        if len(self.value) > 1:
            raise Invalid("value", text="each signal is one number: give one path, and add entries for the rest")
        if self.topic is None and self.value == ["."]:
            raise ValueError("needs the signal's `topic`, or the `value` of a field in the same record")
        if self.topic is None and (misplaced := self.model_fields_set & _OF_A_MESSAGE):
            raise Invalid(min(misplaced), text="is for a signal with a `topic` of its own")
        if (self.format, self.id) in (("sparkplug", ["name"]), ("senml", ["n"])):
            raise Invalid("where", text=f"is required: pick the signal's record, as in {{{self.id[0]}: outdoor}}")
        return self

    def shown_name(self, readings: SourceSettings) -> str:
        """Its `name`, or else its path or its record's name, or else its topic."""
        steps = Path(self.value[0]).steps
        path = steps[0] if len(steps) == 1 and isinstance(steps[0], str) else self.value[0]
        record = self.where.get("name") or self.where.get("n") if self.format in ("sparkplug", "senml") else None
        if self.topic is None or (steps and self.value != readings.value):
            return self.name or record or path
        levels = [level for level in self.topic.split("/") if level not in ("+", "#")]
        return self.name or record or "/".join(levels) or self.topic

    def describe(self, readings: SourceSettings) -> str:
        """Where it is read."""
        if self.topic is None:
            return "in the same record" if self.build(readings).sibling is None else "from the same device"
        serves = "for the streams that it names" if self.source().name_levels()[1] else "for every stream"
        return f"{'the payload' if self.value == ['.'] else self.value[0]} on {self.topic}, {serves}"

    def origin(self) -> str:
        """A digest of what its numbers mean."""
        meaning = self.model_dump(exclude_defaults=True, exclude=_NOT_OF_THE_NUMBERS)
        return hashlib.sha256(repr(sorted(meaning.items())).encode()).hexdigest()[:16]

    def build(self, readings: SourceSettings) -> GivenRule:
        """For a monitor that reads `readings`. Raise Invalid if the signal could never be read."""
        name, is_apart, own = self.shown_name(readings), self.topic is not None, self
        sibling = None if is_apart else signal_of(None, self.value[0], None, readings)
        if "reports" not in self.model_fields_set:
            sender = self if is_apart else readings
            own = own.model_copy(update={"reports": "on_change" if sender.format == "sparkplug" else sender.reports})
        if not is_apart:
            own = own.model_copy(update={"topic": readings.topic, "value": ["."] if sibling else self.value})
        column = own.model_copy(update={"format": "json", "value": [spell([name])], "where": {}}) if is_apart else own
        is_held = (
            own.reports == "on_change" and self.silent_after == AUTO and (not is_apart or self.format == "sparkplug")
        )
        return GivenRule(
            name, self.origin(), own.source(), is_apart, sibling, column.source(), self.silent_after, is_held
        )


def _entries(value: Any) -> list[Any]:
    return [{"value": entry} if isinstance(entry, str) else entry for entry in as_list(value)]


def _levels(value: Any) -> int | None:
    if is_on(value) or is_off(value):
        return 0 if is_on(value) else None
    if not (str(value).isascii() and str(value).isdecimal() and len(str(value)) < 3 and 0 < int(value) < DEEPEST_NAME):
        raise ValueError("should be true, or how many levels of their names a group's streams share, such as 1")
    return int(value)


GivenList = Annotated[
    list[GivenSettings],
    Field(max_length=MOST_GIVEN),
    BeforeValidator(_entries, json_schema_input_type=str | GivenSettings | list[str | GivenSettings]),
]
GroupLevels = Annotated[int | None, BeforeValidator(_levels, json_schema_input_type=bool | int)]


def check_given(given: list[GivenSettings], readings: SourceSettings) -> None:
    """Raise Invalid unless each signal can be read, can name the monitor's streams, and has a name of its own."""
    most_levels = readings.source().name_levels()[1]
    names, origins = {PEERS}, set()
    for i, signal in enumerate(given):
        try:
            rule = signal.build(readings)
        except Invalid as error:
            raise Invalid("given", i, *error.key, text=str(error)) from None
        levels = (signal.topic or "").split("/")
        if levels.count("+") + levels.count("#") + len(signal.id) > most_levels:
            remedy = "use as many as the monitor's topic has, or none to serve every stream"
            raise Invalid("given", i, "topic", text=f"has too many wildcards to name a stream: {remedy}")
        if _is_the_value(signal, readings):
            raise Invalid("given", i, text="is the monitor's own value, which cannot be judged by itself")
        if rule.origin in origins:
            raise Invalid("given", i, text="is listed twice")
        if rule.name in names or (rule.is_apart and rule.column.values[0].steps == Path(readings.value[0]).steps):
            raise Invalid("given", i, text=f"is called {rule.name}, and so is another number here: give it a `name`")
        names.add(rule.name)
        origins.add(rule.origin)


def _is_the_value(signal: GivenSettings, readings: SourceSettings) -> bool:
    if signal.topic is not None:
        return all(getattr(signal, key) == getattr(readings, key) for key in ("topic", "value", "where", "each"))
    has_names = readings.format in ("sparkplug", "senml")
    picked = [readings.where.get(key) for key in ("name", "n") if has_names]
    return signal.value == readings.value or signal.shown_name(readings) in picked


def check_peers(levels: int, readings: SourceSettings) -> None:
    """Raise Invalid unless a group could have several streams."""
    most = readings.source().name_levels()[1]
    if not most:
        raise Invalid("peers", text="needs a wildcard or an `id`, as a single stream has no peers")
    if levels >= most:
        remedy = "use true" + (f", or at most {most - 1}" if most > 1 else "")
        raise Invalid("peers", text=f"would make a group of each stream, as their names have only {most}: {remedy}")


def signals_for_test(given: list[GivenSettings], peers: int | None, readings: SourceSettings) -> dict[str, Any]:
    """The anomaly test's parameters that tell it what the readings carry."""
    if not given and peers is None:
        return {}
    origins = [signal.origin() for signal in given] + ([] if peers is None else [f"peers {peers}"])
    return {"given": [signal.shown_name(readings) for signal in given], "peers": peers is not None, "origins": origins}


def describe_given(given: list[GivenSettings], readings: SourceSettings) -> str:
    signals = listed([f"{signal.shown_name(readings)} ({signal.describe(readings)})" for signal in given])
    return (
        f"The value is judged by what is usual for {signals}. A signal stands at its last value, and never alarms "
        f"itself. While one is unknown or silent, the stream is judged without it. {_LEARNING}"
    )


def describe_peers(levels: int) -> str:
    shared = f" whose names share its first {'level' if levels == 1 else f'{levels} levels'}" if levels else ""
    name = "named by what its members share" if levels else "with no name"
    return (
        f"Each stream is judged by what is usual beside the median of the other streams{shared}. The group is a stream "
        f"too, {name}, so what moves all of them raises one alarm. With fewer than {FEWEST} live members there is no "
        f"group, and each is judged alone. {_LEARNING}"
    )
