"""The whole config, and the engine that it makes."""

import os
import re
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator
from tzlocal import get_localzone

from priorwatch.config.fields import Invalid, Section, checked_by, duration_or
from priorwatch.config.hours import Country, needs_country
from priorwatch.config.http import Http
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.mqtt import ConfigPath, MqttSettings, Output
from priorwatch.config.notify import Destinations
from priorwatch.core.times import DAY
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail
from priorwatch.engine.hours import Calendar
from priorwatch.engine.routing.own import OwnTopics
from priorwatch.engine.routing.topics import UNSENDABLE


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
    output: Output = True
    """Where outputs are published: left out, to the broker in `mqtt`; `false`, nowhere; or a second broker."""
    state: ConfigPath = Field(
        default_factory=lambda: Path(os.environ.get("PRIORWATCH_STATE") or "priorwatch.db"),
        validate_default=True,
    )
    """The SQLite file. Relative paths start at the config file's folder."""
    http: Http
    """The address of the status page, metrics and health check; `false`; or `listen` with a password."""
    notify: Destinations = []
    """Who is told of trouble: an Apprise URL, or a list of destinations."""
    history: Annotated[float, duration_or({"false": 0.0}, zero=False)] = 400 * DAY
    """How long episodes and readings are kept, or `false`."""
    timezone: Annotated[str | None, checked_by(_zone)] = Field(None, validate_default=True)
    """The zone of hours, of the daily cycle and of timestamps that name none. Left out, the machine's zone is used."""
    country: Country | None = None
    """Whose public holidays `PH` means in hours, as in CH."""
    homeassistant: bool = False
    """Announce each stream to Home Assistant."""
    monitors: Annotated[dict[Annotated[str, checked_by(_check_name)], MonitorSettings], Field(min_length=1)]

    @model_validator(mode="after")
    def _reads_others(self) -> Self:
        topics = self.topics()
        for name, monitor in self.monitors.items():
            if any(topics.include(source.topic or "") for source in monitor.sources()):
                raise Invalid("monitors", name, "topic", text="is the daemon's own output, which it never reads")
            for index, signal in enumerate(monitor.given):
                if topics.include(signal.topic or ""):
                    raise Invalid("monitors", name, "given", index, "topic", text="is the daemon's own output")
        return self

    @model_validator(mode="after")
    def _notifies_of_known_monitors(self) -> Self:
        for index, destination in enumerate(self.notify):
            for name in destination.monitors:
                if name not in self.monitors:
                    raise Invalid("notify", index, "monitors", text=f"there is no monitor named {name!r}")
        return self

    @model_validator(mode="after")
    def _knows_its_holidays(self) -> Self:
        for key, hours in self._hours():
            if self.country is None and needs_country(hours):
                raise Invalid(*key, text="`PH` needs the top-level key `country`, as in `country: CH`")
        return self

    def _hours(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """All the hours in the config, each with its key."""
        for index, destination in enumerate(self.notify):
            if destination.during:
                yield ("notify", index, "during"), destination.during
        for name, monitor in self.monitors.items():
            for index, pause in enumerate(monitor.pause):
                if hours := pause.hours_text():
                    yield ("monitors", name, "pause", index, "during" if pause.during else "outside"), hours

    def doubts(self) -> Iterator[str]:
        """A sentence for each setting that is valid, but is probably not what was meant."""
        for name, monitor in self.monitors.items():
            if any(source.looks_like_senml() for source in monitor.sources()):
                yield (
                    f"The monitor {name} has the keys of SenML but reads plain JSON, so it ignores base names, times "
                    "and values. Give it `format: senml`, or `format: json` if that is meant."
                )

    def zone(self) -> tzinfo:
        return _zone(self.timezone)

    def calendar(self) -> Calendar:
        return Calendar(self.zone(), self.country)

    def topics(self) -> OwnTopics:
        return OwnTopics(self.mqtt.prefix, self.mqtt.status(), self.homeassistant)

    def engine(self, detail: Detail | None = None) -> Engine:
        """Make an engine that has learned nothing. With no `detail`, it computes all that the daemon publishes."""
        rules = [monitor.rule(name, self.calendar()) for name, monitor in self.monitors.items()]
        return Engine(rules, Zone(self.zone()), self.topics(), detail or Detail(posteriors=True))
