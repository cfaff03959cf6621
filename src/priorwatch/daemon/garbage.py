"""Keeping the cycle collector away from the streams, which are many and make no garbage."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """Messages make no cycles either. What does, a dead connection or an old engine, is collected by hand."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # The search for garbage at exit would take a tenth of a short command's time.


@contextmanager
def loading_streams() -> Iterator[None]:
    """What is made within is set aside. Searching it as it grows would double the time to start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_everything() -> None:
    """Also what was set aside."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
