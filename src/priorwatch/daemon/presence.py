"""The status topic, kept true: `online` means that readings are judged and alarms get out.

Before MQTT 5 a broker acknowledges even what it throws away. So the status and some of the alarms are read back:
a new subscription brings the message that the broker retains, and no other client sees a thing.
"""

import asyncio
import math
from collections.abc import Callable

from priorwatch.daemon.clock import steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import Connection, Packet
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.mqtt.parcel import Parcel
from priorwatch.engine.messages import Message

ONLINE, OFFLINE = b"online", b"offline"

ELSEWHERE = ". If it may only be read, set `output` to another broker or to false"

TICK = 0.5
PATIENCE = 1.0
"""Seconds that a retained message may come after the answer to its subscription."""

TRIES = 2
RETRY = 5.0

ANSWER_RIVAL = 2.0
REMIND_RIVAL = 60.0
RIVAL_LASTS = 150.0
"""Two daemons on one status topic remind each other of it. One that has not for this long is gone."""


class Presence:
    def __init__(self, connection: Connection, topic: str, outbox: Outbox, health: Health) -> None:
        self.topic = topic
        self._connection = connection
        self._outbox = outbox
        self._health = health
        self._has_left = False
        self._is_subscribed = False
        self._said = b""
        self._saying = Parcel([])
        self._say_again = math.inf
        self._echoes_due = 0
        self._has_come_back = False
        self._is_confirmed = False
        self._failed_tries = 0
        self._status_problem = ""
        self._awaited: set[bytes] = set()
        self._held: bytes | None = None
        self._listens_for_rivals = False  # Until then, the session's queue may hold our own words of long ago.
        self._rival_until = -math.inf

    def hear(self, packet: Packet) -> None:
        """Take a message that is retained, or is on the status topic."""
        if packet.topic != self.topic:
            self._awaited.discard(packet.payload)
            return
        self._has_come_back |= packet.payload == self._said
        if packet.retain:
            self._held = packet.payload
        elif packet.dup:
            return
        elif self._echoes_due and packet.payload == self._said:
            self._echoes_due -= 1
        elif self._listens_for_rivals:
            self._hear_rival(packet.payload)

    async def follow(self, is_covered: bool) -> None:
        """Hear the status topic once, and at QoS 0 so that it takes no room in the session's queue.

        It `is_covered` if another of our subscriptions matches it.
        """
        if is_covered:
            await self._unsubscribe()
        elif not self._is_subscribed:
            self._is_subscribed = True
            await self._connection.subscribe([self.topic], qos=0, echo=True)

    async def leave(self) -> None:
        """Say `offline`, behind all that waits to be sent, and nothing more."""
        self._has_left = True
        await self._unsubscribe()
        self._outbox.add([Message(self.topic, OFFLINE, 1, True)])

    async def _unsubscribe(self) -> None:
        self._is_subscribed = False
        await self._connection.unsubscribe([self.topic])

    async def probe(self) -> None:
        """Have the broker send the status at QoS 1. That comes behind its queue, and its packet id shows any gap."""
        self._held = None
        await self._connection.subscribe([self.topic], qos=1, echo=True)

    def is_probe_back(self) -> bool:
        return self._held is not None

    async def end_probe(self) -> None:
        """Only once it is acknowledged: the embedded broker answers nothing else until then."""
        self._listens_for_rivals |= self.is_probe_back()
        if self._is_subscribed:
            await self._connection.subscribe([self.topic], qos=0, echo=True)
        else:
            await self._unsubscribe()

    async def keep_true(self, is_restored: Callable[[], bool], is_idle: Callable[[], bool]) -> None:
        """Announce each change, and bring the health up to date.

        Nothing is read back before the retained messages are restored. Unless the daemon `is_idle`, a message
        that is not back may just be behind the readings.
        """
        while True:
            await asyncio.sleep(TICK)
            if self._has_left:
                continue
            self._outbox.delivered()
            if self._truth() != self._said or steady() >= self._say_again:
                await self.announce()
            elif is_restored() and not self._is_confirmed:
                await self._confirm_status(is_idle)
            elif is_restored() and self._connection.offer.retains:
                await self._check(self._outbox.deliveries.to_check())
            self._report()

    def _truth(self) -> bytes:
        is_failing = self._health.disk_problem or self._health.is_deaf or self._outbox.deliveries.are_blocked()
        return OFFLINE if is_failing else ONLINE

    async def announce(self) -> None:
        said = self._truth()
        self._echoes_due = self._echoes_due + 1 if said == self._said and self._is_confirmed else 1
        self._said, self._has_come_back, self._is_confirmed, self._held = said, False, False, None
        self._say_again = steady() + REMIND_RIVAL if steady() < self._rival_until else math.inf
        self._saying = Parcel([Message(self.topic, said, 1, True)])
        await self._connection.publish(self._saying)

    async def _confirm_status(self, is_idle: Callable[[], bool]) -> None:
        saying = self._saying
        if self._held != self._said:
            await self._read_status()
        is_taken = saying.is_delivered() and not saying.refused
        if self._held == self._said or (self._held is None and self._has_come_back):
            self._is_confirmed = self._listens_for_rivals = True
            self._status_problem, self._failed_tries = "", 0
            return
        if is_idle() or not is_taken or self._held is not None:
            self._failed_tries += 1
        if self._failed_tries < TRIES:
            return
        self._is_confirmed, self._failed_tries = True, 0
        if is_taken and self._held is None and self._connection.version == "5":
            self._status_problem = ""  # It would have refused in words. It only does not let us read.
            return
        cause = saying.refused[0].cause if saying.refused else "its ACLs must let us write and read it"
        self._status_problem = f"the broker does not pass on our status on {self.topic}: {cause}{ELSEWHERE}"
        self._say_again = min(self._say_again, steady() + RETRY)

    async def _read_status(self) -> None:
        self._held = None
        await self._connection.subscribe([self.topic], qos=0, echo=True)
        if not self._is_subscribed:
            await self._unsubscribe()
        await _until(lambda: self._held is not None)

    async def _check(self, alarms: list[Message]) -> None:
        if not alarms:
            return
        self._awaited = {alarm.payload for alarm in alarms}
        missing = alarms
        for _ in range(TRIES):
            topics = [alarm.topic for alarm in missing]
            refused = await self._connection.subscribe(topics, qos=0, echo=True)
            await _until(lambda: not self._awaited)
            await self._connection.unsubscribe(topics)
            missing = [alarm for alarm in missing if alarm.payload in self._awaited and alarm.topic not in refused]
            if not missing:
                break
        else:
            await self._read_status()  # If that does not come either, the broker is behind or retains nothing.
        held = [alarm for alarm in alarms if alarm.payload not in self._awaited]  # Some may have come only just now.
        missing = [alarm for alarm in missing if alarm not in held and self._held is not None]
        self._outbox.deliveries.checked(held, missing)

    def _hear_rival(self, payload: bytes) -> None:
        now = steady()
        if payload == ONLINE:
            if now >= self._rival_until:
                self._say_again = now + ANSWER_RIVAL
            self._rival_until = now + RIVAL_LASTS
        elif payload != self._said:
            log.warning("our status on %s was changed by another client, or by the broker as it stops", self.topic)
            self._say_again, self._rival_until = now, -math.inf

    def _report(self) -> None:
        health, outbox = self._health, self._outbox
        delivery = outbox.deliveries.problem() or outbox.stall or self._status_problem
        rival = f"another daemon publishes on {self.topic}: give each its own mqtt.status_topic"
        rival = rival if steady() < self._rival_until else ""
        for problem, before in ((delivery, health.delivery_problem), (rival, health.rival_problem)):
            if problem and not before:
                log.error("%s", problem)
        if health.delivery_problem and not delivery:
            log.info("our messages are getting out again")
        health.delivery_problem, health.rival_problem = delivery, rival


async def _until(condition: Callable[[], bool]) -> None:
    deadline = steady() + PATIENCE
    while not condition() and steady() < deadline:
        await asyncio.sleep(PATIENCE / 20)
