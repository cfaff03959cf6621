import pytest

from tests.rig.bench import NOW, Bench


@pytest.mark.parametrize("value", ["a", ["a", "b"]])
def test_learn_may_be_a_duration(value):
    bench, learning = Bench(value=value, test={"learn": "10h"}), []
    for minute in range(700):
        bench.send({"a": minute * 7 % 11, "b": minute * 5 % 13}, at=NOW + 60 * minute)
        learning += [decision["learning"] for decision in bench.payloads("decision")]
    assert learning == [True] * 600 + [False] * 100
