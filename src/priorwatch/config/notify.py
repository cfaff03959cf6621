"""The `notify` section: who is told of trouble, and when."""

import logging
import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BeforeValidator, SecretStr

from priorwatch.config.fields import NEVER, Duration, as_list, checked_by, duration_or, is_off, one_or_more
from priorwatch.config.hours import HoursText, in_words
from priorwatch.config.monitor import Severity
from priorwatch.config.secret import SecretSection
from priorwatch.engine.durations import show_duration
from priorwatch.engine.output.listing import SEVERITIES

if TYPE_CHECKING:
    from apprise import NotifyBase


def apprise_service(url: SecretStr) -> "NotifyBase":
    """Raise ValueError unless Apprise can send to this URL. This is the first place that imports Apprise."""
    from apprise import Apprise, AppriseAsset

    for name in ("apprise", "urllib3"):  # What they log may quote the URL.
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, logger.handlers or [logging.NullHandler()]
    # With a timeout of its own, Apprise would send from threads that hold up the daemon's exit.
    asset = AppriseAsset(app_id="priorwatch", app_desc="priorwatch", image_url_mask="", service_timeout=0)
    service = Apprise.instantiate(url.get_secret_value().strip(), asset=asset)
    if service is None:
        raise ValueError(
            "should be one Apprise URL with all that its service needs, such as ntfys://ntfy.example/topic; "
            "a plain webhook starts with json:// or jsons://"
        )
    return service


def _usable(url: SecretStr) -> SecretStr:
    if re.search(r"[,\s]\w+://", url.get_secret_value()):  # Apprise would send to the first alone.
        raise ValueError("holds several URLs: give them as a list, as in [first, second]")
    apprise_service(url)
    return url


def _check_glob(glob: str) -> None:
    if "://" in glob:  # It would be printed as a stream's name, and be sent nothing.
        raise ValueError("is a URL: give it an entry of its own in `notify`, indented like the others")
    if not glob or {"+", "#"} & set(glob.split("/")):
        raise ValueError("should be a stream's name or a glob, as in north/*; its wildcard is *, not + or #")


class DestinationSettings(SecretSection):
    """One place that notifications go to."""

    url: Annotated[SecretStr, AfterValidator(_usable)]
    """Any Apprise URL. It is kept secret, like a password."""
    monitors: Annotated[list[str], one_or_more(str)] = []
    """The monitors whose trouble is sent here. Left out, every monitor's is."""
    streams: Annotated[list[Annotated[str, checked_by(_check_glob)]], one_or_more(str)] = []
    """Names or globs, as in north/*: the streams whose trouble is sent here. Left out, every stream's is."""
    during: HoursText | None = None
    """The hours in which it is sent anything, as in Mo-Fr 08:00-18:00. Left out, it always is."""
    severity: Severity = "warning"
    """The least severity that is sent."""
    repeat: Annotated[float, duration_or({"never": NEVER, "false": NEVER}, zero=False)] = NEVER
    """Send a reminder this often, until the trouble is acknowledged or over."""
    after: Duration = 0.0
    """Send only what has lasted this long and is still not acknowledged."""
    group_wait: Duration = 10.0
    """Wait this long before sending, so that whatever else happens meanwhile goes into the same notification."""

    def hears(self, monitor: str, stream: str, severity: str) -> bool:
        """Whether this stream's trouble is for it, hours aside. `north/*` also stands for `north` itself."""
        if (self.monitors and monitor not in self.monitors) or SEVERITIES.index(severity) < SEVERITIES.index(
            self.severity
        ):
            return False
        globs = self.globs(monitor)
        return not globs or any(fnmatchcase(stream, glob) or fnmatchcase(f"{stream}/", glob) for glob in globs)

    def globs(self, monitor: str) -> list[str]:
        """Its `streams`, for one monitor. Notifications put the monitor's name first, so a glob may do so too."""
        labels = [glob for glob in self.streams if glob.partition("/")[0] == monitor]
        return self.streams + [glob.partition("/")[2] for glob in labels]

    def describe(self) -> str:
        """The URL is secret, so only the name of its service is shown."""
        parts = {
            f"by {apprise_service(self.url).service_name}": True,
            f"about {' and '.join(self.monitors) or 'every monitor'}": True,
            f"for the streams {' and '.join(self.streams)}": self.streams,
            f"at severity {self.severity} or higher": True,
            f"if nobody has acknowledged it after {show_duration(self.after)}": self.after,
            f"waiting {show_duration(self.group_wait)} so that alarms can share a message": self.group_wait,
            f"again every {show_duration(self.repeat)}": self.repeat != NEVER,
            f"only in these hours: {self.during and in_words(self.during)}": self.during,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


Destination = Annotated[
    DestinationSettings,
    BeforeValidator(
        lambda value: {"url": value} if isinstance(value, str) else value,
        json_schema_input_type=str | DestinationSettings,
    ),
]
Destinations = Annotated[
    list[Destination],
    BeforeValidator(
        lambda value: [] if is_off(value) else as_list(value),
        json_schema_input_type=bool | str | DestinationSettings | list[str | DestinationSettings],
    ),
]
