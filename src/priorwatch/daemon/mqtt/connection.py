"""One connection to a broker: the only file that knows the MQTT client library."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import mqttium
from mqttium import MQTTProtocolVersion, QoS
from mqttium.api import AsyncClient, Properties, PublishMessage, PublishReceipt, SubscribeOptions
from mqttium.api import Message as Packet

from priorwatch.config.fields import Invalid
from priorwatch.config.mqtt import Address, MqttSettings
from priorwatch.engine.messages import Message

__all__ = ["BrokerError", "Connection", "Packet", "Parcel"]

KEEPALIVE = 15
PATIENCE = 10.0
"""Seconds to wait for any answer. With the keep-alive, a dead connection is noticed within 25."""

VERSION_PATIENCE = 2.0
"""Some 3.1.1 brokers never answer an MQTT 5 connect."""

SESSION_EXPIRY = 30 * 86400
LARGEST_PACKET = 268_435_455
"""The protocol's own limit. With a lower one, an oversize message would return at every reconnect."""

_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
_LOGIN_REFUSED = (4, 5, 0x86, 0x87, 0x8C)
_VERSION_REFUSED = (1, 0x84)
_TAKEN_OVER = 0x8E


class BrokerError(Exception):
    """The broker's fault, or the network's: there is no connection, or no longer. The text is the cause."""


class Parcel:
    """Messages to publish in order. Those at QoS 1 stay in it until the broker has answered for them."""

    def __init__(self, messages: list[Message]) -> None:
        self.unsent = deque(messages)
        self.unanswered: deque[tuple[Message, PublishReceipt]] = deque()
        self.refused: list[tuple[Message, str]] = []

    def is_delivered(self) -> bool:
        while self.unanswered and self.unanswered[0][1].is_done():
            message, receipt = self.unanswered[0]
            error = receipt.exception()
            if isinstance(error, mqttium.PublishRejectedError):
                self.refused.append((message, f"reason code {error.reason_code:#x}: check its ACLs"))
            elif error is not None:
                break
            self.unanswered.popleft()
        return not self.unsent and not self.unanswered

    def readdress(self) -> None:
        """The connection is gone: whatever it left unanswered is to be sent again."""
        self.is_delivered()
        self.unsent.extendleft(message for message, _ in reversed(self.unanswered))
        self.unanswered.clear()


class Connection:
    """Messages are acknowledged by hand. With a `will` topic, the broker keeps the session between connections."""

    def __init__(self, client_id: str, client: AsyncClient, version: str) -> None:
        self.client_id = client_id
        self.version = version
        self.session_present = False
        self._opened = False
        self._client = client
        self._cause: BaseException | None = None
        client.on_disconnect = self._disconnected

    @classmethod
    async def open(cls, mqtt: MqttSettings, address: Address, client_id: str, will: str | None = None) -> Self:
        if mqtt.protocol == "auto":
            try:
                return await cls._open(mqtt, address, client_id, will, "5", VERSION_PATIENCE)
            except BrokerError as error:
                if not _may_be_the_version(error.__cause__):
                    raise
        return await cls._open(mqtt, address, client_id, will, "5" if mqtt.protocol == "5" else "3.1.1", PATIENCE)

    @classmethod
    async def _open(
        cls, mqtt: MqttSettings, address: Address, client_id: str, will: str | None, version: str, timeout: float
    ) -> Self:
        try:
            (username, password), ssl = mqtt.login(address), mqtt.ssl_context(address)
        except Invalid as error:
            raise BrokerError(f"mqtt.{'.'.join(map(str, error.key))} {error}") from None
        keeps_session = Properties({"session_expiry_interval": SESSION_EXPIRY}) if will and version == "5" else None
        client = AsyncClient(
            client_id,
            protocol=_VERSIONS[version],
            clean_start=will is None,
            connect_properties=keeps_session,
            will=PublishMessage(will, b"offline", 1, retain=True) if will else None,
            username=username,
            password=password,
            keepalive=KEEPALIVE,
            ping_timeout=PATIENCE,
            manual_ack=True,
            maximum_packet_size=LARGEST_PACKET,
            max_inbound_inflight=65535,  # Mosquitto 2.0.11 overshoots any less.
            max_iterator_bytes=None,
            max_unacknowledged_messages=4096,
        )
        connection = cls(client_id, client, version)
        with connection._explained():
            if address.scheme.startswith("ws"):
                url = f"{address}?{address.query}".removesuffix("?")
                answer = await client.connect_ws(url, ssl=ssl, timeout=timeout)
            else:
                answer = await client.connect(address.host, address.port, ssl=ssl, timeout=timeout)
        connection._opened, connection.session_present = True, answer.session_present
        return connection

    async def close(self, farewell: Message | None = None) -> None:
        """Closing cancels the will, so a `farewell` may take its place. It overtakes what waits to be sent."""
        with contextlib.suppress(mqttium.MQTTError, OSError):
            if farewell:
                self._client.publish_nowait(farewell.topic, farewell.payload, retain=farewell.retain)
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
            await asyncio.sleep(0.05)  # The cause follows the end of the messages.
            raise mqttium.NotConnectedError("Connection closed")

    async def subscribe(self, filters: list[str], qos: int = 1) -> list[str]:
        """Return the filters that the broker refused."""
        options = SubscribeOptions(QoS(qos), no_local=self.version == "5")
        refused = []
        for chunk in _chunks(filters):
            with self._explained():
                try:
                    await self._client.subscribe([(text, options) for text in chunk])
                except mqttium.SubscribeError as error:
                    refused += [text for text, got in zip(chunk, error.result.granted_qos, strict=True) if got is None]
        return refused

    async def unsubscribe(self, filters: list[str]) -> None:
        for chunk in _chunks(filters):
            with self._explained():
                await self._client.unsubscribe(chunk)

    async def round_trip(self) -> None:
        """Return once the broker has read all that was sent before, and has answered."""
        await self.unsubscribe(["priorwatch/no-such-subscription"])

    async def acknowledge(self, packets: Iterable[Packet]) -> None:
        with self._explained():
            for packet in packets:
                await self._client.ack(packet)

    async def publish(self, parcel: Parcel, most: int | None = None) -> None:
        """Send what is unsent, waiting for room but not for answers."""
        client, unsent = self._client, parcel.unsent
        with self._explained():
            for _ in range(most or len(unsent)):
                message = unsent[0]
                topic, payload, qos, retain = message.topic, message.payload, message.qos, message.retain
                try:
                    try:
                        receipt = client.publish_nowait(topic, payload, qos=qos, retain=retain)
                    except mqttium.FlowControlError:
                        receipt = await client.publish(topic, payload, qos=qos, retain=retain)
                except mqttium.ProtocolError as error:
                    if not client.is_connected:
                        raise
                    parcel.refused.append((message, str(error)))
                else:
                    if qos:
                        parcel.unanswered.append((message, receipt))
                unsent.popleft()

    def _disconnected(self, cause: BaseException | None) -> None:
        self._cause = cause

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (mqttium.MQTTError, OSError) as error:
            raise BrokerError(self._explain(self._cause or error)) from error

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, mqttium.ConnectRefusedError) and error.reason_code in _LOGIN_REFUSED:
            return "the broker refused the login: check mqtt.username and the password"
        if isinstance(error, mqttium.BrokerDisconnectError) and error.reason_code == _TAKEN_OVER:
            return f"the client id {self.client_id} was taken over by another client"
        if isinstance(error, mqttium.ConnectError):
            return str(error.__cause__ or error) or "the connection was closed at once; does the port speak TLS?"
        if isinstance(error, TimeoutError):
            return "the broker does not answer"
        if self._opened and not isinstance(error, mqttium.BrokerDisconnectError | mqttium.ProtocolError):
            # Before MQTT 5, and in some brokers since, a takeover looks like any other hang-up.
            return f"the connection was closed: the broker went away, or the client id {self.client_id} was taken over"
        return str(error) or type(error).__name__


def _may_be_the_version(error: BaseException | None) -> bool:
    if isinstance(error, mqttium.ConnectRefusedError):
        return error.reason_code in _VERSION_REFUSED
    return error is not None and not isinstance(error, mqttium.ConnectError)


def _chunks(filters: list[str]) -> list[list[str]]:
    return [filters[i : i + 100] for i in range(0, len(filters), 100)]
