"""Saved state can gain fields and versions, and anything else that does not fit is a clear error."""

import re
from pathlib import Path

import pytest

import priorwatch
from priorwatch import Anomaly, Limit, Mean, Normal, Stream, Tracking
from priorwatch.core.state import BadState, Reader, Saved, Writer, restore
from tests.rig.saving import copy_state


def belief(version=1, **fields):
    return Saved("belief", version, fields)


def test_fields_go_by_name_and_a_missing_one_has_its_default():
    model = Normal(mean=1, weight=2, sd=3, dof=4)
    restore(model.belief, belief(dof=40.0, mean=10.0))
    assert model.posterior().params == {"mean": 10, "weight": 2, "sd": 3, "dof": 40}


@pytest.mark.parametrize(
    ("saved", "error"),
    [
        (belief(colour=1.0), "`belief` has no field `colour`"),
        (belief(mean="1"), "`belief.mean` should be float, not str"),
        (belief(n=1.5), "`belief.n` should be int, not float"),
        (belief(mean=None), "`belief.mean` should be float, not NoneType"),
        (belief(mean=belief()), "`belief.mean` should be float, not Saved"),
        (belief(version=2), "`belief` is of version 2, from a newer priorwatch"),
        (belief(version=0), "version 0 of `belief` cannot be upgraded"),
    ],
)
def test_what_does_not_fit_is_named(saved, error):
    with pytest.raises(BadState, match=error):
        restore(Normal().belief, saved)


@pytest.mark.parametrize(
    ("source", "target", "error"),
    [
        (Normal(), Mean(sd=1), "`normal` was saved where `mean` belongs"),
        (Tracking(Normal()), Normal(), "`tracking` was saved where `normal` belongs"),
        (Stream(Normal(), Limit(above=1)), Stream(Normal(), Anomaly()), "`limit` was saved where"),
    ],
)
def test_one_kind_does_not_load_into_another(source, target, error):
    with pytest.raises(BadState, match=error):
        copy_state(source, target)


@pytest.mark.parametrize(
    "spoil", [lambda blob: blob[:-3], lambda blob: blob.replace(b"belief", b"belieg"), lambda _: b"\x01"]
)
def test_bytes_that_are_no_component_are_refused(spoil):
    writer = Writer()
    blob = writer.dump(Normal())
    with pytest.raises(BadState):
        Reader(writer.layouts).load(Normal(), spoil(blob))


def test_no_two_components_are_saved_under_one_name():
    source = "".join(path.read_text() for path in Path(priorwatch.__file__).parent.rglob("*.py"))
    kinds = re.findall(r'Layout\(\s*"([^"]+)"', source)
    assert len(kinds) == len(set(kinds)) > 50
