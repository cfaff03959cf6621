"""Saved state can gain fields and versions, and anything else that does not fit is a clear error."""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import priorwatch
from priorwatch import Anomaly, Limit, Mean, Normal, Stream, Tracking
from priorwatch.core.state import BadState, Packed, Reader, Saved, Shelf, Stateful, Writer, restore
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


def descendants(cls):
    return [one for child in cls.__subclasses__() for one in [child, *descendants(child)]]


def test_each_part_of_a_stream_can_be_made_empty_as_a_copy_needs():
    """This can fail only on the compiled build. core/copyable.py says what to do then."""
    for module in pkgutil.walk_packages(priorwatch.core.__path__, "priorwatch.core."):
        importlib.import_module(module.name)
    for cls in descendants(Stateful):
        if cls.__module__.startswith("priorwatch.core.") and cls.__name__ != "ViewSet":
            assert hasattr(cls, "__getnewargs__") or type(cls.__new__(cls)) is cls


def test_a_shelf_that_another_release_packed_is_read_by_that_releases_names():
    shelf, writer = Shelf(Normal), Writer()
    shelf.open().belief.mean, shelf.open().belief.weight = 7.0, 3.0
    version, names = writer.layouts["belief"]
    swapped = writer.layouts | {"belief": (version, [names[1], names[0], *names[2:]])}
    again = Shelf(Normal)
    again.load(Packed(shelf.blob(), Reader(swapped)))
    assert (again.open().belief.mean, again.open().belief.weight) == (3.0, 7.0)


def test_a_stream_whose_shelves_are_lost_is_refused():
    stream, writer = Stream(Normal(), Anomaly()), Writer()
    for i in range(200):
        stream.update(i % 7, time=600.0 * i)
    blob, shelves = writer.dump_apart(stream)
    again = Stream(Normal(), Anomaly())
    restore(again, Reader(writer.layouts).read(blob, shelves))
    assert writer.dump(again) == writer.dump(stream)
    with pytest.raises(BadState, match="the hourly part of a saved stream is missing"):
        Reader(writer.layouts).read(blob)
