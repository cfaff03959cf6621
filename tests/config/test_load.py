import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from priorwatch.config.document import ConfigError
from priorwatch.config.load import load, settings_from_rules


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load_text(text, encoding="utf-8"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        return load((tmp_path / "c.yaml").relative_to(tmp_path))

    return load_text


def problem(loaded, text):
    with pytest.raises(ConfigError) as raised:
        loaded(text)
    return str(raised.value)


def test_a_tilde_that_names_no_user_is_part_of_the_path(loaded, tmp_path):
    assert loaded("state: ~state.db\nmonitors: {m: {topic: a}}").settings.state == tmp_path / "~state.db"


PAIR = "value: [a, b]\n    "


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("tset: {}", "4: monitors.m.tset: unknown key; did you mean `test`?"),
        ("test:\n      kind: limit\n      abve: 3", "6: monitors.m.test.abve: unknown key; did you mean `above`?"),
        ("for: 15m", "4: monitors.m.for: unknown key; it belongs under `alarm`"),
        ("test: {above: -15,5}", "4: monitors.m.test.5: unknown key; write numbers with a decimal point"),
        ("exclude: a/*", "4: monitors.m.exclude: MQTT's wildcards are + for one level"),
        ("id: n\n    expect: [a/b]", "5: monitors.m.expect[0]: cannot be a stream"),
        ("test: {accept_after: 1h}\n    alarm: {for: 2h}", "5: monitors.m.alarm.for: must be shorter than"),
        ("topic: b", "4: monitors.m.topic: repeats the key on line 3; remove one"),
        ("test: {kind: limt}", "4: monitors.m.test.kind: should be one of 'anomaly', 'limit', 'states'"),
        ("test: limit", "4: monitors.m.test: a limit needs `above`, `below` or both"),
        ("test: {above: 2, below: 8}", "4: monitors.m.test.below: must be less than `above`"),
        ("test: {above: -15 °C}", "4: monitors.m.test.above: should be a number, such as -15"),
        ("test: {above: nan}", "4: monitors.m.test.above: should be a finite number"),
        ("test: {above: -1, of: sd}", "4: monitors.m.test.above: must be more than 0"),
        ("test: {above: 1, of: 0}", "4: monitors.m.test.of: can only be mean or sd for a normal model"),
        ("test: {accept_after: soon}", "4: monitors.m.test.accept_after: should be never, a number of readings, or"),
        ("test: {kind: states, h0: {mean: 0}, h1: {mean: 1, sd: 1}}", "4: monitors.m.test.h0: needs a `mean` and"),
        (
            "test: {kind: states, h0: {mean: x, sd: 1}, h1: {mean: 1, sd: 1}}",
            "4: monitors.m.test.h0.mean: should be a num",
        ),
        ("model: mean", "4: monitors.m.model.sd: is required"),
        ("model: difference", "4: monitors.m.model.kind: difference reads two numbers, but the monitor gives 1"),
        ("costs: {miss: 0}", "4: monitors.m.costs.miss: should be more than 0"),
        ("costs: {matrix: [[1, 1], [1, 0]]}", "4: monitors.m.costs: a wrong decision must cost more than the right"),
        ("alarm: {for: 15}", "4: monitors.m.alarm.for: should be a duration with its unit, such as"),
        ("silent_after: true", "4: monitors.m.silent_after: should be auto, false or a duration"),
        ("value: SDS0X1.PM2.5", '4: monitors.m.value: a name with a dot in it needs quotes: write SDS0X1."PM2.5"'),
        ("exclude: [a/b#]", "4: monitors.m.exclude[0]: + must fill a whole level"),
        ("expect: [x]", "4: monitors.m.expect: needs a wildcard or an `id`"),
        ("unit: ${NOT_SET}", "4: monitors.m.unit: NOT_SET is not set"),
        ("unit: !secret x", "4: monitors.m.unit: YAML tags are not supported"),
        ("inputs: [{topic: b}]", "3: monitors.m.topic: belongs in each of the `inputs`"),
        ("\tunit: V", "4: YAML does not allow tabs"),
        (PAIR + "test: {above: 1}", "5: monitors.m.test.of: must be an index from 0 to 1, or 2 weights"),
        (PAIR + "model: {kind: linear, matrix: [[1]], noise: [[1]]}", "5: monitors.m.model.matrix: has 1 rows"),
        (
            PAIR + "model:\n      kind: linear\n      matrix: [[1], [1]]\n      noise: [[1, 2], [2, 1]]",
            "8: monitors.m.model.noise: is not positive definite",
        ),
        (
            PAIR + "model: {prior: {mean: [0], weight: 1, cov: [[1, 0], [0, 1]], dof: 3}}",
            "5: monitors.m.model.prior.mean: ",
        ),
        (f"value: [{', '.join(f'c{i}' for i in range(129))}]", "4: monitors.m.value: has 129 entries, but at most 128"),
    ],
)
def test_a_problem_gives_file_line_key_and_remedy(loaded, lines, expected):
    assert problem(loaded, f"monitors:\n  m:\n    topic: a\n    {lines}\n").startswith(f"c.yaml:{expected}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "c.yaml:1: should start with `monitors:`"),
        ("monitors:\n", "c.yaml:1: monitors: is required"),
        ("monitors:\n  m:\n    topic: #\n", "c.yaml:3: monitors.m.topic: is empty; a value that starts with # needs"),
        ("monitors:\n  a/b: {topic: a}", "c.yaml:2: monitors.a/b: a monitor's name is one topic level"),
        ("monitors: {m: {topic: priorwatch/decision/#}}", "is the daemon's own output"),
        ("timezone: Mars\nmonitors: {m: {topic: a}}", "c.yaml:1: timezone: is not a time zone"),
        ("mqtt: {url: localhost}\nmonitors: {m: {topic: a}}", "c.yaml:1: mqtt.url: should be a URL such as"),
        ("mqtt: {tls: {ca: x}}\nmonitors: {m: {topic: a}}", "c.yaml:1: mqtt.url: would not be encrypted"),
        ("mqtt: {url: 'mqtts://h', tls: {ca: x}}\nmonitors: {m: {topic: a}}", "mqtt.tls.ca: cannot be loaded"),
        ("monitors: {m: {inputs: [{topic: a/+}, {topic: b}]}}", "inputs: could never be joined in one stream"),
        ("a: &a [*a]", "alias that contains itself"),
    ],
)
def test_problems_of_the_whole_file(loaded, text, expected):
    assert expected in problem(loaded, text)


@pytest.mark.parametrize(
    "mqtt",
    [
        "\n  password: *hunter2",
        "\n  password: !hunter2",
        "\n  password: [hunter2]",
        "\n  password: 'hunter2",
        "{password: a,hunter2}",
        "{password: a,hunter2,hunter2}",
        "{password:hunter2}",
        "{url: 'http://me:hunter2@host'}",
        "{url: 'mqtt://me:hunter2/x@host'}",
    ],
)
def test_no_error_shows_a_password(loaded, mqtt):
    assert "hunter2" not in problem(loaded, f"monitors: {{m: {{topic: a}}}}\nmqtt: {mqtt}\n")


def test_scalars_mean_what_their_key_expects(loaded):
    config = loaded(
        "mqtt: {username: no, password: 0123, protocol: 5}\n"
        "monitors: {1: {topic: +, expect: [007, no], test: {above: 1e3}}}"
    )
    mqtt, monitor = config.settings.mqtt, config.settings.monitors["1"]
    assert (mqtt.login(mqtt.addresses()[0]), mqtt.protocol) == (("no", b"0123"), "5")
    assert (monitor.expect, monitor.test.above) == (["007", "no"], 1000)
    assert "0123" not in config.rules + repr(config.settings)
    assert settings_from_rules(config.rules).monitors == config.settings.monitors


def test_the_environment_and_the_configs_folder(loaded, monkeypatch, tmp_path):
    monkeypatch.setenv("LIMIT", "-15")
    monkeypatch.setenv("PRIORWATCH_HTTP", "0.0.0.0:80")
    found = loaded("monitors:\n  m:\n    topic: ${ROOM:-hall}/$${x}\n    test:\n      above: ${LIMIT}").settings
    assert (found.monitors["m"].topic, found.monitors["m"].test.above) == ("hall/${x}", -15)
    assert (found.http.listen, found.state) == (("0.0.0.0", 80), tmp_path / "priorwatch.db")


def test_anchors_share_settings(loaded):
    monitors = loaded("monitors:\n  a: &cold {topic: a, unit: K}\n  b: {<<: *cold, topic: b}").settings.monitors
    assert (monitors["b"].topic, monitors["b"].unit) == ("b", "K")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(loaded, encoding):
    assert loaded("monitors:\r\n  m:\r\n    topic: a\r\n    unit: °C\r\n", encoding).settings.monitors["m"].unit == "°C"


def test_another_encoding_is_named(loaded):
    with pytest.raises(ConfigError, match="not UTF-8"):
        loaded("monitors: {m: {topic: a, unit: °C}}", "cp1252")


KEYS = (
    "kind value inputs model test above of prior mean sd matrix noise h0 h1 cov costs alarm for where expect tracking"
)
WORDS = ["0", "-1", "2", "1e999", "limit", "states", "linear", "variance", "sd", "1s", "no", "~", "''", "a.b", "'²'"]
values = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4).map(
            lambda items: "{" + ", ".join(f"{key}: {value}" for key, value in items.items()) + "}"
        )
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.sampled_from(KEYS.split()), values)
def test_any_config_makes_an_engine_or_a_problem_with_a_line(loaded, key, value):
    try:
        assert list(loaded(f"monitors:\n  m:\n    topic: a\n    {key}: {value}").settings.engine().monitors) == ["m"]
    except ConfigError as error:
        assert str(error).startswith(("c.yaml:3: monitors.m", "c.yaml:4: monitors.m"))


@pytest.mark.parametrize("use", ["*a", "{*a : 1}", "'${LONG}'"])
def test_a_long_text_that_is_used_again_and_again_is_refused(loaded, monkeypatch, use):
    monkeypatch.setenv("LONG", "x" * 100_000)
    text = f"monitors:\n  m:\n    topic: &a {'x' * 100_000}\n    invalid: [{', '.join([use] * 100)}]"
    assert problem(loaded, text) == "c.yaml: is over 8 MiB once its aliases and variables are written out"


def test_a_topic_may_end_in_a_quoted_blank_but_not_in_a_no_break_space(loaded):
    assert loaded("monitors: {m: {topic: 'a/b '}}").settings.monitors["m"].topic == "a/b "
    assert "no-break space" in problem(loaded, "monitors: {m: {topic: 'a/b\xa0'}}")
