"""The `pause` section."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import NEVER, Beyond, Duration, FieldPath, Section, TopicFilter, as_list, duration_or
from priorwatch.config.formats import Format
from priorwatch.config.signals import signal_of
from priorwatch.config.sources import Scalar, SourceSettings
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.inputs.pause import PauseRule


def _condition(value: Any) -> Any:
    return Beyond.model_validate(value) if isinstance(value, dict) else [str(word) for word in as_list(value)]


class PauseSettings(Section):
    """While a signal says so, readings are neither judged nor learned from."""

    topic: TopicFilter | None = None
    """The signal's topic. Its wildcards name the stream; with none, all pause. Left out, each record has the signal."""
    value: FieldPath = "."
    """The path to the signal. In Sparkplug it is the name of a metric, and in SenML it may be that of a record."""
    format: Format | None = None
    """How the payloads on `topic` are written. Left out, it is the monitor's own format."""
    condition: Annotated[
        Annotated[list[str], Field(min_length=1)] | Beyond,
        BeforeValidator(_condition, json_schema_input_type=Scalar | list[Scalar] | Beyond),
    ] = Field(alias="is")
    """The value that means a pause, a list of them, or `above` or `below` a number."""
    settle: Duration = 0.0
    """How long the pause goes on after the signal has gone off."""
    at_most: Annotated[float, duration_or({"never": NEVER}, zero=False)] = NEVER
    """After this long, judging resumes though the signal is still on."""

    @model_validator(mode="after")
    def _has_a_signal(self) -> Self:
        if self.topic is None and self.value == ".":
            raise ValueError("needs the signal's `topic`, or the `value` of a field in the same record")
        return self

    def build(self, readings: SourceSettings) -> PauseRule:
        """For a monitor whose first source is `readings`."""
        signal = signal_of(self.topic, self.value, self.format, readings)
        if isinstance(self.condition, Beyond):
            return PauseRule(signal, self.value, [], *self.condition.bounds(), self.settle, self.at_most)
        return PauseRule(signal, self.value, self.condition, settle=self.settle, at_most=self.at_most)

    def describe(self) -> str:
        signal = " on ".join(part for part in (self.value.removeprefix("."), self.topic) if part)
        if isinstance(self.condition, Beyond):
            states = [f"{side} {limit:g}" for side, limit in vars(self.condition).items() if limit is not None]
        else:
            states = self.condition
        settle = f", and for {show_duration(self.settle)} after that" if self.settle else ""
        if self.at_most == NEVER:
            end = "With no `at_most`, a signal that sticks stops the judging for good."
        else:
            end = f"Judging resumes after {show_duration(self.at_most)} even if the signal stays on."
        return f"Readings are not judged while {signal} is {' or '.join(states)}{settle}. {end}"
