"""The settings of the anomaly test."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from priorwatch.config.fields import NEVER, Invalid, Probability
from priorwatch.config.hypothesis import HypothesisSettings, Line
from priorwatch.config.models import AnyModel
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.times import show_duration
from priorwatch.engine.durations import parse_duration


def _readings_and_seconds(value: Any) -> tuple[float, float]:
    if value == "never":
        return NEVER, NEVER
    if isinstance(value, str) and value.isdecimal():
        return float(value), 0.0
    return 0.0, parse_duration(value, "never, a number of readings, or ")


class AnomalySettings(HypothesisSettings):
    """H1: the stream is doing something that it has not done before."""

    kind: Literal["anomaly"] = "anomaly"
    prior_h1: Probability | None = None
    learn: Annotated[int, Field(ge=2, le=10**9)] | None = None
    """Readings to learn from before judging."""
    accept_after: Annotated[
        tuple[float, float] | None, BeforeValidator(_readings_and_seconds, json_schema_input_type=int | str)
    ] = None
    """Readings or a duration until any lasting change is the new normal, or `never`. By default only a mild one is."""

    def build(self, model: AnyModel, names: list[str], held: list[bool]) -> HypothesisTest[Any]:
        given: dict[str, Any] = {"prior_h1": self.prior_h1, "learn": self.learn}
        given = {key: value for key, value in given.items() if value is not None}
        if self.accept_after:
            given["accept_readings"], given["accept_seconds"] = self.accept_after
        if not model.components(len(names)):
            return model.on_readings(Anomaly(**given))
        from priorwatch.core.vector.anomaly import VectorAnomaly

        return VectorAnomaly(names, held=held, **given)

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        test: Any = getattr(stream.test, "test", stream.test)  # That of a difference wraps a scalar one.
        yield (
            "Test",
            f"H1 is anything unusual (prior_h1 {test.prior_h1:g}); learns from {test.learn} readings first, "
            f"and {_acceptance(test.accept_readings, test.accept_seconds, test.accepts_gross)}",
        )

    def check_hold(self, seconds: float) -> None:
        if self.accept_after and 0 < self.accept_after[1] <= seconds:
            raise Invalid("alarm", "for", text="must be shorter than `accept_after`, or no alarm could ever raise")


def _acceptance(readings: float, seconds: float, gross: bool) -> str:
    if math.inf in (readings, seconds):
        return "never accepts a lasting change"
    waits = [f"{readings:g} readings"] * bool(readings) + [show_duration(seconds)] * bool(seconds)
    return f"accepts {'any lasting' if gross else 'a mild'} change after {' and '.join(waits) or 'no time'}"
