"""`priorwatch check`"""

import time
from collections.abc import Iterable

from priorwatch.cli.exits import ConfigArgument, load_or_fail
from priorwatch.config.coverage import warnings
from priorwatch.config.describe import describe_daemon, describe_monitor
from priorwatch.config.hypothesis import Line


def check(config: ConfigArgument) -> None:
    """Validate a config, and say in words what each monitor will do."""
    settings = load_or_fail(config).settings
    _print(f"{config} is valid.", describe_daemon(settings))
    for name, monitor in settings.monitors.items():
        _print(f"\n{name}", describe_monitor(name, monitor, settings.mqtt.prefix if settings.output else None))
    for sentence in warnings(settings, time.time()):
        print(f"\nWarning: {sentence}")


def _print(title: str, lines: Iterable[Line]) -> None:
    print(title)
    for heading, text in lines:
        print(f"  {heading:10} {text}")
