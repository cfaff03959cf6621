"""Bringing an engine back from the state file."""

import math
from collections import defaultdict
from collections.abc import Callable

from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail, Event
from priorwatch.engine.messages import Message
from priorwatch.engine.monitor import Monitor

_faults = Seldom()


def receive(engine: Engine, message: Message) -> bool:
    """`Engine.receive`, where a fault costs only the message: else it would come back at each start, for ever."""
    try:
        return engine.receive(message)
    except Exception:
        _faults.warn("a fault in priorwatch lost a message on %s", message.topic, exc_info=True)
        return True


def advance(engine: Engine, time: float) -> None:
    """`Engine.advance`, where a fault costs only the timer."""
    try:
        engine.advance(time)
    except Exception:
        _faults.warn("a fault in priorwatch lost a timer", exc_info=True)


def load_streams(engine: Engine, store: Store, step: float = math.inf) -> dict[int, list[tuple[Monitor, str]]]:
    """Restore the streams saved by this step, and start. Name the others, by the step at which they were saved."""
    if shared := store.fact("engine"):
        engine.restore(shared)
    later = defaultdict(list)
    for monitor in engine.monitors.values():
        for saved in store.streams(monitor.rule):
            if saved.step > step:
                monitor.reserve(saved.name)
                later[saved.step].append((monitor, saved.name))
            else:
                unwatched = 0.0 if saved.removed is None else engine.clock.now - saved.removed
                monitor.restore(saved.name, saved.state(), unwatched)
    engine.start()
    return later


def recover(engine: Engine, store: Store, now: float, replayed: Callable[[int, list[Event]], None]) -> None:
    """Play the journal, taking each saved stream in at its own step, and go on from now.

    `replayed` is given each step's events. They were released before, and what was to be sent is in the outbox.
    """
    clock = engine.clock
    later = None
    engine.want(Detail())
    for number, step in store.journal():
        clock.restore(step.now if later is None else clock.now, step.away)
        if later is None:
            later = load_streams(engine, store, number)
        for message in step.messages:
            receive(engine, message)
        advance(engine, step.now + step.away)
        for monitor, name in later.pop(number, ()):  # They are read again, as holding them all would take much memory.
            [saved] = store.streams(monitor.rule, name)
            monitor.restore(name, saved.state())
        replayed(number, engine.take_events())
    clock.resume(now)
    clock.advance(now)
    engine.start()
