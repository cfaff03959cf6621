"""Events as MQTT messages."""

from datetime import UTC, datetime
from typing import Any, Final

import orjson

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
from priorwatch.engine.routing.own import OwnTopics
from priorwatch.engine.watched import WatchedStream

KINDS: Final = frozenset(["posterior", "decision", "alarm", "error", "discovery"])
"""The kinds of message that are published."""

_OPTIONS: Final[int] = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY


class MqttEncoder:
    """Makes these `kinds` of message. The same event always gives the same bytes."""

    def __init__(self, topics: OwnTopics, kinds: frozenset[str] = KINDS) -> None:
        self._topics = topics
        self._posteriors = f"{topics.prefix}/posterior/" if "posterior" in kinds else None
        self._decisions = f"{topics.prefix}/decision/" if "decision" in kinds else None
        self._alarms = "alarm" in kinds
        self._errors = "error" in kinds
        self._discovery = "discovery" in kinds and topics.homeassistant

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
                payload = orjson.dumps({"topic": event.topic or "", "cause": event.cause, "count": event.count})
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
        header = _header(event.stream, event.time, event.seq)
        if self._posteriors is not None and posterior is not None:
            fields = {
                "kind": posterior.kind,
                "n": posterior.n,
                "params": posterior.params,
                "estimate": posterior.estimate,
                "interval": posterior.interval,
            }
            messages.append(Message(self._posteriors + event.stream.label, header + _members(fields)))
        if self._decisions is not None:
            messages.append(
                Message(self._decisions + event.stream.label, header + _members(decision_fields(event)), qos)
            )

    def _retained(self, stream: StreamId, status: Status, introduce: bool) -> list[Message]:
        messages = [discovery(self._topics, stream)] if self._discovery and introduce else []
        if self._alarms:
            payload = _header(stream, status.time, status.seq) + _members(_alarm(status))
            messages.append(Message(f"{self._topics.prefix}/alarm/{stream.label}", payload, 1, True))
        return messages


def cleared(topic: str) -> Message:
    """The message that makes a broker drop what it retains on this topic."""
    return Message(topic, b"", 1, True)


def _header(stream: StreamId, time: float, seq: int) -> bytes:
    """The start of an object, which `_members` completes. Joining the two also frees orjson's large buffer."""
    fields = {"monitor": stream.rule.name, "stream": stream.name, "time": _moment(time), "seq": seq}
    encoded: bytes = orjson.dumps(fields, None, _OPTIONS)
    return encoded[:-1] + b","


def _members(fields: dict[str, Any]) -> bytes:
    """Strict JSON, in which what is not finite becomes null, less its opening brace."""
    encoded: bytes = orjson.dumps(fields, None, _OPTIONS)
    return encoded[1:]


def _moment(time: float | None) -> datetime | None:
    return datetime.fromtimestamp(time, UTC) if time is not None and time < LATEST else None


def decision_fields(event: ReadingJudged) -> dict[str, Any]:
    decision, costs, risk = event.decision, event.stream.rule.costs, None
    if decision.p_h1 is not None:
        h0, h1 = costs.risks(decision.p_h1)
        risk = {"h0": h0, "h1": h1}
    fields: dict[str, Any] = {
        "value": event.value,
        "decision": "H1" if decision.h1 else "H0",
        "p_h1": decision.p_h1,
        "threshold": costs.threshold,
        "risk": risk,
        "learning": risk is None,
    }
    if decision.h1:
        fields["reason"] = decision.reason
    if decision.distance is not None:
        fields["distance"] = decision.distance
    if decision.expected is not None:
        turns = 0.0 if not event.stream.rule.wrap else event.value - event.values[0]
        fields["expected"] = [decision.expected[0] + turns, decision.expected[1] + turns]
    if event.stream.rule.forecasts:
        times = None if decision.eta is None else [_moment(event.time + ahead) for ahead in decision.eta]
        fields["eta"], fields["eta_interval"] = (None, None) if times is None else (times[0], times[1:])
    return fields


def _alarm(status: Status) -> dict[str, Any]:
    acknowledged = _moment(status.acknowledged_at)
    return {
        "state": status.state,
        "value": status.value,
        "p_h1": status.p_h1,
        "reason": status.reason,
        "message": status.message,
        "since": _moment(status.since),
        "cause": status.cause,
        "severity": status.severity,
        "acknowledged": acknowledged and {"by": status.acknowledged_by, "time": acknowledged},
        "muted_until": _moment(status.muted_until),
    }
