"""Timers expire when they were last set to, and setting them again takes no more memory."""

import random
import tracemalloc
from functools import partial

import pytest

from priorwatch.engine.clock import Clock, Timer


@pytest.mark.parametrize("seed", range(5))
def test_each_timer_expires_once_at_the_time_that_it_was_last_set_to(seed):
    rng, clock, expired, wanted, due = random.Random(seed), Clock(), [], [], {}
    timers = [Timer(partial(lambda k: expired.append((clock.now, k)), k)) for k in range(20)]
    clock.advance(0.0)
    for _ in range(2000):
        k = rng.randrange(20)
        due[k] = clock.now + rng.expovariate(1 / 30)
        clock.set(timers[k], due[k])
        until = clock.now + rng.expovariate(1)
        wanted += sorted((due.pop(k), k) for k in list(due) if due[k] <= until)
        clock.advance(until)
    assert len(wanted) > 500
    assert expired == wanted


def test_a_deadline_that_keeps_coming_nearer_does_not_fill_the_memory():
    """A stream's silence does so with each reading of a backlog."""
    clock, timer = Clock(), Timer(list)
    clock.advance(0.0)
    tracemalloc.start()
    for i in range(20_000):
        clock.set(timer, 3000.0 - i / 10)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 10_000
