"""One connection to a broker: with client_internals.py, all that knows the MQTT client library."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from ssl import SSLError
from typing import NamedTuple, Self

import mqttium
from mqttium import MQTTProtocolVersion, QoS
from mqttium.api import AsyncClient, Properties, PublishMessage, SubscribeOptions
from mqttium.api import Message as Packet

from priorwatch.config.fields import Invalid
from priorwatch.config.mqtt import Address, BrokerSettings
from priorwatch.daemon.mqtt import reasons
from priorwatch.daemon.mqtt.client_internals import HollowStore, tolerate_bad_messages
from priorwatch.daemon.mqtt.parcel import Parcel, Refusal
from priorwatch.daemon.mqtt.reasons import SESSION_EXPIRY, Offer
from priorwatch.engine.messages import Message

__all__ = ["BrokerError", "Connection", "Packet"]  # Others need the client's message only as a type.

KEEPALIVE = 15
PATIENCE = 10.0
"""Seconds to wait for any answer. With the keep-alive, a dead connection is noticed within 25."""

VERSION_PATIENCE = 2.0
"""Some 3.1.1 brokers never answer an MQTT 5 connect."""

CAUSE_PATIENCE = 1.0
"""The client tells why a connection has ended only after the end of its messages."""

FILTERS_AT_ONCE = 8
"""AWS IoT Core hangs up on more in one request."""

REQUESTS_AT_ONCE = 16

LARGEST_PACKET = 268_435_455
"""The protocol's own limit. With a lower one, an oversize message would return at every reconnect."""

_QOS = list(QoS)
_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}


class BrokerError(Exception):
    """The broker's fault, or the network's: there is no connection, or no longer. The text is the cause."""


class Visitor(NamedTuple):
    """Who we are to a broker."""

    broker: BrokerSettings
    address: Address
    client_id: str
    keeps_session: bool


class Connection:
    """Messages are acknowledged by hand."""

    def __init__(self, visitor: Visitor, client: AsyncClient, version: str) -> None:
        self.client_id = visitor.client_id
        self.version = version
        self.session_present = False
        self.offer = Offer()
        self._section = visitor.broker.section
        self._opened = False
        self._client = client
        self._cause: BaseException | None = None
        self._has_ended = asyncio.Event()
        client.on_disconnect = self._disconnected
        tolerate_bad_messages(client, has_properties=version == "5")

    @classmethod
    async def open(
        cls,
        broker: BrokerSettings,
        address: Address,
        client_id: str,
        will: str | None = None,
        keeps_session: bool = False,
    ) -> Self:
        """If the connection dies, the broker says `offline` on the `will` topic."""
        visitor = Visitor(broker, address, client_id, keeps_session)
        if broker.protocol == "auto":
            try:
                return await cls._open(visitor, will, "5", VERSION_PATIENCE)
            except BrokerError as error:
                if not _may_be_the_version(error.__cause__):
                    raise
        return await cls._open(visitor, will, "5" if broker.protocol == "5" else "3.1.1", PATIENCE)

    @classmethod
    async def _open(cls, visitor: Visitor, will: str | None, version: str, timeout: float) -> Self:
        """A broker that lacks retained messages or QoS 1 refuses a will that needs them, so ask for less."""
        qos, retain = 1, True
        while True:
            last_will = PublishMessage(will, b"offline", qos, retain=retain) if will else None
            try:
                return await cls._connect(visitor, last_will, version, timeout)
            except BrokerError as error:
                code = getattr(error.__cause__, "reason_code", None)
                if code == reasons.NO_RETAIN and retain:
                    retain = False
                elif code == reasons.NO_QOS and qos:
                    qos = 0
                else:
                    raise

    @classmethod
    async def _connect(cls, visitor: Visitor, will: PublishMessage | None, version: str, timeout: float) -> Self:
        broker, address, client_id, keeps_session = visitor
        try:
            (username, password), ssl = broker.login(address), broker.ssl_context(address)
        except Invalid as error:
            raise BrokerError(f"{broker.section}.{'.'.join(map(str, error.key))} {error}") from None
        expiry = Properties({"session_expiry_interval": SESSION_EXPIRY}) if keeps_session and version == "5" else None
        client = AsyncClient(
            client_id,
            protocol=_VERSIONS[version],
            clean_start=not keeps_session,
            connect_properties=expiry,
            will=will,
            username=username,
            password=password,
            keepalive=KEEPALIVE,
            ping_timeout=PATIENCE,
            manual_ack=True,
            maximum_packet_size=LARGEST_PACKET,
            max_inbound_inflight=65535,  # Mosquitto 2.0.11 overshoots any less.
            max_iterator_bytes=None,
            max_unacknowledged_messages=1024,
            store=HollowStore(),
        )
        connection = cls(visitor, client, version)
        with connection._explained():
            if address.scheme.startswith("ws"):
                url = f"{address}?{address.query}".removesuffix("?")
                answer = await client.connect_ws(url, ssl=ssl, timeout=timeout)
            else:
                answer = await client.connect(address.host, address.port, ssl=ssl, timeout=timeout)
        connection._opened, connection.session_present = True, answer.session_present
        agreed = client.negotiated
        connection.offer = Offer(
            agreed.retain_available,
            min(agreed.maximum_qos, 1),
            agreed.wildcard_subscription_available,
            SESSION_EXPIRY if agreed.session_expiry_interval is None else agreed.session_expiry_interval,
        )
        return connection

    async def close(self, farewell: Message | None = None) -> None:
        """Closing cancels the will, so a `farewell` may take its place. It overtakes what waits to be sent."""
        with contextlib.suppress(mqttium.MQTTError, OSError):
            if farewell:
                self._client.publish_nowait(farewell.topic, farewell.payload, retain=self.offer.retains)
        with contextlib.suppress(mqttium.MQTTError, OSError):
            async with asyncio.timeout(1.0):
                await self._client.disconnect()

    async def listen(self, receive: Callable[[Packet], None]) -> None:
        """Hand over each message as it comes, and raise BrokerError at the end.

        This must always be running: while messages wait unread, so do the broker's answers.
        """
        with self._explained():
            async for packet in self._client.messages():
                receive(packet)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_ended.wait(), CAUSE_PATIENCE)
            raise mqttium.NotConnectedError("Connection closed")

    async def subscribe(self, filters: list[str], qos: int = 1, echo: bool = False) -> list[str]:
        """Return the filters that the broker refused. Without `echo`, MQTT 5 leaves out our own messages."""
        options = SubscribeOptions(QoS(min(qos, self.offer.qos)), no_local=self.version == "5" and not echo)
        refused = {text for text in filters if not self.offer.wildcards and ("+" in text or "#" in text)}

        async def request(chunk: list[str]) -> None:
            try:
                result = await self._client.subscribe([(text, options) for text in chunk])
            except mqttium.SubscribeError as error:
                result = error.result
            refused.update(text for text, got in zip(chunk, result.granted_qos, strict=False) if got is None)

        with self._explained():
            await _in_chunks(request, [text for text in filters if text not in refused])
        return [text for text in filters if text in refused]

    async def unsubscribe(self, filters: list[str]) -> None:
        async def request(chunk: list[str]) -> None:
            await self._client.unsubscribe(chunk)

        with self._explained():
            await _in_chunks(request, [text for text in filters if self.offer.wildcards or not {"+", "#"} & set(text)])

    async def round_trip(self) -> None:
        """Return once the broker has read all that we have sent, and `listen` has handed over all that it had.

        The client may pass on an answer ahead of the messages that it read with it. But it queues those before it
        reads any more, so before a second answer.
        """
        for _ in range(2):
            await self.unsubscribe(["priorwatch/no-such-subscription"])
        while self._client.stats().delivery.iterator_queued:
            await asyncio.sleep(0)

    async def acknowledge(self, packets: list[Packet]) -> None:
        """The client holds each answer back until the earlier ones are given, so the first, given last, sends all."""
        with self._explained():
            for packet in packets[1:] + packets[:1]:
                await self._client.ack(packet)

    async def publish(self, parcel: Parcel, most: int | None = None) -> None:
        """Send what is unsent, waiting for room but not for answers."""
        client, unsent, offer = self._client, parcel.unsent, self.offer
        parcel.reason_of = _reason_of
        with self._explained():
            for _ in range(len(unsent) if most is None else most):
                message = unsent[0]
                topic, payload, qos, retain = (
                    message.topic,
                    message.payload,
                    _QOS[message.qos & offer.qos],
                    message.retain,
                )
                retain = retain and offer.retains
                try:
                    try:
                        receipt = client.publish_nowait(topic, payload, qos=qos, retain=retain)
                    except mqttium.FlowControlError:
                        receipt = await client.publish(topic, payload, qos=qos, retain=retain)
                except mqttium.ProtocolError as error:
                    if not client.is_connected:
                        raise
                    parcel.refused.append(Refusal(message, str(error)))
                else:
                    if qos:
                        parcel.unanswered.append((message, receipt))
                unsent.popleft()

    def _disconnected(self, cause: BaseException | None) -> None:
        self._cause = cause
        self._has_ended.set()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (mqttium.MQTTError, OSError) as error:
            raise BrokerError(self._explain(self._cause or error)) from error

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, mqttium.ConnectRefusedError) and error.reason_code in reasons.LOGIN_REFUSED:
            return f"the broker refused the login: check {self._section}.username and the password"
        if isinstance(error, mqttium.BrokerDisconnectError) and error.reason_code == reasons.TAKEN_OVER:
            return f"the client id {self.client_id} was taken over by another client"
        if isinstance(error, mqttium.ConnectRefusedError):
            return f"the broker refused the connection: {reasons.in_words(error.reason_code)}"
        if isinstance(error, mqttium.BrokerDisconnectError):
            return f"the broker closed the connection: {reasons.in_words(error.reason_code)}"
        if isinstance(error, mqttium.ConnectError):
            return f"the broker cannot be reached: {_network_cause(error.__cause__ or error)}"
        if isinstance(error, TimeoutError):
            return "the broker does not answer"
        if self._opened and not isinstance(error, mqttium.MalformedPacketError | mqttium.ProtocolError):
            # Before MQTT 5, and in some brokers since, a takeover looks like any other hang-up.
            return f"the connection was closed: the broker went away, or the client id {self.client_id} was taken over"
        return str(error) or type(error).__name__


def _may_be_the_version(error: BaseException | None) -> bool:
    if isinstance(error, mqttium.ConnectRefusedError):
        return error.reason_code in reasons.VERSION_REFUSED
    return error is not None and not isinstance(error, mqttium.ConnectError)


def _network_cause(error: BaseException) -> str:
    if isinstance(error, socket.gaierror):
        return "its name is not known"
    if isinstance(error, OSError) and error.errno and not isinstance(error, SSLError):
        return os.strerror(error.errno).lower()
    if "Connect call failed" in str(error):  # At each of its addresses.
        return "no address of it takes the connection"
    return str(error) or "the connection was closed at once; does the port speak TLS?"


def _reason_of(error: BaseException) -> int | None:
    return error.reason_code if isinstance(error, mqttium.PublishRejectedError) else None


async def _in_chunks(request: Callable[[list[str]], Awaitable[None]], filters: list[str]) -> None:
    chunks = [filters[i : i + FILTERS_AT_ONCE] for i in range(0, len(filters), FILTERS_AT_ONCE)]
    if len(chunks) == 1:
        await request(chunks[0])
        return
    for i in range(0, len(chunks), REQUESTS_AT_ONCE):
        await asyncio.gather(*map(request, chunks[i : i + REQUESTS_AT_ONCE]))
