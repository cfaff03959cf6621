"""The `test` section: one class for each kind."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from priorwatch.config.anomaly import AnomalySettings
from priorwatch.config.equals import EqualsSettings
from priorwatch.config.fields import Beyond, Matrix, Number, Probability, Sd, Section, duration_or
from priorwatch.config.hypothesis import HypothesisSettings, Line
from priorwatch.config.models import AnyModel
from priorwatch.core.distributions import StudentT
from priorwatch.core.errors import BadParameter
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.hypotheses.states import States
from priorwatch.core.models.base import Of
from priorwatch.core.reading import show
from priorwatch.core.stream import Stream
from priorwatch.engine.durations import show_duration
from priorwatch.engine.output.hypotheses import expected


def _index_or_as_is(value: Any) -> Any:
    if isinstance(value, list) or value in ("mean", "sd"):
        return value
    if str(value).isdecimal():
        return int(value)
    raise ValueError("should be mean, sd, the index of a component (from 0) or a list of weights")


class LimitSettings(Beyond, HypothesisSettings):
    """H1: the unknown is beyond a limit."""

    kind: Literal["limit"]
    of: Annotated[Literal["mean", "sd"] | int | list[Number] | None, BeforeValidator(_index_or_as_is)] = None
    """`mean` or `sd`; for a vector, the index of a component or a list of weights."""
    within: Annotated[float, duration_or({}, zero=False)] = 0.0
    """It also counts as H1 if the present trend will cross the limit within this time."""

    def build(self, model: AnyModel, names: list[str], held: list[bool]) -> HypothesisTest[Any]:
        size = model.components(len(names))
        of = self._weights(size) if size else self._unknown(model)
        if self.within and of == "sd":
            raise BadParameter("within", "cannot forecast an sd: publish the RMS as a value, and put the limit on that")
        return Limit(*self.bounds(), of, self.within)

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        soon = f", now or within {show_duration(self.within)} at the present trend" if self.within else ""
        healthy = expected(stream.test.finding(stream.model), unit)
        yield "Test", f"Healthy (H0) means {healthy}. Trouble (H1) means anything else{soon}."

    def _unknown(self, model: AnyModel) -> Of:
        allowed = model.unknowns
        of = allowed[0] if self.of is None else self.of
        if of not in allowed:
            raise BadParameter("of", f"can only be {' or '.join(allowed)} for a {model.kind} model")
        for side, limit in (("above", self.above), ("below", self.below)):
            if of == "sd" and limit is not None and limit <= 0:
                raise BadParameter(side, "must be more than 0, as it limits an sd")
        return of

    def _weights(self, size: int) -> Of:
        if isinstance(self.of, int) and self.of < size:
            return self.of
        if isinstance(self.of, list) and len(self.of) == size and any(self.of):
            return self.of
        raise BadParameter("of", f"must be an index from 0 to {size - 1}, or {size} weights that are not all 0")


class Density(Section):
    mean: Number | list[Number]
    sd: Sd | None = None
    cov: Matrix | None = None


class StatesSettings(HypothesisSettings):
    """H1: the reading comes from the density `h1`, not `h0`."""

    kind: Literal["states"]
    h0: Density
    h1: Density
    prior_h1: Probability = 0.5
    persistence: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """How much of the last reading's verdict carries over to the next."""

    def build(self, model: AnyModel, names: list[str], held: list[bool]) -> HypothesisTest[Any]:
        size = len(names) if model.components(len(names)) else None
        h0, h1 = _density("h0", self.h0, size), _density("h1", self.h1, size)
        if h0 == h1:
            raise BadParameter("h1", "is the same as h0, so no reading could tell them apart")
        if size is None:
            return model.on_readings(States(h0, h1, self.prior_h1, self.persistence))
        from priorwatch.core.vector.states import VectorStates

        return VectorStates(h0, h1, self.prior_h1, self.persistence)

    def describe(self, stream: Stream, unit: str) -> Iterator[Line]:
        h0, h1 = (f"N({d.mean}, {f'{d.sd:g}²' if d.sd else d.cov})" for d in (self.h0, self.h1))
        numbers = f"prior_h1 {self.prior_h1:g}, persistence {self.persistence:g}"
        yield "Test", f"Healthy (H0) readings come from {h0}. In trouble (H1) they come from {h1} ({numbers})."
        if isinstance(stream.test, States) and not self.persistence:
            yield from _errors(stream.test, stream)


def _density(name: str, density: Density, size: int | None) -> tuple[Any, Any]:
    if size is None:
        if isinstance(density.mean, list) or density.sd is None or density.cov is not None:
            raise BadParameter(name, "needs a `mean` and an `sd`, one number each")
        return density.mean, density.sd
    if not isinstance(density.mean, list) or len(density.mean) != size or not density.cov or density.sd:
        raise BadParameter(name, f"needs a `mean` of {size} numbers and their `cov`")
    return density.mean, density.cov


def _errors(test: States, stream: Stream) -> Iterator[Line]:
    region, costs, prior = test.h1_region(stream.costs.log_odds_threshold), stream.costs, test.prior_h1
    false_alarm, hit = (
        sum(density.below(high) - density.below(low) for low, high in region)
        for density in (StudentT(test.mean0, test.sd0), StudentT(test.mean1, test.sd1))
    )
    cost = (1 - prior) * (costs.c00 + costs.false_alarm * false_alarm) + prior * (costs.c01 - costs.miss * hit)
    yield "H1 region", " or ".join(_interval(low, high) for low, high in region) or "no reading"
    yield "Errors", f"P(false alarm) = {false_alarm:.4g}, P(miss) = {1 - hit:.4g}, expected cost {cost:.4g} a reading"


def _interval(low: float, high: float) -> str:
    if low == -math.inf:
        return "every reading" if high == math.inf else f"x < {show(high)}"
    return f"x > {show(low)}" if high == math.inf else f"{show(low)} < x < {show(high)}"


AnyTest = AnomalySettings | LimitSettings | StatesSettings | EqualsSettings
