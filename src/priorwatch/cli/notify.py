"""`priorwatch notify`"""

import asyncio
import secrets
from typing import Annotated

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.config.monitor import Severity
from priorwatch.config.notify import DestinationSettings

TITLE = "A test from priorwatch"
BODY = "Nothing is wrong. Someone ran `priorwatch notify`, to see that notifications reach you."


def notify(
    config: ConfigArgument,
    severity: Annotated[Severity, typer.Option(help="Send it as loudly as trouble of this severity.")] = "warning",
) -> None:
    """Send a test notification to every destination in a config."""
    destinations = load_or_fail(config, connects=False).settings.notify
    if not destinations:
        fail(f"{config} has no `notify`: add one, as in `notify: ntfys://ntfy.example/topic`")
    if not asyncio.run(_test_all(destinations, severity)):
        raise typer.Exit(FAILED)


async def _test_all(destinations: list[DestinationSettings], severity: str) -> bool:
    return all(await asyncio.gather(*[_test(index, one, severity) for index, one in enumerate(destinations)]))


async def _test(index: int, settings: DestinationSettings, severity: str) -> bool:
    from priorwatch.daemon.notify.endpoint import Endpoint
    from priorwatch.daemon.notify.notification import Incident, Notification, Undelivered

    endpoint = Endpoint(settings.url, index)
    incident = Incident(f"priorwatch-test-{secrets.token_hex(8)}", opens=True, closes=True, is_last=False)
    notification = Notification(TITLE, BODY, "info", severity, incident if endpoint.medium.keeps_incidents else None)
    try:
        await endpoint.send(notification)
    except Undelivered as cause:
        print(f"{endpoint.name}: failed, as {cause}")
        return False
    print(f"{endpoint.name}: sent")
    return True
