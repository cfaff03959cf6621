"""The `model` section: one class for each kind."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from priorwatch.config.fields import Matrix, NotNegative, Number, Sd, Section, is_off, is_on
from priorwatch.core.errors import BadParameter
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.models.normal import Mean, Normal, Variance
from priorwatch.core.models.share import Share
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE, Tracking


class Rates(Section):
    change_rate: Annotated[float, Field(ge=1e-12, le=0.4)] = CHANGE_RATE
    """The chance, at each reading, that the unknown jumps."""
    outlier_rate: Annotated[float, Field(ge=0, le=0.4)] = OUTLIER_RATE
    """The chance that a reading is a glitch."""


def _rates(value: Any) -> Any:
    return None if is_off(value) else {} if is_on(value) else value


class ModelSettings(Section):
    channels: ClassVar[range] = range(1, 2)
    """How many numbers a reading may have."""
    reads_vector: ClassVar[bool] = False
    reads_states: ClassVar[bool] = False
    unknowns: ClassVar[list[str]] = ["mean"]
    """What a limit's `of` may name, with the default first. The list is empty if the unknown is a vector."""

    tracking: Annotated[Rates | None, BeforeValidator(_rates, json_schema_input_type=Rates | bool)] = Field(
        default_factory=Rates
    )
    """Follow changes and shrug off lone glitches; `false` gives the textbook posterior of all readings."""

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        raise NotImplementedError

    def components(self, channels: int) -> int:
        """The length of the unknown vector, or 0 if the unknowns are single numbers."""
        return 0 if self.unknowns else channels

    def on_readings(self, test: HypothesisTest[float]) -> HypothesisTest[Any]:
        """Adapt a test of single numbers to this model's readings."""
        return test

    def _tracked(self, model: Normal, watches_sd: bool) -> Model[Any]:
        if self.tracking is None:
            return model
        return Tracking(model, **_given(self.tracking), watch="sd" if watches_sd else None)


def _given(section: Section | None) -> dict[str, Any]:
    return {} if section is None else vars(section)


class NormalPrior(Section):
    mean: Number
    weight: Sd
    """How many readings the prior mean is worth."""
    sd: Sd
    dof: NotNegative
    """How many readings the prior sd is worth."""


class NormalSettings(ModelSettings):
    """Unknown mean and variance."""

    unknowns = ["mean", "sd"]
    kind: Literal["normal"] = "normal"
    prior: NormalPrior | None = None

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        return self._tracked(Normal(**_given(self.prior)), watches_sd)


class MeanPrior(Section):
    mean: Number
    sd: Sd


class MeanSettings(ModelSettings):
    """Unknown mean, known sd."""

    kind: Literal["mean"]
    sd: Sd
    prior: MeanPrior | None = None

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        return self._tracked(Mean(self.sd, *_given(self.prior).values()), watches_sd)


class VariancePrior(Section):
    sd: Sd
    dof: NotNegative


class VarianceSettings(ModelSettings):
    """Unknown variance, known mean."""

    unknowns = ["sd"]
    kind: Literal["variance"]
    mean: Number
    prior: VariancePrior | None = None

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        return self._tracked(Variance(self.mean, *_given(self.prior).values()), watches_sd)


class ShareSettings(ModelSettings):
    """The share of readings that match an `equals` test."""

    reads_states = True
    kind: Literal["share"]

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        return Share(0.0 if self.tracking is None else self.tracking.change_rate)


class DifferenceSettings(ModelSettings):
    """The first mean minus the second."""

    channels = range(2, 3)
    reads_vector = True
    kind: Literal["difference"]
    sd: Annotated[list[Sd], Field(min_length=2, max_length=2)] | None = None
    """The sd of each input's noise. Left out, the two share one unknown variance."""

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        from priorwatch.core.vector.difference import Difference, PairedDifference

        return Difference(self.sd) if self.tracking is None else PairedDifference(self.sd, **_given(self.tracking))

    def on_readings(self, test: HypothesisTest[float]) -> HypothesisTest[Any]:
        from priorwatch.core.vector.difference import OnDifference

        return OnDifference(test)


class VectorSettings(ModelSettings):
    channels = range(1, 129)
    reads_vector = True
    unknowns = []


class LinearPrior(Section):
    mean: list[Number]
    cov: Matrix


class LinearSettings(VectorSettings):
    """The unknown is the vector θ, and each reading x comes from N(Aθ, C)."""

    kind: Literal["linear"]
    matrix: Matrix
    """A: a row for each channel, a column for each unknown."""
    noise: Matrix
    """C: the covariance of the channels' noise."""
    prior: LinearPrior | None = None

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        from priorwatch.core.vector.linear import Linear

        if len(self.matrix) != channels:
            raise BadParameter("matrix", f"has {len(self.matrix)} rows, but needs one for each of {channels} channels")
        return Linear(self.matrix, self.noise, **_given(self.prior), **_given(self.tracking))

    def components(self, channels: int) -> int:
        return len(self.matrix[0])


class MultivariatePrior(Section):
    mean: list[Number]
    weight: Sd
    cov: Matrix
    dof: NotNegative


class MultivariateSettings(VectorSettings):
    """Unknown mean vector and covariance."""

    kind: Literal["multivariate"]
    prior: MultivariatePrior | None = None

    def build(self, channels: int, watches_sd: bool) -> Model[Any]:
        from priorwatch.core.vector.multivariate import Multivariate

        return Multivariate(channels, **_given(self.prior), **_given(self.tracking))


AnyModel = (
    NormalSettings
    | MeanSettings
    | VarianceSettings
    | ShareSettings
    | DifferenceSettings
    | LinearSettings
    | MultivariateSettings
)
