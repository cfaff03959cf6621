import math

import pytest

from priorwatch import Alarm, Costs

COSTS = Costs()


def states(alarm, probabilities, costs=COSTS, step=60):
    shown = ""
    for i, p in enumerate(probabilities):
        alarm.update(p, costs, i * step)
        shown += "#" if alarm.on else "."
    return shown


def test_a_flapping_decision_flips_it_neither_way():
    assert states(Alarm(1.5, 3), [0.9, 0.1] * 4 + [1, 1] + [0.1, 0.9] * 4 + [0] * 4) == "........." + "#" * 12 + "."


def test_regret_is_weighed_by_the_costs():
    assert states(Alarm(1.5, 3), [0.4] * 6) == "......"
    assert states(Alarm(1.5, 3), [0.4] * 6, Costs(miss=20)) == "....##"


def test_a_raise_is_held_until_it_has_stood():
    assert states(Alarm(1.5, 3, hold=180), [1] * 6) == "...###"


def test_short_door_openings_do_not_add_up():
    assert states(Alarm(1.5, 15, hold=300), ([1] * 4 + [0] * 4) * 3) == "." * 24


def test_a_held_raise_comes_without_a_reading_only_if_the_last_one_spoke_for_it():
    alarm = Alarm(1.5, 3, hold=900)
    states(alarm, [1, 1, 0])
    assert alarm.due() == math.inf
    alarm.update(1, COSTS, 180)
    assert alarm.due() == 1020  # The minute of H0 has taken back one of the two minutes of H1.
    alarm.advance(1020)
    assert alarm.on


def test_a_wrong_decision_must_cost_more():
    with pytest.raises(ValueError, match="must cost more"):
        Costs(matrix=[[1, 1], [1, 0]])
