"""Where the signal of a pause is, and in which format."""

from priorwatch.config.fields import Invalid
from priorwatch.config.formats import Format, check_topic, decoder_for
from priorwatch.config.sources import SourceSettings
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.signals import InfluxSignal, SenmlSignal, Signal, SparkplugSignal
from priorwatch.engine.decode.source import Source
from priorwatch.engine.decode.sparkplug_topics import carries_sparkplug

_SIGNALS = {"json": Signal, "senml": SenmlSignal, "influx": InfluxSignal, "sparkplug": SparkplugSignal}
_SENML_FIELDS = ("v", "vb", "vs", "s", "u", "n")
_INFLUX_PARTS = ("fields", "tags", "measurement")


def signal_of(topic: str | None, value: str, named: Format | None, readings: SourceSettings) -> Signal | None:
    """None if it is a field of each reading's own record. Raise Invalid if it could never be read."""
    if named and topic is None:
        raise Invalid("format", text="is for a signal with a `topic` of its own")
    name = named or _format(topic, value, readings.format)
    if name == "influx" and not _is_influx_path(value):
        raise Invalid("value", text="should be a path into an Influx line, such as fields.defrost")
    if name == "sparkplug" and value == ".":
        raise Invalid("value", text="is required: give the name of the Sparkplug metric")
    is_a_record = name == "sparkplug" or (name == "senml" and value not in _SENML_FIELDS)
    if topic is None and (not is_a_record or (name == "sparkplug" and value == "value")):
        return None
    check_topic(name, topic)
    ids = readings.id if name == readings.format and (name == "influx" or topic in (None, readings.topic)) else []
    source = Source(
        topic or str(readings.topic),
        decoder_for(name),
        [value],
        id=ids,
        exclude=[] if topic else readings.exclude,
        rebirth=readings.rebirth,
    )
    return _SIGNALS[name](source)


def _format(topic: str | None, value: str, own: Format) -> Format:
    """The monitor's own, unless the topic or the path rules that out. Then it is JSON, which includes bare values."""
    if topic is None:
        return own
    if carries_sparkplug(topic):
        return "sparkplug"
    return "json" if own == "sparkplug" or (own == "influx" and not _is_influx_path(value)) else own


def _is_influx_path(value: str) -> bool:
    return any(Path(value).steps[:1] == [part] for part in _INFLUX_PARTS)
