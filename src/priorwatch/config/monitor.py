"""One monitor's settings, and the engine's rule that they make."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

import orjson
from pydantic import Field, model_validator

from priorwatch.config.anomaly import AnomalySettings
from priorwatch.config.fields import (
    NEVER,
    Duration,
    Invalid,
    NotNegative,
    Number,
    Positive,
    Section,
    duration_or,
    of_kind,
)
from priorwatch.config.hypotheses import AnyTest
from priorwatch.config.models import AnyModel, NormalSettings
from priorwatch.config.sources import InputSettings, SourceSettings, Words
from priorwatch.core.alarm import Alarm
from priorwatch.core.costs import Costs
from priorwatch.core.errors import BadParameter
from priorwatch.core.stream import Stream
from priorwatch.engine.inputs.silence import AUTO
from priorwatch.engine.routing.topics import is_name
from priorwatch.engine.rule import Rule

Row = Annotated[list[Number], Field(min_length=2, max_length=2)]


class CostSettings(Section):
    false_alarm: Positive = 1.0
    miss: Positive = 1.0
    matrix: Annotated[list[Row], Field(min_length=2, max_length=2)] | None = None
    """[[C00, C01], [C10, C11]], where Cij is the cost of deciding Hi when Hj is true."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.matrix and len(self.model_fields_set) > 1:
            raise Invalid("matrix", text="give either the matrix, or false_alarm and miss")
        self.build()
        return self

    def build(self) -> Costs:
        return Costs(self.false_alarm, self.miss, self.matrix)


class AlarmSettings(Section):
    raise_after: NotNegative | None = None
    """The regret that raises the alarm, in readings' worth of certainty."""
    clear_after: NotNegative | None = None
    """The regret that clears it."""
    hold: Duration = Field(default=0.0, alias="for")
    """Hold a raise back until it has stood this long."""


class MonitorSettings(SourceSettings):
    belongs_under = {
        "kind": "`test` or `model`",
        "tracking": "`model`",
        **dict.fromkeys(["above", "below", "of", "learn", "accept_after", "prior_h1"], "`test`"),
        **dict.fromkeys(["miss", "false_alarm"], "`costs`"),
        **dict.fromkeys(["for", "raise_after", "clear_after"], "`alarm`"),
    }

    inputs: Annotated[list[InputSettings], Field(min_length=1, max_length=128)] | None = None
    """In place of `topic` and its keys: one source for each component of a vector."""
    model: Annotated[AnyModel, Field(discriminator="kind"), of_kind("normal")] = Field(default_factory=NormalSettings)
    test: Annotated[AnyTest, Field(discriminator="kind"), of_kind("anomaly")] = Field(default_factory=AnomalySettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    alarm: AlarmSettings = Field(default_factory=AlarmSettings)
    silent_after: Annotated[float, duration_or({"auto": AUTO, "false": NEVER}, zero=False)] = AUTO
    """A duration, `false`, or `auto`: learned from the stream's own gaps."""
    expect: Words = []
    """Streams that exist from the start, so that a sensor never heard goes silent."""
    publish: Annotated[float, duration_or({"every": 0.0, "changes": NEVER})] = 0.0
    """`every` reading, `changes` of decision, or a duration: changes, and otherwise at most that often."""
    max_streams: Annotated[int, Field(ge=1)] = 100_000

    @model_validator(mode="before")
    @classmethod
    def _default_kinds(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        model, test = data.get("model") or {}, data.get("test")
        paths = data.get("inputs") or data.get("value")
        if isinstance(paths, list) and isinstance(model, dict):
            data = data | {"model": {"kind": "multivariate"} | model}
        if isinstance(test, dict) and test.keys() & {"above", "below"}:
            data = data | {"test": {"kind": "limit"} | test}
        return data

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if self.inputs is None and self.topic is None:
            raise Invalid("topic", text="is required, unless the monitor has `inputs`")
        for key in sorted(self.model_fields_set & SourceSettings.model_fields.keys()) if self.inputs else ():
            raise Invalid(key, text="belongs in each of the `inputs`, not beside them")
        names = self.channel_names()
        held = [False] * len(names)
        if len(names) not in self.model.channels:
            wanted = "two numbers" if self.model.channels[0] == 2 else "one number"
            raise Invalid("model", "kind", text=f"{self.model.kind} reads {wanted}, but the monitor gives {len(names)}")
        with _blaming("model", self.model):
            self.model.build(len(names), False)
        with _blaming("test", self.test):
            self.test.build(self.model, names, held)
        self.test.check_hold(self.alarm.hold)
        if len({source.source().name_levels() == (0, 0) for source in self.sources()}) > 1:
            raise Invalid("inputs", text="never meet in one stream: give all of them a wildcard or an `id`, or none")
        self._check_expect()
        return self

    def _check_expect(self) -> None:
        fewest, most = self.sources()[0].source().name_levels()
        for i, name in enumerate(self.expect):
            if name and not most:
                raise Invalid("expect", text="needs a wildcard or an `id`; a plain topic's stream is expected anyway")
            if not is_name(name) or (name and not fewest <= name.count("/") + 1 <= most):
                raise Invalid("expect", i, text="cannot be a stream: give only what the wildcards match, then the id")

    def sources(self) -> list[SourceSettings]:
        return list(self.inputs) if self.inputs else [self]

    def channel_names(self) -> list[str]:
        if not self.inputs:
            return self.value
        paths = [source.value[0] for source in self.inputs]
        if len(set(paths)) == len(paths) and "." not in paths:
            return paths
        return [f"{source.topic} {path}".removesuffix(" .") for source, path in zip(self.inputs, paths, strict=True)]

    def identity(self) -> str:
        """Changes when what was learned no longer applies. Saved state is filed under it, so it must not drift."""
        sources = [[source.topic, source.value, source.rate] for source in self.sources()]
        model = self.model.model_dump(exclude_defaults=True) | {"kind": self.model.kind}
        described = orjson.dumps([sources, model, self.test.kind], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(described).hexdigest()[:16]

    def rule(self, name: str) -> Rule:
        names, costs, alarm = self.channel_names(), self.costs.build(), self.alarm
        held = [False] * len(names)

        def new_stream() -> Stream:
            test = self.test.build(self.model, names, held)
            raise_after = test.raise_after if alarm.raise_after is None else alarm.raise_after
            clear_after = test.clear_after if alarm.clear_after is None else alarm.clear_after
            model = self.model.build(len(names), test.subject() == "sd")
            return Stream(model, test, costs, Alarm(raise_after, clear_after, alarm.hold))

        return Rule(
            name,
            [source.source() for source in self.sources()],
            new_stream,
            identity=self.identity(),
            vector=self.model.reads_vector,
            silent_after=self.silent_after,
            expect=self.expect,
            publish_every=self.publish,
            max_streams=self.max_streams,
        )


@contextmanager
def _blaming(key: str, section: Section) -> Iterator[None]:
    """Point to the key in the config that gave the maths a bad parameter."""
    try:
        yield
    except BadParameter as error:
        inner = [error.name] if error.name.split(".")[0] in type(section).model_fields else ["prior", error.name]
        raise Invalid(key, *inner, text=error.problem) from None
