import gc
import sys

from priorwatch.engine.routing.subscriptions import disjoint


def calls_to_separate(count):
    """The work done, as calls of functions. The compiled build makes none that can be seen."""
    filters, calls = [f"site/{i}/+/t" for i in range(count)], []
    gc.disable()  # A collection calls the finalizers of what other tests have left.
    sys.setprofile(lambda *_: calls.append(None))
    try:
        found = disjoint(filters)
    finally:
        sys.setprofile(None)
        gc.enable()
    assert found == sorted(filters)
    return len(calls)


def test_the_work_grows_with_the_filters_and_not_with_their_pairs():
    assert calls_to_separate(400) < 5 * calls_to_separate(100)
