"""Where readings come from."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from priorwatch.config.fields import Duration, FieldPath, Invalid, Section, TopicFilter, duration_or, one_or_more
from priorwatch.config.formats import Format, check_topic, decoder_for, with_format_defaults
from priorwatch.engine.decode.source import Source
from priorwatch.engine.decode.words import StateReader


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


Scalar = str | float | bool | None
Words = Annotated[list[str], one_or_more(Scalar)]


class SourceSettings(Section):
    topic: TopicFilter | None = None
    """One MQTT filter. Each topic that its wildcards match is a stream."""
    format: Format = "json"
    """How payloads are written."""
    value: Annotated[list[FieldPath], one_or_more(str), Field(min_length=1, max_length=128)] = ["."]
    """The path to the number, or a list of paths for a vector. Left out, the payload is the number."""
    time: FieldPath | None = None
    """The path to the timestamp. Left out, readings are timed on arrival."""
    id: Annotated[list[FieldPath], one_or_more(str)] = []
    """Paths that tell sensors on one topic apart."""
    each: FieldPath | None = None
    """The path to an array of records; `.` is the payload itself."""
    where: Annotated[
        dict[FieldPath, str | None], BeforeValidator(lambda v: v, json_schema_input_type=dict[str, Scalar])
    ] = {}
    """Paths and the values they must have; other records are skipped."""
    exclude: Annotated[list[TopicFilter], one_or_more(str)] = []
    """Topic filters to ignore."""
    invalid: Words = []
    """Values that mean "no reading"."""
    unit: Annotated[str, Field(max_length=32, pattern=r"^[^\x00-\x1f]*$")] = ""
    """Shown with values, and allowed after the number in a payload."""
    repeat_window: Duration = 0.0
    """The same value again within this time is one reading."""
    rate: Annotated[float, duration_or({}, zero=False)] = 0.0
    """For counters: use the increase per this duration."""
    reports: Literal["auto", "regular", "on_change"] = "auto"
    """With `on_change`, a value counts as current until the next one arrives, even if it was a retained message."""
    rebirth: bool = True
    """For Sparkplug: ask a node for its births when one may have been missed, at most once a minute."""

    @model_validator(mode="before")
    @classmethod
    def _format_defaults(cls, data: Any) -> Any:
        return with_format_defaults(data)

    @model_validator(mode="after")
    def _topic_fits_format(self) -> Self:
        check_topic(self.format, self.topic)
        if "rebirth" in self.model_fields_set and self.format != "sparkplug":
            raise Invalid("rebirth", text="is only for `format: sparkplug`")
        return self

    def source(self, words: StateReader | None = None) -> Source:
        assert self.topic is not None
        settings: dict[str, Any] = {name: getattr(self, name) for name in SourceSettings.model_fields}
        settings["invalid"] = [_number_or_word(text) for text in self.invalid]
        del settings["format"]
        decoder = decoder_for(self.format if "format" in self.model_fields_set else None, self.each, self.value)
        return Source(decoder=decoder, words=words, **settings)


class InputSettings(SourceSettings):
    """One component of a vector."""

    name: Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$")] | None = None
    """What messages and charts call this channel."""

    @model_validator(mode="after")
    def _one_component(self) -> Self:
        if self.topic is None:
            raise Invalid("topic", text="is required")
        if len(self.value) > 1:
            raise Invalid("value", text="each input is one component: give one path, and add inputs for the rest")
        return self
