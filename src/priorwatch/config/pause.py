"""The `pause` section."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import (
    NEVER,
    Beyond,
    Duration,
    FieldPath,
    Invalid,
    Section,
    TopicFilter,
    as_list,
    duration_or,
    one_or_more,
)
from priorwatch.config.formats import Format
from priorwatch.config.hours import HoursText, in_words
from priorwatch.config.signals import signal_of
from priorwatch.config.sources import Scalar, SourceSettings
from priorwatch.engine.durations import show_duration
from priorwatch.engine.hours import Calendar, Hours
from priorwatch.engine.inputs.pause import FAR_LONGER, FIRST_PATIENCE, LEAST_PATIENCE, PauseRule


def _condition(value: Any) -> Any:
    return Beyond.model_validate(value) if isinstance(value, dict) else [str(word) for word in as_list(value)]


class PauseSettings(Section):
    """While a signal says so, or in certain hours, readings are neither judged nor learned from."""

    topic: TopicFilter | None = None
    """The signal's topic. Its wildcards name the stream; with none, all pause. Left out, each record has the signal."""
    value: FieldPath = "."
    """The path to the signal. In Sparkplug it is the name of a metric, and in SenML it may be that of a record."""
    format: Format | None = None
    """How the payloads on `topic` are written. Left out, it is the monitor's own format."""
    condition: Annotated[
        Annotated[list[str], Field(min_length=1)] | Beyond | None,
        BeforeValidator(_condition, json_schema_input_type=Scalar | list[Scalar] | Beyond),
    ] = Field(None, alias="is")
    """The value that means a pause, a list of them, or `above` or `below` a number."""
    during: HoursText | None = None
    """In place of a signal: the hours of the pause, as in 22:00-07:00."""
    outside: HoursText | None = None
    """In place of a signal: the only hours that are judged, as in Mo-Fr 08:00-18:00."""
    settle: Duration = 0.0
    """How long the pause goes on after the signal has gone off, or its hours have ended."""
    at_most: Annotated[float, duration_or({"never": NEVER}, zero=False)] = NEVER
    """After this long, judging resumes though the signal is still on. Left out, a stuck signal is reported."""

    @model_validator(mode="after")
    def _has_one_cause(self) -> Self:
        if self.hours_text():
            own = "during" if self.during else "outside"
            if others := sorted(self.model_fields_set - {own, "settle"}):
                remedy = "give the other pause an entry of its own, in a list"
                text = "hours end by themselves" if others[0] == "at_most" else remedy
                raise Invalid(others[0].replace("condition", "is"), text=f"does not go with `{own}`: {text}")
        elif self.topic is None and self.value == ".":
            raise ValueError(
                "needs the signal's `topic`, the `value` of a field in the same record, `during` or `outside`"
            )
        elif self.condition is None:
            raise Invalid("is", text="is required")
        return self

    def hours_text(self) -> str | None:
        return self.during or self.outside

    def hours(self, calendar: Calendar) -> Hours | None:
        """The hours in which it pauses, `settle` included."""
        text = self.hours_text()
        return Hours(text, calendar, outside=not self.during, linger=self.settle) if text else None

    def is_in_record(self) -> bool:
        return self.topic is None and not self.hours_text()

    def identity(self) -> str:
        """What is known of a signal is saved under this, so it must be the same in every release."""
        return repr([self.during, self.outside] if self.hours_text() else [self.topic, self.value, self.condition])

    def build(self, readings: SourceSettings, calendar: Calendar) -> PauseRule:
        """For a monitor whose first source is `readings`."""
        if self.condition is None:
            return PauseRule(self.identity(), self._why(), hours=self.hours(calendar))
        condition = self.condition
        words, (above, below) = (
            ([], condition.bounds()) if isinstance(condition, Beyond) else (condition, (NEVER, -NEVER))
        )
        return PauseRule(
            self.identity(),
            self._why(),
            signal_of(self.topic, self.value, self.format, readings),
            self.value,
            words,
            above,
            below,
            settle=self.settle,
            at_most=self.at_most,
            may_stick="at_most" not in self.model_fields_set,
        )

    def describe(self) -> str:
        settle = f", and for {show_duration(self.settle)} after that" if self.settle else ""
        end = "" if self.condition is None else f" {self._if_it_sticks()}"
        return f"Readings are not judged while {self._why()}{settle}.{end}"

    def _why(self) -> str:
        if self.condition is None:
            return f"it is {'within' if self.during else 'outside'} these hours ({in_words(self.hours_text() or '')})"
        signal = " on ".join(part for part in (self.value.removeprefix("."), self.topic) if part)
        if isinstance(self.condition, Beyond):
            states = [f"{side} {limit:g}" for side, limit in vars(self.condition).items() if limit is not None]
        else:
            states = self.condition
        return f"{signal} is {' or '.join(states)}"

    def _if_it_sticks(self) -> str:
        if self.at_most < NEVER:
            return f"Judging resumes after {show_duration(self.at_most)} even if the signal stays on."
        if "at_most" in self.model_fields_set:
            return "A signal that sticks stops the judging for good."
        return (
            f"With no `at_most`, a pause is reported as silence once it has lasted {FAR_LONGER:g} times as long as any "
            f"before it, and at least {show_duration(LEAST_PATIENCE)}. "
            f"The first is given {show_duration(FIRST_PATIENCE)}."
        )


PauseList = Annotated[list[PauseSettings], Field(max_length=32), one_or_more(PauseSettings)]
