"""One monitor's settings, and the engine's rule that they make."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.alarm import AlarmSettings, CostSettings
from priorwatch.config.anomaly import AnomalySettings
from priorwatch.config.circumstances import GivenList, GroupLevels, check_given, check_peers, signals_for_test
from priorwatch.config.fields import NEVER, Invalid, Positive, Section, duration_or, of_kind
from priorwatch.config.fingerprints import LearningBasis
from priorwatch.config.hypotheses import AnyTest
from priorwatch.config.models import AnyModel, NormalSettings
from priorwatch.config.pause import PauseList, PauseSettings
from priorwatch.config.sources import InputSettings, SilentAfter, SourceSettings, Words
from priorwatch.core.errors import BadParameter
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.stream import Stream
from priorwatch.engine.decode.json import JSON
from priorwatch.engine.decode.source import Source
from priorwatch.engine.hours import PLAIN_CALENDAR, Calendar
from priorwatch.engine.inputs.silence import AUTO
from priorwatch.engine.routing.topics import is_name
from priorwatch.engine.rule import Fingerprints, Rule

Severity = Literal["info", "warning", "critical"]
AnyKindOfTest = Annotated[AnyTest, Field(discriminator="kind"), of_kind("anomaly")]
_SECTIONS = ("test", "costs", "alarm")
_KIND_BY_KEY = {"above": "limit", "below": "limit"} | dict.fromkeys(["to", "not", "contains", "bit"], "equals")


class Overrides(Section):
    """What differs for some streams. Keys left out of `test`, `costs` and `alarm` come from the monitor."""

    test: Annotated[AnyKindOfTest | None, BeforeValidator(lambda v: v, json_schema_input_type=dict[str, Any])] = None
    costs: CostSettings | None = None
    alarm: AlarmSettings | None = None
    severity: Severity | None = None
    silent_after: SilentAfter | None = None


class MonitorSettings(SourceSettings):
    belongs_under = {
        "kind": "`test` or `model`",
        "tracking": "`model`",
        **dict.fromkeys(["above", "below", "of", "within", "learn", "accept_after", "prior_h1"], "`test`"),
        **dict.fromkeys(["to", "not", "contains", "bit"], "`test`"),
        **dict.fromkeys(["miss", "false_alarm"], "`costs`"),
        **dict.fromkeys(["for", "raise_after", "clear_after", "clear_margin"], "`alarm`"),
        **dict.fromkeys(["is", "settle", "at_most", "during", "outside"], "`pause`"),
    }

    inputs: Annotated[list[InputSettings], Field(min_length=1, max_length=128)] | None = None
    """In place of `topic` and its keys: one source for each component of a vector."""
    model: Annotated[AnyModel, Field(discriminator="kind"), of_kind("normal")] = Field(default_factory=NormalSettings)
    test: AnyKindOfTest = Field(default_factory=AnomalySettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    alarm: AlarmSettings = Field(default_factory=AlarmSettings)
    severity: Severity = "warning"
    silent_after: SilentAfter = AUTO
    """A duration, `false`, or `auto`: learned from the stream's own gaps."""
    expect: Words = []
    """Streams that must report. One that is never heard is reported as silent."""
    publish: Annotated[float, duration_or({"every": 0.0, "changes": NEVER})] = 0.0
    """Publish `every` reading, or only `changes` of decision. With 10s, publish changes and one reading in 10 s."""
    max_streams: Annotated[int, Field(ge=1)] = 100_000
    forget_after: Annotated[float, duration_or({"auto": AUTO, "never": NEVER})] = AUTO
    """A stream that is silent this long is forgotten. `auto` forgets only streams seldom heard, after 7 days."""
    pause: PauseList = []
    """A signal or hours that suspend the judging, or a list of them: it is paused while any is."""
    given: GivenList = []
    """Signals by which the value is judged, such as the load: paths in the same record, or sources with a `topic`."""
    peers: GroupLevels = None
    """Judge each stream beside the median of the others: `true`, or how many levels of their names a group shares."""
    wrap: Positive | None = None
    """The value is an angle with this period, as in 360."""
    streams: Annotated[dict[str, Overrides], Field(max_length=10_000)] = {}
    """Names or globs, and what differs for those streams. The first match wins."""

    @model_validator(mode="before")
    @classmethod
    def _default_kinds(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        model, test = data.get("model") or {}, data.get("test")
        if isinstance(test, dict):
            test = {"kind": next((_KIND_BY_KEY[key] for key in test if key in _KIND_BY_KEY), "anomaly")} | test
            data = data | {"test": test}
        if isinstance(test, dict) and test["kind"] == "equals" and isinstance(model, dict):
            data = data | {"model": {"kind": "share"} | model}
        elif isinstance(data.get("inputs") or data.get("value"), list) and isinstance(model, dict):
            data = data | {"model": {"kind": "multivariate"} | model}
        if isinstance(streams := data.get("streams"), dict):
            data = data | {"streams": {name: _laid_over(data, name, own) for name, own in streams.items()}}
        return data

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if self.inputs is None and self.topic is None:
            raise Invalid("topic", text="is required, unless the monitor has `inputs`")
        if self.inputs and (misplaced := self.model_fields_set & SourceSettings.model_fields.keys()):
            raise Invalid(min(misplaced), text="belongs in each of the `inputs`, not beside them")
        names = self.channel_names()
        if len(names) not in self.model.channels:
            wanted = "two numbers" if self.model.channels[0] == 2 else "one number"
            raise Invalid("model", "kind", text=f"{self.model.kind} reads {wanted}, but the monitor gives {len(names)}")
        with _blaming("model", self.model):
            self.model.build(len(names), False)
        self._check_circumstances()
        self._check_judging()
        levels = [source.source().name_levels() for source in self.sources()]
        if len({one == (0, 0) for one in levels}) > 1:
            raise Invalid(
                "inputs", text="could never be joined in one stream: give all of them a wildcard or an `id`, or none"
            )
        self._check_expect(*levels[0])
        for index, pause in enumerate(self.pause):
            try:
                self._check_pause(pause, levels[0][1])
            except Invalid as error:
                raise Invalid("pause", index, *error.key, text=str(error)) from None
        self._check_streams(lone=levels[0] == (0, 0))
        return self

    def _check_judging(self) -> None:
        with _blaming("test", self.test):
            test = self._new_test()
        if self.model.reads_states != bool(self.test.states()):
            raise Invalid(
                "model", "kind", text="the `share` model and the `equals` test go only together: leave it out"
            )
        self.test.check_hold(self.alarm.hold)
        self.alarm.check(test)
        if self.test.states() and any(source.rate for source in self.sources()):
            raise Invalid("rate", text="is for counters, but `equals` reads states: use a `limit` test")
        if self.wrap and (self.model.reads_vector or self.rate):
            raise Invalid("wrap", text="is for a single angle, not a vector or a rate: give the angle its own monitor")
        if self.wrap and not test.can_accept() and test.subject() != "sd":
            limits = test.limits()
            if len(limits) < 2 or limits[1] - limits[0] >= self.wrap or test.looks_ahead():
                remedy = "give the arc that is fine, as in {below: -20, above: 20}, or use the anomaly test"
                raise Invalid("wrap", text=f"needs two limits less than a turn apart, and no `within`: {remedy}")

    def _check_circumstances(self) -> None:
        if not self.given and self.peers is None:
            return
        key = "given" if self.given else "peers"
        if self.test.kind != "anomaly":
            raise Invalid(key, text=f"is for the anomaly test, not `{self.test.kind}`: add a second monitor for it")
        if self.model.reads_vector or self.inputs:
            raise Invalid(key, text="is for a single `value`, not a vector or `inputs`: give it a monitor of its own")
        check_given(self.given, self)
        if self.peers is not None and self.wrap:
            raise Invalid("peers", text="cannot be used with `wrap`, as angles have no median")
        if self.peers is not None:
            check_peers(self.peers, self)

    def _check_expect(self, fewest: int, most: int) -> None:
        for i, name in enumerate(self.expect):
            if name and not most:
                raise Invalid("expect", text="needs a wildcard or an `id`; a plain topic's stream is expected anyway")
            if not is_name(name) or (name and not fewest <= name.count("/") + 1 <= most):
                raise Invalid("expect", i, text="cannot be a stream: give only what the wildcards match, then the id")

    def _check_pause(self, pause: PauseSettings, most_levels: int) -> None:
        if pause.is_in_record() and self.inputs:
            raise Invalid(text="needs a `topic`, since `inputs` arrive in separate messages")
        pause.build(self.sources()[0], PLAIN_CALENDAR)
        levels = (pause.topic or "").split("/")
        if levels.count("+") + levels.count("#") > most_levels:
            remedy = "use as many as the monitor's topic has, or none to pause every stream"
            raise Invalid("topic", text=f"has too many wildcards to name a stream: {remedy}")

    def _check_streams(self, lone: bool) -> None:
        if self.streams and lone:
            raise Invalid("streams", text="needs a wildcard or an `id`; for a single stream, set these on the monitor")
        for name, variant in self.variants().items():
            try:
                variant._check_judging()
            except Invalid as error:
                raise Invalid("streams", name, *error.key, text=str(error)) from None

    def sources(self) -> list[SourceSettings]:
        return list(self.inputs) if self.inputs else [self]

    def variants(self) -> dict[str, Self]:
        """For each entry of `streams`, the monitor's settings with that entry applied."""
        return {
            name: self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set} | {"streams": {}})
            for name, own in self.streams.items()
        }

    def channel_names(self) -> list[str]:
        if not self.inputs:
            return self.value
        paths = [source.value[0] for source in self.inputs]
        if len(set(paths)) < len(paths) or "." in paths:
            paths = [f"{source.topic} {source.value[0]}".removesuffix(" .") for source in self.inputs]
        return [source.name or path for source, path in zip(self.inputs, paths, strict=True)]

    def basis(self) -> LearningBasis:
        return LearningBasis(self.sources(), self.wrap, self.model, self.test.kind)

    def identity(self) -> str:
        return self.basis().identity()

    def _fingerprints(self, name: str, variant: "MonitorSettings") -> Fingerprints:
        """`variant` is the monitor itself, or the monitor as one entry of its `streams` changes it."""
        basis, pauses = self.basis(), [pause.identity() for pause in self.pause]
        judgement = [variant.test, variant.costs, variant.alarm, variant.severity, variant.silent_after]
        return Fingerprints(
            basis.identity(), basis.meaning(), basis.model_digest(), repr(judgement), repr([name, pauses])
        )

    def _new_test(self, **compared: Any) -> HypothesisTest[Any]:
        held = [source.reports == "on_change" for source in self.sources() for _ in source.value]
        if compared and isinstance(self.test, AnomalySettings):
            return self.test.build(self.model, self.channel_names(), held, **compared)
        return self.test.build(self.model, self.channel_names(), held)

    def rule(self, name: str, calendar: Calendar = PLAIN_CALENDAR) -> Rule:
        variants = self.variants()
        states = [state for one in (self, *variants.values()) for state in one.test.states()]
        sources = [source.source(self.test.reader(states)) for source in self.sources()]
        pauses = [pause.build(self.sources()[0], calendar) for pause in self.pause]

        given = [signal.build(self) for signal in self.given]

        def group_rule_of(own: MonitorSettings) -> Rule:
            """A group's stream is judged as a member would be alone. It needs no decoding, and is never silent."""
            source = Source(str(self.topic), JSON, id=self.id, unit=sources[0].shown_unit())
            new_stream = own.model_copy(update={"given": [], "peers": None, "reports": "auto"})._stream_maker()
            return Rule(
                name,
                [source],
                new_stream,
                self._fingerprints(name, own),
                silent_after=NEVER,
                publish_every=self.publish,
                severity=own.severity,
                channel_names=self.channel_names(),
            )

        def rule_of(own: MonitorSettings, variants: dict[str, Rule]) -> Rule:
            return Rule(
                name,
                sources,
                own._stream_maker(),
                self._fingerprints(name, own),
                vector=self.model.reads_vector,
                silent_after=own.silent_after,
                expect=self.expect,
                publish_every=self.publish,
                max_streams=self.max_streams,
                forget_after=self.forget_after,
                severity=own.severity,
                wrap=self.wrap or 0.0,
                pauses=pauses,
                variants=variants,
                given=given,
                peers=self.peers,
                group=None if self.peers is None else group_rule_of(own),
                component_names=self.channel_names() if self.model.kind == "multivariate" else (),
                channel_names=self.channel_names(),
            )

        return rule_of(self, {pattern: rule_of(own, {}) for pattern, own in variants.items()})

    def _stream_maker(self) -> Callable[[], Stream]:
        channels, costs = len(self.channel_names()), self.costs.build()
        on_change = all(source.reports == "on_change" for source in self.sources())

        compared = signals_for_test(self.given, self.peers, self)

        def new_stream() -> Stream:
            test = self._new_test(**compared)
            return Stream(
                self.model.build(channels, test.subject() == "sd"), test, costs, self.alarm.build(test), on_change
            )

        return new_stream


def _laid_over(monitor: dict[str, Any], name: str, own: Any) -> Any:
    """One entry of `streams`, with each of its sections completed from the monitor's."""
    if not isinstance(own, dict):
        return own
    whole = dict(own)
    for key in _SECTIONS:
        general, special = monitor.get(key) or {}, own.get(key)
        if key == "test":
            general = {"kind": general or "anomaly"} if not isinstance(general, dict) or not general else general
            special = {"kind": special} if isinstance(special, str) else special
        if not isinstance(general, dict) or not isinstance(special, dict):
            continue
        for fixed in ("kind", "of"):
            if fixed in special and special[fixed] != general.get(fixed):
                raise Invalid("streams", name, key, fixed, text="cannot change: give this stream a monitor of its own")
        whole[key] = special if "matrix" in general or "matrix" in special else general | special
    return whole


@contextmanager
def _blaming(key: str, section: Section) -> Iterator[None]:
    """Point to the key in the config that gave the maths a bad parameter."""
    try:
        yield
    except BadParameter as error:
        inner = [error.name] if error.name.split(".")[0] in type(section).model_fields else ["prior", error.name]
        raise Invalid(key, *inner, text=error.problem) from None
