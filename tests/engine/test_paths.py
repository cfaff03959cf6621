import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.config.document import Document
from priorwatch.engine.decode.paths import Path, as_yaml, spell

DOCUMENT = {"a": {"b-1": [1, 2], "PM2.5": 3}}


@pytest.mark.parametrize(
    ("text", "found"),
    [("a.b-1[0]", 1), ("a.b-1[-1]", 2), ('a."PM2.5"', 3), (".", DOCUMENT), ("a.b-1[2]", None), ("a[0].x", None)],
)
def test_find(text, found):
    assert Path(text).find(DOCUMENT) == found


@pytest.mark.parametrize(
    ("text", "advice"), [("a.PM2.5", 'a."PM2.5"'), ("a.28FF", 'a."28FF"'), ("$.a", "bare"), ("a[*]", "not a path")]
)
def test_a_bad_path_comes_with_advice(text, advice):
    with pytest.raises(ValueError, match=advice):
        Path(text)


@given(st.lists(st.text() | st.integers(0, 999), max_size=4))
def test_any_steps_can_be_spelled(steps):
    assert Path(spell(steps)).steps == steps


@given(text=st.lists(st.text(max_size=3) | st.sampled_from(["${A}", "$", "null", *"'\"\\#:, \n"])).map("".join))
def test_any_text_survives_yaml(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "quoted.yaml"
    file.write_bytes(f"a: {as_yaml(text)}\nb: [{as_yaml(text)}]".encode())
    assert Document(file).data == {"a": text, "b": [text]}
