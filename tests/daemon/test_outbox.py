"""The outbox, filled by the reader while a publisher empties it, beside a plain list of all that was added."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from priorwatch.daemon.health import Health
from priorwatch.daemon.mqtt import outbox as outbox_module
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.engine.messages import Message
from tests.rig.memory_broker import TAKE, Answer


def connection(heard):
    async def publish(parcel, most):
        """As the real one does, it waits for room between looking at a message and taking it."""
        for _ in range(most):
            message = parcel.unsent[0]
            await asyncio.sleep(0)
            heard.append(message)
            parcel.unanswered.append((message, Answer(TAKE)))
            parcel.unsent.popleft()

    return SimpleNamespace(publish=publish)


def any_message(rng, number):
    qos, retain = rng.choices([(0, False), (1, False), (1, True)], [5, 5, rng.choice([1, 30])])[0]
    return Message(f"{retain}/{rng.randrange(4)}", b"%d" % number, qos, retain)


@pytest.mark.parametrize("seed", range(20))
async def test_whatever_is_given_up_the_rest_goes_out_in_order_and_the_disk_holds_it(monkeypatch, seed):
    monkeypatch.setattr(outbox_module, "MOST_BYTES", 8000)
    monkeypatch.setattr(outbox_module, "FULL_PARCEL", 6)
    rng, health, added, heard, disk = random.Random(seed), Health(), [], [], {}
    outbox, sending = Outbox(health), None
    for row in range(1, 200):
        messages = [any_message(rng, len(added) + i) for i in range(rng.randint(1, 5))]
        added += messages
        disk[row] = [message for message in messages if message.qos]
        outbox.add(messages, row if disk[row] else 0)
        await outbox.keep_within_bounds(can_wait=0)
        while outbox.rewrites:
            first, last, left = outbox.rewrites.pop(0)
            disk = {key: held for key, held in disk.items() if not first <= key <= last} | {last: left}
        if rng.random() < 0.1:
            outbox.restore([Message("restored", b"-1", 1, True)] * 3)
        if row > 100 and (sending is None or sending.done()):
            assert sending is None or sending.exception() is None
            sending = asyncio.create_task(outbox.send(connection(heard)))
        await asyncio.sleep(0)
    await sending
    await outbox.send(connection(heard))

    heard = [message for message in heard if message.topic != "restored"]
    assert heard == [message for message in added if message in heard]
    assert {one.topic: one for one in heard if one.retain} == {one.topic: one for one in added if one.retain}
    assert sum(one.qos for one in added) - sum(one.qos for one in heard) == health.given_up > 0
    on_disk = [one for key in sorted(disk) for one in disk[key] if one.topic != "restored"]
    assert on_disk == [message for message in heard if message.qos]
    assert outbox.delivered() >= max(key for key in disk if disk[key])
