"""Events as MQTT messages."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Final

import msgspec
import orjson

from priorwatch.core.models.base import Posterior
from priorwatch.core.times import LATEST
from priorwatch.engine.events import (
    Event,
    HomeAssistantStarted,
    MessageRejected,
    ReadingJudged,
    StateChanged,
    StreamId,
    StreamRemoved,
)
from priorwatch.engine.lifecycle import UNHEARD, Status
from priorwatch.engine.messages import Message
from priorwatch.engine.output.homeassistant import discovery
from priorwatch.engine.output.payloads import (
    Acknowledgement,
    AlarmPayload,
    DecisionPayload,
    EvidencePayload,
    PosteriorPayload,
    Risk,
)
from priorwatch.engine.routing.own import OwnTopics
from priorwatch.engine.watched import WatchedStream

KINDS: Final = frozenset(["posterior", "decision", "alarm", "error", "discovery"])
"""The kinds of message that are published."""

MOST_MATRIX_BYTES: Final = 1 << 20
LEAST_BUFFER: Final = 4096
"""What orjson may set aside for even the shortest text."""

_encode: Final[Callable[[object], bytes]] = msgspec.json.Encoder(enc_hook=float).encode  # The hook is for numpy's.
_from_timestamp: Final = datetime.fromtimestamp


class _Matrices:
    """Covariances as JSON. A stream's is most of its posterior message, and often the same as the last time."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[bytes, object]] = {}

    def encoded(self, label: str, matrix: Any) -> object:
        numbers: bytes = matrix.tobytes()
        last = self._last.get(label)
        if last is not None and last[0] == numbers:
            return last[1]
        text = msgspec.Raw(orjson.dumps(matrix, None, orjson.OPT_SERIALIZE_NUMPY))
        if last is not None or len(self._last) * (len(numbers) + LEAST_BUFFER) < MOST_MATRIX_BYTES:
            self._last[label] = numbers, text
        return text


class MqttEncoder:
    """Makes these `kinds` of message. The same event always gives the same bytes."""

    def __init__(self, topics: OwnTopics, kinds: frozenset[str] = KINDS) -> None:
        self._topics = topics
        self._posteriors = f"{topics.prefix}/posterior/" if "posterior" in kinds else None
        self._decisions = f"{topics.prefix}/decision/" if "decision" in kinds else None
        self._alarms = "alarm" in kinds
        self._errors = "error" in kinds
        self._discovery = "discovery" in kinds and topics.homeassistant
        self._matrices = _Matrices()

    def encode(self, events: list[Event]) -> list[Message]:
        messages: list[Message] = []
        for event in events:
            if isinstance(event, ReadingJudged):
                self._reading(event, messages)
            elif isinstance(event, StateChanged):
                messages += self._retained(event.stream, event.status, event.before.state == UNHEARD)
            elif isinstance(event, StreamRemoved):
                messages += [cleared(message.topic) for message in self._retained(event.stream, Status(), True)]
            elif isinstance(event, MessageRejected) and self._errors:
                payload = _encode({"topic": event.topic or "", "cause": event.cause, "count": event.count})
                messages.append(Message(f"{self._topics.prefix}/error/{event.monitor}", payload, 1))
            elif isinstance(event, HomeAssistantStarted) and self._discovery:
                messages += [discovery(self._topics, stream) for stream in event.streams]
        return messages

    def retained(self, streams: list[WatchedStream]) -> list[Message]:
        """What a broker should be holding for these streams."""
        return [message for stream in streams for message in self._retained(stream.id, stream.status, True)]

    def _reading(self, event: ReadingJudged, messages: list[Message]) -> None:
        qos, posterior = event.qos, event.posterior
        if qos is None or (self._posteriors is None and self._decisions is None):
            return
        label, time = event.stream.label, _moment(event.time)
        if self._posteriors is not None and posterior is not None:
            messages.append(Message(self._posteriors + label, _encode(self._posterior(event, posterior, time))))
        if self._decisions is not None:
            messages.append(Message(self._decisions + label, _encode(_decision(event, time)), qos))

    def _posterior(self, event: ReadingJudged, posterior: Posterior, time: datetime | None) -> PosteriorPayload:
        stream, params = event.stream, posterior.params
        if stream.rule.vector and params.get("cov") is not None:
            params = params | {"cov": self._matrices.encoded(stream.label, params["cov"])}
        kind, n, estimate, interval = posterior.kind, posterior.n, posterior.estimate, posterior.interval
        payload = PosteriorPayload(stream.rule.name, stream.name, time, event.seq, kind, n, params, estimate, interval)
        if (coefficients := event.decision.coefficients) is not None:
            if coefficients is not stream.coefficients:
                stream.coefficients, stream.coefficients_json = coefficients, msgspec.Raw(_encode(coefficients))
            payload.coefficients = stream.coefficients_json
        return payload

    def _retained(self, stream: StreamId, status: Status, introduce: bool) -> list[Message]:
        messages = [discovery(self._topics, stream)] if self._discovery and introduce else []
        if self._alarms:
            payload = _encode(_alarm(stream, status))
            messages.append(Message(f"{self._topics.prefix}/alarm/{stream.label}", payload, 1, True))
        return messages


def cleared(topic: str) -> Message:
    """The message that makes a broker drop what it retains on this topic."""
    return Message(topic, b"", 1, True)


def _moment(time: float | None) -> datetime | None:
    return _from_timestamp(time, UTC) if time is not None and time < LATEST else None


def expected_range(event: ReadingJudged) -> tuple[float, float] | None:
    """For an angle, it is on the same turn as the value that was sent."""
    expected = event.decision.expected
    if expected is None or not event.stream.rule.wrap:
        return expected
    turns: float = event.value - event.values[0]
    return expected[0] + turns, expected[1] + turns


def forecast_times(event: ReadingJudged) -> tuple[datetime | None, list[datetime | None] | None]:
    """When a limit will be crossed, and the interval of that."""
    if event.decision.eta is None:
        return None, None
    times = [_moment(event.time + ahead) for ahead in event.decision.eta]
    return times[0], times[1:]


def _decision(event: ReadingJudged, time: datetime | None) -> DecisionPayload:
    decision, rule, risk = event.decision, event.stream.rule, None
    if decision.p_h1 is not None:
        h0, h1 = rule.costs.risks(decision.p_h1)
        risk = Risk(h0, h1)
    payload = DecisionPayload(
        rule.name,
        event.stream.name,
        time,
        event.seq,
        event.value,
        "H1" if decision.h1 else "H0",
        decision.p_h1,
        rule.costs.threshold,
        risk,
        risk is None,
    )
    if decision.h1:
        payload.reason = decision.reason
    if (e := decision.evidence) is not None:
        payload.evidence = EvidencePayload(e.view, e.side, e.value, e.centre, e.scale, e.dof, e.toll, e.prior_h1)
    if decision.without is not None:
        payload.without = decision.without
    if decision.distance is not None:
        payload.distance = decision.distance
    if (expected := expected_range(event)) is not None:
        payload.expected = expected
    if rule.forecasts:
        payload.eta, payload.eta_interval = forecast_times(event)
    return payload


def _alarm(stream: StreamId, status: Status) -> AlarmPayload:
    acknowledged = _moment(status.acknowledged_at)
    return AlarmPayload(
        monitor=stream.rule.name,
        stream=stream.name,
        time=_moment(status.time),
        seq=status.seq,
        state=status.state,
        value=status.value,
        p_h1=status.p_h1,
        reason=status.reason,
        message=status.message,
        since=_moment(status.since),
        cause=status.cause,
        escalations=status.escalations,
        severity=status.severity,
        acknowledged=None if acknowledged is None else Acknowledgement(status.acknowledged_by, acknowledged),
        muted_until=_moment(status.muted_until),
    )
