"""The `test` section: one class for each kind."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import NEVER, Invalid, Matrix, Number, Probability, Sd, Section, seconds
from priorwatch.config.models import (
    AnyModel,
    DifferenceSettings,
    LinearSettings,
    MultivariateSettings,
    NormalSettings,
    VarianceSettings,
)
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.hypotheses.states import States
from priorwatch.core.models.base import Of


def _has_vector_unknown(model: AnyModel) -> bool:
    return isinstance(model, LinearSettings | MultivariateSettings)


def _on_readings(test: HypothesisTest[float], model: AnyModel) -> HypothesisTest[Any]:
    if not isinstance(model, DifferenceSettings):
        return test
    from priorwatch.core.vector.difference import OnDifference

    return OnDifference(test)


def _readings_and_seconds(value: Any) -> tuple[float, float]:
    if value == "never":
        return NEVER, NEVER
    if isinstance(value, str) and value.isdecimal():
        return float(value), 0.0
    return 0.0, seconds(value, "never, a number of readings, or ")


class AnomalySettings(Section):
    """H1: the stream is doing something that it has not done before."""

    kind: Literal["anomaly"] = "anomaly"
    prior_h1: Probability | None = None
    learn: Annotated[int, Field(ge=2, le=10**9)] | None = None
    """Readings to learn from before judging."""
    accept_after: Annotated[
        tuple[float, float] | None, BeforeValidator(_readings_and_seconds, json_schema_input_type=int | str)
    ] = None
    """Readings or a duration until a lasting change is the new normal, or `never`."""

    def build(self, model: AnyModel, names: list[str]) -> HypothesisTest[Any]:
        given: dict[str, Any] = {"prior_h1": self.prior_h1, "learn": self.learn}
        given = {key: value for key, value in given.items() if value is not None}
        if self.accept_after:
            given["accept_readings"], given["accept_seconds"] = self.accept_after
        if not _has_vector_unknown(model):
            return _on_readings(Anomaly(**given), model)
        from priorwatch.core.vector.anomaly import VectorAnomaly

        return VectorAnomaly(names, **given)


def _index_or_as_is(value: Any) -> Any:
    if isinstance(value, list) or value in ("mean", "sd"):
        return value
    if str(value).isdecimal():
        return int(value)
    raise ValueError("should be mean, sd, the index of a component (from 0) or a list of weights")


class LimitSettings(Section):
    """H1: the unknown is beyond a limit."""

    kind: Literal["limit"]
    above: Number | None = None
    below: Number | None = None
    of: Annotated[Literal["mean", "sd"] | int | list[Number] | None, BeforeValidator(_index_or_as_is)] = None
    """`mean` or `sd`; for a vector, the index of a component or a list of weights."""

    @model_validator(mode="after")
    def _has_a_band(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("a limit needs `above`, `below` or both")
        if self.above is not None and self.below is not None and self.below >= self.above:
            raise Invalid("below", text="must be less than `above`: H1 is being below the one or above the other")
        return self

    def build(self, model: AnyModel, names: list[str]) -> HypothesisTest[Any]:
        of = self._weights(model, names) if _has_vector_unknown(model) else self._unknown(model)
        above = math.inf if self.above is None else self.above
        return Limit(above, -math.inf if self.below is None else self.below, of)

    def _unknown(self, model: AnyModel) -> Of:
        allowed = ["mean", "sd"] if isinstance(model, NormalSettings) else ["mean"]
        allowed = ["sd"] if isinstance(model, VarianceSettings) else allowed
        of = allowed[0] if self.of is None else self.of
        if of not in allowed:
            raise ValueError(f"of: can only be {' or '.join(allowed)} for a {model.kind} model")
        for side, limit in (("above", self.above), ("below", self.below)):
            if of == "sd" and limit is not None and limit <= 0:
                raise ValueError(f"{side}: must be more than 0, as it limits an sd")
        return of

    def _weights(self, model: AnyModel, names: list[str]) -> Of:
        size = len(model.matrix[0]) if isinstance(model, LinearSettings) else len(names)
        if isinstance(self.of, int) and self.of < size:
            return self.of
        if isinstance(self.of, list) and len(self.of) == size and any(self.of):
            return self.of
        raise ValueError(f"of: must be an index from 0 to {size - 1}, or {size} weights that are not all 0")


class Density(Section):
    mean: Number | list[Number]
    sd: Sd | None = None
    cov: Matrix | None = None


class StatesSettings(Section):
    """H1: the reading comes from the density `h1`, not `h0`."""

    kind: Literal["states"]
    h0: Density
    h1: Density
    prior_h1: Probability = 0.5
    persistence: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """How much of the last reading's verdict carries over to the next."""

    def build(self, model: AnyModel, names: list[str]) -> HypothesisTest[Any]:
        size = len(names) if _has_vector_unknown(model) else None
        h0, h1 = _density("h0", self.h0, size), _density("h1", self.h1, size)
        if h0 == h1:
            raise ValueError("h1: is the same as h0, so no reading could tell them apart")
        if size is None:
            return _on_readings(States(h0, h1, self.prior_h1, self.persistence), model)
        from priorwatch.core.vector.states import VectorStates

        return VectorStates(h0, h1, self.prior_h1, self.persistence)


def _density(name: str, density: Density, size: int | None) -> tuple[Any, Any]:
    if size is None:
        if isinstance(density.mean, list) or density.sd is None or density.cov is not None:
            raise ValueError(f"{name}: needs a `mean` and an `sd`, one number each")
        return density.mean, density.sd
    if not isinstance(density.mean, list) or len(density.mean) != size or not density.cov or density.sd:
        raise ValueError(f"{name}: needs a `mean` of {size} numbers and their `cov`")
    return density.mean, density.cov


AnyTest = AnomalySettings | LimitSettings | StatesSettings
