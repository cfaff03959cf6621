"""Keeping the cycle collector away from the streams, which are many and make no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_streams() -> Iterator[None]:
    """What is made within is never searched. Searching it as it grows would double the time to start."""
    gc.set_threshold(50_000)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def release_old_streams() -> None:
    """After a reload, once nothing refers to the old engine."""
    gc.unfreeze()
    with loading_streams():
        gc.collect()
