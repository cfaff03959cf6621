"""`priorwatch check`"""

import shutil
import sys
import textwrap
import time
from collections.abc import Iterable
from typing import Annotated

import typer

from priorwatch.cli.exits import ConfigArgument, fail, load_or_fail
from priorwatch.config.coverage import warnings
from priorwatch.config.describe import describe_daemon, describe_monitor
from priorwatch.config.hypothesis import Line
from priorwatch.core.times import DAY
from priorwatch.engine.durations import parse_duration, show_duration

Every = Annotated[str, typer.Option(metavar="DURATION", help="How often a sensor reports. The waits depend on it.")]


def check(config: ConfigArgument, every: Every = "1m") -> None:
    """Validate a config, and say in words what each monitor will do, and how soon."""
    gap = _gap(every)
    settings = load_or_fail(config).settings
    assumed = f"are for sensors that report every {show_duration(gap)}. For another pace, give --every."
    _print(f"{config} is valid.", [*describe_daemon(settings), ("Waits", assumed)])
    for name, monitor in settings.monitors.items():
        _print(f"\n{name}", describe_monitor(name, monitor, settings.mqtt.prefix if settings.output else None, gap))
    for sentence in (*settings.doubts(), *warnings(settings, time.time())):
        print(f"\nWarning: {sentence}")


def _gap(every: str) -> float:
    try:
        gap = parse_duration(every)
    except ValueError as error:
        fail(f"--every {error}")
    if not 1.0 <= gap <= DAY:
        fail("--every should be from 1s to 1d")
    return gap


def _print(title: str, lines: Iterable[Line]) -> None:
    """Only a terminal has its lines wrapped, so that `grep` finds whole ones."""
    print(title)
    width = max(shutil.get_terminal_size().columns, 40) if sys.stdout.isatty() else sys.maxsize
    for heading, text in lines:
        start = f"  {heading:10} "
        print(textwrap.fill(start + text, width, subsequent_indent=" " * len(start), break_on_hyphens=False))
