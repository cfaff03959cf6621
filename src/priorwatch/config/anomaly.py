"""The settings of the anomaly test."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from priorwatch.config.fields import NEVER, Invalid, Probability
from priorwatch.config.hypothesis import HypothesisSettings, Line
from priorwatch.config.models import AnyModel
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.stream import Stream
from priorwatch.engine.durations import parse_duration

_TROUBLE = {
    "both": "anything unusual",
    "up": "an unusual rise, or a stuck sensor",
    "down": "an unusual fall, or a stuck sensor",
}

_USUAL_GAP = 60.0
"""A config does not say how often its sensors report, so a number of readings is checked as one a minute."""


def _readings_and_seconds(value: Any) -> tuple[float, float]:
    if value == "never":
        return NEVER, NEVER
    if str(value).isdecimal():
        return float(value), 0.0
    return 0.0, parse_duration(value, "never, a number of readings, or ")


def _count_or_duration(value: Any) -> tuple[int | None, float]:
    if not str(value).isdecimal():
        return None, parse_duration(value, "a number of readings, or ")
    if not 2 <= int(value) <= 10**9:
        raise ValueError("should be at least 2, and at most 1e+09")
    return int(value), 0.0


class AnomalySettings(HypothesisSettings):
    """H1: the stream is doing something that it has not done before."""

    kind: Literal["anomaly"] = "anomaly"
    prior_h1: Probability | None = None
    learn: Annotated[
        tuple[int | None, float] | None, BeforeValidator(_count_or_duration, json_schema_input_type=int | str)
    ] = None
    """How long to learn before judging: a number of readings, or a duration."""
    accept_after: Annotated[
        tuple[float, float] | None, BeforeValidator(_readings_and_seconds, json_schema_input_type=int | str)
    ] = None
    """Any change that lasts this long (readings, a duration or `never`) becomes normal. Left out, only mild ones do."""
    direction: Literal["both", "up", "down"] = "both"
    """Which way is trouble. A move the other way becomes normal with no alarm."""

    def build(self, model: AnyModel, names: list[str], held: list[bool], **compared: Any) -> HypothesisTest[Any]:
        readings, seconds = self.learn or (None, 0.0)
        given: dict[str, Any] = {"prior_h1": self.prior_h1, "learn": readings, "direction": self.direction}
        given = {key: value for key, value in given.items() if value is not None}
        if self.accept_after:
            given["accept_readings"], given["accept_seconds"] = self.accept_after
        if not model.components(len(names)):
            scalar = Anomaly(**given, **compared)
            scalar.learn_seconds = seconds
            return model.on_readings(scalar)
        from priorwatch.core.vector.anomaly import VectorAnomaly

        vector = VectorAnomaly(names, held=held, **given)
        vector.learn_seconds = seconds
        return vector

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        prior = f" (prior_h1 {self.prior_h1:g})" if self.prior_h1 else ""
        yield "Test", f"Trouble (H1) means {_TROUBLE[self.direction]}{prior}."

    def check_hold(self, seconds: float) -> None:
        readings, duration = self.accept_after or (0.0, 0.0)
        if 0.0 < duration + readings * _USUAL_GAP <= seconds:
            remedy = ". That counts a reading a minute: for a slower sensor, give it as a duration" if readings else ""
            fault = "must be shorter than `accept_after`, or an alarm would be accepted as soon as it raised"
            raise Invalid("alarm", "for", text=fault + remedy)
