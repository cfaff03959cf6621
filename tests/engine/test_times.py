import math
from zoneinfo import ZoneInfo

import pytest

from priorwatch.engine.decode.times import Zone
from tests.rig.bench import NOW

ZURICH = Zone(ZoneInfo("Europe/Zurich"))
EPOCHS = [form(int(NOW) * 1000**power) for power in range(4) for form in (int, str)]
TEXTS = [
    "2025-06-04T10:05:00.000000000Z",
    "2025-06-04 12:05:00",
    "2025/06/04 12:05:00",
    "20250604T100500Z",
    "2025-06-04 10:05:00 UTC",
    "2025-06-04T12:05:00.000000Z+0200",
    "2025-06-04 12:05:00 +0200 CEST",
    "2025-06-04T12:05:00+02:00[Europe/Zurich]",
]


@pytest.mark.parametrize("value", EPOCHS + TEXTS)
def test_spellings_of_one_moment(value):
    assert ZURICH.timestamp(value, NOW) == NOW


@pytest.mark.parametrize("value", [None, True, [], "", "12:05", "04/06/2025 12:05", "nan", -1, 1e300, "9" * 99])
def test_what_is_no_time(value):
    assert math.isnan(ZURICH.timestamp(value, NOW))


@pytest.mark.parametrize("moment", [1761438600.0, 1761442200.0])
def test_a_repeated_hour_is_the_one_nearest_arrival(moment):
    assert ZURICH.timestamp("2025-10-26T02:30:00", moment + 5) == moment
