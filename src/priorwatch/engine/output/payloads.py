"""The JSON that is published of a stream, field by field. What is not finite becomes null.

msgspec makes these classes, so this file is not compiled.
"""

from datetime import datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType


class Payload(Struct, gc=False):
    monitor: str
    stream: str
    time: datetime | None
    seq: int


class PosteriorPayload(Payload):
    kind: str
    n: int
    params: dict[str, Any]
    estimate: Any
    interval: Any
    coefficients: Any = UNSET


class Risk(Struct, gc=False):
    h0: float
    h1: float


class EvidencePayload(Struct, gc=False):
    view: str
    side: int
    value: float
    centre: float
    scale: float
    dof: float
    toll: float
    prior_h1: float


class DecisionPayload(Payload):
    """A field that is UNSET is left out."""

    value: Any
    decision: str
    p_h1: float | None
    threshold: float
    risk: Risk | None
    learning: bool
    reason: str | UnsetType | None = UNSET
    distance: float | UnsetType = UNSET
    expected: tuple[float, float] | UnsetType = UNSET
    evidence: EvidencePayload | UnsetType = UNSET
    without: list[str] | UnsetType = UNSET
    eta: datetime | UnsetType | None = UNSET
    eta_interval: list[datetime | None] | UnsetType | None = UNSET


class Acknowledgement(Struct):
    by: str | None
    time: datetime


class AlarmPayload(Payload):
    state: str
    value: Any
    p_h1: float | None
    reason: str | None
    message: str
    since: datetime | None
    cause: str | None
    escalations: int
    severity: str
    acknowledged: Acknowledgement | None
    muted_until: datetime | None
