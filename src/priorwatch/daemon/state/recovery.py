"""Bringing an engine back from the state file."""

import math
from collections import defaultdict, deque

from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.receipts import KEPT
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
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
    """Restore the streams saved by this step, and start. Return the others, by the step at which they were saved."""
    later = defaultdict(list)
    for monitor in engine.monitors.values():
        for saved in store.streams(monitor.rule):
            if saved.step > step:
                monitor.awaited.add(saved.name)
                later[saved.step].append((monitor, saved.name))
            else:
                paused = 0.0 if saved.removed is None else engine.clock.now - saved.removed
                monitor.restore(saved.name, saved.state, paused)
    engine.start()
    return later


def recover(engine: Engine, store: Store, now: float) -> deque[int]:
    """Play the journal, taking each saved stream in at its own step, and go on from now. Return the receipts."""
    clock, outputs = engine.clock, engine.outputs
    receipts: deque[int] = deque(maxlen=KEPT)
    later = None
    outputs.posteriors = outputs.decisions = False  # What was to be sent is in the outbox.
    for number, step in store.journal():
        clock.away = step.away
        if later is None:
            clock.now = step.now
            later = load_streams(engine, store, number)
        for message in step.messages:
            receive(engine, message)
        advance(engine, step.now + step.away)
        for monitor, name in later.pop(number, ()):
            [saved] = store.streams(monitor.rule, name)
            monitor.restore(name, saved.state)
        receipts.extend(step.receipts)
        outputs.take()
    outputs.posteriors = outputs.decisions = True
    clock.resume(now)
    clock.advance(now)
    engine.start()
    return receipts
