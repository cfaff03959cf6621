"""A short stay in the simulated home. benchmarks/home.py measures whole months."""

from benchmarks.home import FOUND_BY, alarms, write_config
from benchmarks.household import DAY, Faults, Household

START = 8 * DAY


def test_inits_config_is_calm_in_a_healthy_home_and_finds_each_fault(tmp_path):
    household = Household(days=11, seed=1, faults=Faults(START, START, START))
    found = alarms(write_config(tmp_path, household), household.messages())
    assert sum(at < START for at, _, _ in found) <= 4
    for stream in FOUND_BY.values():
        assert any(at >= START and label.endswith(stream) for at, label, _ in found), stream
