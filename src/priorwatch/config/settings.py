"""The whole config, and the engine that it makes."""

import os
import re
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator
from tzlocal import get_localzone

from priorwatch.config.fields import Invalid, Section, checked_by, is_off
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.mqtt import ConfigPath, MqttSettings
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail
from priorwatch.engine.routing.own import OwnTopics
from priorwatch.engine.routing.topics import UNSENDABLE


def _host_and_port(value: Any) -> tuple[str, int] | None:
    if is_off(value):
        return None
    match = re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(value))
    if not match or int(match[3]) > 65535:
        raise ValueError("should be an address such as 127.0.0.1:8686, or false")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else get_localzone()
    except (LookupError, ValueError, OSError):
        problem = "is not a time zone" if name else "the machine's time zone is not known"
        raise ValueError(f"{problem}: give one such as Europe/Zurich or UTC") from None


def _check_name(name: str) -> None:
    if not 0 < len(name.encode(errors="replace")) <= 128 or re.search("[/+#]", name) or UNSENDABLE.search(name):
        raise ValueError("a monitor's name is one topic level: up to 128 bytes, with no /, + or #")


class Settings(Section):
    """The config of priorwatch."""

    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    state: ConfigPath = Field(
        default_factory=lambda: Path(os.environ.get("PRIORWATCH_STATE") or "priorwatch.db"),
        validate_default=True,
    )
    """The SQLite file. Relative paths start at the config file's folder."""
    http: Annotated[
        tuple[str, int] | None, BeforeValidator(_host_and_port, json_schema_input_type=str | int | bool)
    ] = Field(default_factory=lambda: os.environ.get("PRIORWATCH_HTTP") or "127.0.0.1:8686", validate_default=True)
    """The address of the status page, metrics and health check, or `false`."""
    timezone: Annotated[str | None, checked_by(_zone)] = Field(None, validate_default=True)
    """For times without a zone, and the daily cycle. Left out, the machine's."""
    homeassistant: bool = False
    """Announce each stream to Home Assistant."""
    monitors: Annotated[dict[Annotated[str, checked_by(_check_name)], MonitorSettings], Field(min_length=1)]

    @model_validator(mode="after")
    def _reads_others(self) -> Self:
        topics = self.topics()
        for name, monitor in self.monitors.items():
            if any(topics.include(source.topic or "") for source in monitor.sources()):
                raise Invalid("monitors", name, "topic", text="is the daemon's own output, which it never reads")
        return self

    def topics(self) -> OwnTopics:
        return OwnTopics(self.mqtt.prefix, self.mqtt.status(), self.homeassistant)

    def engine(self, detail: Detail | None = None) -> Engine:
        """A new engine that has learned nothing. Unless told otherwise, it works out all that is published."""
        rules = [monitor.rule(name) for name, monitor in self.monitors.items()]
        return Engine(rules, Zone(_zone(self.timezone)), self.topics(), detail or Detail(posteriors=True))
