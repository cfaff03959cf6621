"""One stream's posterior, decision and alarm messages."""

import math
from datetime import UTC, datetime
from typing import Any, Final

import orjson

from priorwatch.core.stream import Decision, Stream
from priorwatch.core.tape import Tape
from priorwatch.engine.messages import Message, Note, Outputs
from priorwatch.engine.output.homeassistant import discovery
from priorwatch.engine.rule import Rule

_OPTIONS: Final[int] = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY


def _members(fields: dict[str, Any]) -> bytes:
    """Strict JSON, in which what is not finite becomes null, less its opening brace."""
    encoded: bytes = orjson.dumps(fields, None, _OPTIONS)
    return encoded[1:]


class Publisher:
    def __init__(self, rule: Rule, name: str, stream: Stream, outputs: Outputs) -> None:
        self._rule = rule
        self._name = name
        self._stream = stream
        self._outputs = outputs
        self.label = f"{rule.name}/{name}" if name else rule.name
        self._posterior_topic = self._topic("posterior")
        self._decision_topic = self._topic("decision")
        self._h1 = False  # The last decision published,
        self._published = math.nan  # and its time.
        self.alarm_payload = ""

    def _topic(self, kind: str) -> str:
        return f"{self._outputs.prefix}/{kind}/{self.label}"

    def _header(self, time: float) -> bytes:
        """The start of an object, which `_members` completes. Joining the two also frees orjson's large buffer."""
        moment = datetime.fromtimestamp(time, UTC)
        fields = {"monitor": self._rule.name, "stream": self._name, "time": moment, "seq": self._stream.seq}
        encoded: bytes = orjson.dumps(fields, None, _OPTIONS)
        return encoded[:-1] + b","

    def reading(self, value: Any, decision: Decision, time: float, qos: int) -> None:
        outputs = self._outputs
        outputs.posterior = None
        if decision.h1 == self._h1 and abs(time - self._published) < self._rule.publish_every:
            return
        self._h1, self._published = decision.h1, time
        if not (outputs.posteriors or outputs.decisions):
            return
        header = self._header(time)
        if outputs.posteriors:
            posterior = outputs.posterior = self._stream.model.posterior()
            fields = {
                "kind": posterior.kind,
                "n": posterior.n,
                "params": posterior.params,
                "estimate": posterior.estimate,
                "interval": posterior.interval,
            }
            outputs.messages.append(Message(self._posterior_topic, header + _members(fields)))
        if outputs.decisions:
            payload = header + _members(self._decision(value, decision))
            outputs.messages.append(Message(self._decision_topic, payload, min(qos, 1)))

    def _decision(self, value: Any, decision: Decision) -> dict[str, Any]:
        costs, risk = self._stream.costs, None
        if decision.p_h1 is not None:
            h0, h1 = costs.risks(decision.p_h1)
            risk = {"h0": h0, "h1": h1}
        fields: dict[str, Any] = {
            "value": value,
            "decision": "H1" if decision.h1 else "H0",
            "p_h1": decision.p_h1,
            "threshold": costs.threshold,
            "risk": risk,
            "learning": risk is None,
        }
        if decision.h1:
            fields["reason"] = decision.reason
        distance = self._stream.test.distance()
        if distance is not None:
            fields["distance"] = distance
        return fields

    def alarm(
        self,
        state: str,
        value: Any,
        p_h1: float | None,
        reason: str | None,
        message: str,
        time: float,
        noteworthy: bool,
    ) -> None:
        outputs = self._outputs
        if not self.alarm_payload and outputs.discovery:
            outputs.messages.append(self._discovery())
        fields = {"state": state, "value": value, "p_h1": p_h1, "reason": reason, "message": message}
        self.alarm_payload = (self._header(time) + _members(fields)).decode()
        if outputs.alarms:
            outputs.messages.append(self._alarm())
        if noteworthy:
            outputs.notes.append(Note(message, self._rule.name, self._name, state))

    def _alarm(self) -> Message:
        return Message(self._topic("alarm"), self.alarm_payload.encode(), 1, True)

    def _discovery(self) -> Message:
        return discovery(self._outputs, self._rule, self.label, self._topic("alarm"), self._topic("command"))

    def retained(self) -> list[Message]:
        """What a broker should be holding for this stream."""
        return self._retainable() if self.alarm_payload else []

    def clear(self) -> None:
        self._outputs.messages.extend([Message(kept.topic, b"", 1, True) for kept in self._retainable()])

    def _retainable(self) -> list[Message]:
        messages = [self._discovery()] if self._outputs.discovery else []
        return [*messages, self._alarm()] if self._outputs.alarms else messages

    def persist(self, tape: Tape) -> None:
        self._h1 = tape.flag(self._h1)
        self._published = tape.number(self._published)
        self.alarm_payload = tape.text(self.alarm_payload)
