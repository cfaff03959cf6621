"""`priorwatch notify`"""

import asyncio

import typer

from priorwatch.cli.exits import FAILED, ConfigArgument, fail, load_or_fail
from priorwatch.config.notify import DestinationSettings

TITLE = "A test from priorwatch"
BODY = "Nothing is wrong. Someone ran `priorwatch notify`, to see that notifications reach you."


def notify(config: ConfigArgument) -> None:
    """Send a test notification to every destination in a config."""
    destinations = load_or_fail(config, connects=False).settings.notify
    if not destinations:
        fail(f"{config} has no `notify`: add one, as in `notify: ntfys://ntfy.example/topic`")
    if not asyncio.run(_test_all(destinations)):
        raise typer.Exit(FAILED)


async def _test_all(destinations: list[DestinationSettings]) -> bool:
    return all(await asyncio.gather(*[_test(index, settings) for index, settings in enumerate(destinations)]))


async def _test(index: int, settings: DestinationSettings) -> bool:
    from priorwatch.daemon.notify.endpoint import Endpoint
    from priorwatch.daemon.notify.wording import Notification, Undelivered

    endpoint = Endpoint(settings.url, index)
    try:
        await endpoint.send(Notification(TITLE, BODY, "info"))
    except Undelivered as cause:
        print(f"{endpoint.name}: failed, as {cause}")
        return False
    print(f"{endpoint.name}: sent")
    return True
