"""Sparkplug B: what each message says of the life of its sender, and of its metrics."""

import math
import zlib
from typing import Any

from priorwatch.engine.decode.decoder import BAD, LATE, Decoder, check_size
from priorwatch.engine.decode.sparkplug_births import Birth, Births
from priorwatch.engine.decode.sparkplug_metrics import SESSION, Metrics
from priorwatch.engine.decode.sparkplug_schema import parse_payload
from priorwatch.engine.messages import Message, Rejected


class SparkplugDecoder(Decoder):
    """Stands for the format. Its messages cannot be read one by one, so an engine has one `Reporter` read them all."""

    def standing(self, record: Any) -> str:
        if not isinstance(record, dict):
            return ""
        return LATE if "historical" in record else BAD if "bad" in record else ""


class Report:
    """What one message says. Its `sender` is [group, node] or [group, node, device], and a node's own device is ""."""

    def __init__(self, topic: str) -> None:
        levels = topic.split("/")
        self.sender = [levels[1], *levels[3:]]
        self.node = f"{levels[1]}/{levels[3]}"
        self.device = "".join(levels[4:])
        self.event = levels[2][1:]  # BIRTH, DATA or DEATH.
        self.records: list[Any] = []
        self.fault = ""  # Why the whole message cannot be read.
        self.ended: list[str] = []  # The devices whose last lives it ends, by a death or a new birth.
        self.outdated: list[str] = []  # Those whose births were current until it showed that messages were lost.
        self.needs_birth = False
        self.is_first_failure = False  # Whether it is the first that could not be read since its birth was outdated.

    def sender_of(self, device: str) -> list[str]:
        return [*self.sender[:2], device] if device else self.sender[:2]


class Reporter:
    """Must be given each message of a node and of all its devices, once and in order."""

    def __init__(self) -> None:
        self.births = Births()

    def report(self, report: Report, message: Message, is_wanted: bool) -> None:
        """Fill in the report. The metrics are read only if the sender `is_wanted`."""
        try:
            if report.event == "DEATH":
                self._death(report, message)
            elif message.payload:
                self._birth_or_data(report, message, is_wanted)
        except Rejected as cause:
            report.records, report.fault = [], str(cause)

    def _death(self, report: Report, message: Message) -> None:
        if message.retain:
            return
        payload, birth = _payload(message), self._birth(report)
        if report.device:
            self._follow(report, message, payload)
        elif birth is not None and _is_earlier(_session(payload), birth.session):
            return
        self._end_life(report)

    def _birth_or_data(self, report: Report, message: Message, is_wanted: bool) -> None:
        declares = report.event == "BIRTH"
        if declares and not message.retain:
            self._end_life(report)  # Even if the new birth cannot be read, the old one no longer holds.
        payload = _payload(message)
        self._follow(report, message, payload)
        birth = Birth({}, {}, _session(payload)) if declares else self._birth(report)
        if is_wanted:
            metrics = Metrics(birth, declares)
            time = payload.timestamp / 1000 if payload.timestamp else None if message.retain else message.time
            metrics.read(payload.metrics, "", time, False, False)
            report.records = metrics.records
            report.needs_birth = not declares and (birth is None or not birth.is_current or metrics.needs_birth)
            if birth is not None and not birth.is_current and metrics.needs_birth:
                report.is_first_failure, birth.has_failed = not birth.has_failed, True
        if declares and birth is not None and (is_wanted or not report.device):
            self.births.remember(report.node, report.device, birth)

    def _birth(self, report: Report) -> Birth | None:
        node = self.births.nodes.get(report.node)
        return None if node is None else node.births.get(report.device)

    def _end_life(self, report: Report) -> None:
        others = self.births.forget(report.node, report.device)
        report.ended = list(dict.fromkeys([report.device, *others]))

    def _follow(self, report: Report, message: Message, payload: Any) -> None:
        if payload.HasField("seq") and not message.retain:
            node = self.births.node(report.node)
            if node.is_gap(payload.seq % 256, zlib.crc32(message.payload)):
                report.outdated = node.outdate()


def own_time(message: Message) -> float:
    """The latest time that a message gives, or NaN."""
    try:
        payload = _payload(message)
    except Rejected:
        return math.nan
    latest: int = max([payload.timestamp, *[metric.timestamp for metric in payload.metrics]])
    return latest / 1000 if latest else math.nan


def _payload(message: Message) -> Any:
    check_size(message)
    payload = parse_payload(message.payload)
    if b"COMPRESSED" in payload.uuid:
        raise Rejected("a compressed Sparkplug payload: turn compression off at the node")
    return payload


def _session(payload: Any) -> int:
    """The number that ties a node's death to its birth, or -1."""
    for metric in payload.metrics:
        if metric.name == SESSION.encode():
            return int(metric.long_value or metric.int_value) % 256
    return -1


def _is_earlier(session: int, current: int) -> bool:
    """A broker may send the will of an old connection after the birth on a new one."""
    return session >= 0 and current >= 0 and 0 < (current - session) % 256 < 128
