"""The `notify` section: who is told of trouble, and when."""

import difflib
import logging
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, SecretStr, model_validator

from priorwatch.config.fields import NEVER, Duration, Section, duration_or, one_or_more
from priorwatch.config.monitor import Severity
from priorwatch.engine.decode.times import show_duration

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
    apprise_service(url)
    return url


class DestinationSettings(Section):
    """One place that notifications go to."""

    url: Annotated[SecretStr, AfterValidator(_usable)]
    """Any Apprise URL. It is kept secret, like a password."""
    monitors: Annotated[list[str], one_or_more(str)] = []
    """Left out, all."""
    severity: Severity = "warning"
    """The least severity that is sent."""
    repeat: Annotated[float, duration_or({"never": NEVER, "false": NEVER}, zero=False)] = NEVER
    """Remind so often, until the trouble is acknowledged or over."""
    after: Duration = 0.0
    """Send only what has lasted this long and is still not acknowledged."""
    group_wait: Duration = 10.0
    """Wait so long for whatever else happens, to send it as one notification."""

    @model_validator(mode="before")
    @classmethod
    def _hide_stray_keys(cls, data: Any) -> Any:
        """A comma or a colon can turn a piece of a URL into a key, which an error must not show."""
        keys = list(cls.model_fields)
        if isinstance(data, dict) and not all(difflib.get_close_matches(key, keys, cutoff=0.7) for key in data):
            raise ValueError(f"has an unknown key; the keys here are {', '.join(keys)}. A URL may need quotes")
        return data

    def describe(self) -> str:
        """In words, with nothing of the URL but its service."""
        parts = {
            f"by {apprise_service(self.url).service_name}": True,
            f"of {' and '.join(self.monitors) or 'every monitor'} from severity {self.severity} up": True,
            f"what is not acknowledged after {show_duration(self.after)}": self.after,
            f"together with what happens within {show_duration(self.group_wait)}": self.group_wait,
            f"again every {show_duration(self.repeat)}": self.repeat != NEVER,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


Destination = Annotated[
    DestinationSettings,
    BeforeValidator(
        lambda value: {"url": value} if isinstance(value, str) else value,
        json_schema_input_type=str | DestinationSettings,
    ),
]
Destinations = Annotated[list[Destination], one_or_more(str | DestinationSettings)]
