"""The tests whose hypotheses the user defines, in words: `limit`, `states` and `equals`."""

import math
from typing import Any

from priorwatch.core.hypotheses.findings import AnyFinding, EqualsFinding, LimitFinding, Matching, StatesFinding
from priorwatch.core.models.base import Model, Of
from priorwatch.core.models.share import Share
from priorwatch.core.reading import show
from priorwatch.engine.output.words import bounds, time_unit


def expected(finding: AnyFinding, unit: str) -> str:
    """What H0 is, to follow the word "expected". An anomaly test has learned its own, so there it is what is usual.

    >>> expected(LimitFinding(-math.inf, 3.0, "sd", False), "mm/s"), expected(StatesFinding([20.0], 0.5), "°C")
    ('an sd of at most 3 mm/s', '20 ± 0.5 °C')
    """
    if isinstance(finding, LimitFinding):
        return _within_limits(finding, unit)
    if isinstance(finding, StatesFinding):
        return _like_h0(finding, unit)
    if isinstance(finding, EqualsFinding):
        return _no_match(finding)
    return "what is usual"


def _within_limits(finding: LimitFinding, unit: str) -> str:
    band, of = bounds(finding.below, finding.above, unit), finding.of
    if isinstance(of, str):
        return f"an sd of {band}" if of == "sd" else band
    return f"{band} for component {of}" if isinstance(of, int) else f"a weighted sum of {band}"


def _like_h0(finding: StatesFinding, unit: str) -> str:
    if finding.sd is None:
        return f"about [{', '.join([show(value) for value in finding.mean])}] {unit}".rstrip()
    band = f"{show(finding.mean[0])} ± {show(finding.sd, unit)}"
    return f"{band} for the difference" if finding.of_difference else band


def _no_match(finding: EqualsFinding) -> str:
    states = " or ".join(finding.states)
    if finding.matching is Matching.NONE_OF:
        return states
    if finding.matching is Matching.CONTAINS:
        return f"nothing with {states} in it"
    if finding.matching is Matching.HAS_BIT:
        return f"no value with bit {states} set"
    return f"anything but {states}"


def with_estimate(finding: LimitFinding, unit: str) -> str:
    """What was judged, to follow the reading, as in ", with an sd of 3.4 mm/s". It is "" if the reading says it."""
    estimate, of = finding.estimate, finding.of
    if estimate is None:
        return ""
    if not isinstance(of, str):
        return f", with an estimate of {show(estimate, unit, digits=5)}"
    if finding.of_difference:
        return f", with a difference of {show(estimate, unit, digits=3)}"
    return f", with an sd of {show(estimate, unit, digits=3)}" if of == "sd" else ""


def heading(finding: LimitFinding, unit: str) -> str:
    """Where a trend is going, to follow the name of the stream."""
    way, limit = ("rises", finding.above) if finding.is_high else ("falls", finding.below)
    return f"{way} towards its limit of {show(limit, unit)}"


def reaching(seconds: float, earliest: float, latest: float) -> str:
    """When it will get there. A forecast is rough, so it goes over to a larger unit sooner than a `duration` does.

    >>> reaching(6.2 * 86400, 4 * 86400, 9 * 86400)
    'and will reach it in about 6 days (4 to 9)'
    >>> reaching(7200, 5000, math.inf), reaching(0, 0, 0)
    ('and may reach it in about 2 hours (1 at the earliest)', 'and is reaching it now')
    """
    name, size = time_unit(seconds, fewest=1.5)
    count = round(seconds / size)
    if count < 2:
        return "and is reaching it now"
    when, first = f"in about {count} {name}s", math.floor(earliest / size)
    if latest == math.inf:
        return f"and may reach it {when} ({first} at the earliest)"
    return f"and will reach it {when} ({first} to {math.ceil(latest / size)})"


def quantity(model: Model[Any], of: Of) -> str:
    """What a model's unknown is the mean or the sd of, or "" where that is the reading itself."""
    if model.is_of_difference():
        return "first − second"
    if isinstance(of, str):
        return "match" if isinstance(model, Share) else ""
    return f"component {of}" if isinstance(of, int) else "weighted sum"
