"""`learn` is judged by what the daemon's own ledger does with the file afterwards."""

import json
import random
import time
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app
from priorwatch.config.load import load
from priorwatch.engine.messages import Message
from priorwatch.learn.teacher import Teacher
from tests.rig.ledgers import Rig
from tests.rig.stories import DAY, HOUR

NOW = time.time() // HOUR * HOUR - HOUR
FIT = ["--value", "state", "--time", "last_changed", "--id", "entity_id", "--match", "sensor.{stream}_temperature"]


def readings(start, count, step=300, mean=20.0, sd=0.2):
    rng = random.Random(count)
    return [(start + 7 + step * i, round(rng.gauss(mean, sd), 2)) for i in range(count)]


class Home:
    def __init__(self, folder):
        self.folder, self.state, self.config = folder, folder / "priorwatch.db", folder / "config.yaml"
        self.configure()

    def configure(self, **monitor):
        monitors = {"m": {"topic": "s/+", "value": "temperature", **monitor}}
        self.config.write_text(json.dumps({"timezone": "UTC", "state": str(self.state), "monitors": monitors}))

    def learn(self, rooms, *options, fit=FIT, tail=""):
        rows = [
            f"sensor.{room}_temperature,{value},{datetime.fromtimestamp(at, UTC).isoformat()}\n"
            for room, series in rooms.items()
            for at, value in series
        ]
        (self.folder / "history.csv").write_text("entity_id,state,last_changed\n" + "".join(rows) + tail)
        arguments = ["learn", str(self.config), str(self.folder / "history.csv"), *fit, *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def start(self, now):
        return Rig(self.state, load(self.config).rules, now)

    def run(self, series, room="hall"):
        """The alarm messages of a daemon that hears these readings, and how many each stream has had in all."""
        rig = self.start(series[0][0] if series else NOW)
        rig.feed([Message(f"s/{room}", b'{"temperature":%r}' % value, 1, False, at) for at, value in series])
        rig._stack.close()
        return [json.loads(payload) for topic, payload in rig.sent if "/alarm/" in topic], rig.seqs()


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def states(alarms):
    return [alarm["state"] for alarm in alarms]


def test_a_taught_stream_judges_its_first_reading_and_nothing_of_the_past_is_published(home):
    past = readings(NOW - 10 * DAY, 2800)
    past[2000:2020] = [(at, 35.0) for at, _ in past[2000:2020]]
    done = home.learn({"hall": past, "loft": past})
    assert (done.exit_code, done.stdout, "taught: m/hall, m/loft" in done.stderr) == (0, "", True)
    assert home.run([]) == ([], {"hall": 2800, "loft": 2800})
    assert states(home.run(readings(NOW, 3) + readings(NOW + 900, 9, mean=26))[0][:2]) == ["ok", "alarm"]


@pytest.mark.parametrize("test", [{"above": 25}, "anomaly"])
def test_an_alarm_at_the_end_of_the_recording_is_not_carried_into_the_present(home, test):
    home.configure(test=test)
    home.learn({"hall": readings(NOW - 10 * DAY, 2500) + readings(NOW - DAY, 30, mean=30)})
    assert states(home.run(readings(NOW, 50))[0]) == ["ok"]


def test_an_edit_does_not_judge_a_reading_of_the_past(home):
    home.configure(test={"above": 25})
    home.learn({"hall": readings(NOW - DAY, 100)})
    home.configure(test={"above": 15})
    assert home.run([]) == ([], {"hall": 100})


def test_hourly_means_do_not_make_live_readings_look_noisy(home):
    means = [(NOW - DAY - HOUR * i, value) for i, (_, value) in enumerate(readings(0, 1500, sd=0.04))]
    home.learn({"hall": means[::-1] + readings(NOW - DAY, 280)})
    assert "alarm" not in states(home.run(readings(NOW, 600))[0])


def test_rows_that_may_all_be_means_are_pointed_out(home):
    assert "if these are means" in home.learn({"hall": [(NOW - HOUR * i, 20.0) for i in range(50)]}).stderr


def test_newer_state_is_kept_unless_it_is_to_be_replaced(home):
    home.run(readings(NOW - HOUR, 10))
    before, old = home.state.read_bytes(), {"hall": readings(NOW - 5 * DAY, 1000)}
    done = home.learn(old)
    assert (done.exit_code, "kept as they are" in done.stderr, home.state.read_bytes()) == (0, True, before)
    home.learn(old, "--replace")
    assert home.run([])[1] == {"hall": 1000}


def test_a_stream_goes_on_from_whichever_knows_more_and_learns_nothing_twice(home):
    series = readings(NOW - 5 * DAY, 1000)
    home.run(series[:600], "hall")
    home.run(series[590:600], "loft")
    for _ in range(2):
        home.learn({"hall": series[500:], "loft": series[100:]})
        assert home.run([])[1] == {"hall": 1000, "loft": 900}


def test_a_standing_alarm_stands(home):
    home.configure(test={"above": 25})
    raised = home.run(readings(NOW - DAY, 20, mean=30))[0][-1]
    assert home.learn({"hall": readings(NOW - 2 * DAY, 500, mean=30)}).exit_code == 0
    rig = home.start(NOW)
    [held] = [json.loads(message.payload) for message in rig.ledger.retained()]
    assert (held, rig.seqs()) == (raised, {"hall": 500})


def test_a_sensor_that_was_retired_long_ago_is_left_out(home):
    done = home.learn({"hall": readings(NOW - 20 * DAY, 400, HOUR), "old": readings(NOW - 20 * DAY, 50)})
    assert ("fell silent" in done.stderr, home.run([])[1]) == (True, {"hall": 400})


def test_it_refuses_while_the_daemon_runs(home):
    running = home.start(NOW)
    done = home.learn({"hall": readings(NOW - DAY, 10)})
    assert (done.exit_code, "in use by another priorwatch" in done.stderr, running.seqs()) == (1, True, {})


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"tail": "sensor.hall_temperature,20,noon\n"}, "pass --skip-broken"),
        ({"fit": FIT[:4]}, "Add entity_id to `id`"),
        (
            {"fit": [*FIT[:4], "--where", "entity_id=sensor.hall_temperature"]},
            "name them with --id, --match or --stream",
        ),
        ({"fit": FIT[:2] + FIT[4:]}, "learning needs the rows' time"),
    ],
)
def test_a_failure_leaves_the_file_untouched(home, how, message):
    home.run(readings(NOW - 9 * DAY, 10))
    before = {path.name: path.read_bytes() for path in home.folder.glob("priorwatch.db*")}
    done = home.learn({"hall": readings(NOW - DAY, 20), "loft": readings(NOW - DAY, 21)}, **how)
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert {path.name: path.read_bytes() for path in home.folder.glob("priorwatch.db*")} == before


def test_an_interruption_leaves_no_file(home, monkeypatch):
    def interrupted(teacher):
        yield from teach(teacher)
        raise KeyboardInterrupt

    teach = Teacher.teach
    monkeypatch.setattr(Teacher, "teach", interrupted)
    assert home.learn({"hall": readings(NOW - DAY, 20)}).exit_code == 130
    assert [path.name for path in home.folder.glob("priorwatch.db*")] == ["priorwatch.db.lock"]


def test_messages_with_no_time_are_refused(home):
    (home.folder / "untimed.jsonl").write_text('{"topic": "s/hall", "payload": {"temperature": 20}}\n' * 9)
    done = CliRunner().invoke(app, ["learn", str(home.config), str(home.folder / "untimed.jsonl")])
    assert (done.exit_code, "`tst`" in done.stderr, home.state.exists()) == (2, True, False)


def test_an_export_need_not_hold_the_signal_of_a_pause(home):
    home.configure(pause={"value": "current", "is": {"below": 1}})
    assert "no row is paused" in home.learn({"hall": readings(NOW - DAY, 200)}).stderr
    assert home.run([])[1] == {"hall": 200}


def test_times_in_the_future_are_pointed_out_and_do_not_hold_up_live_readings(home):
    home.configure(test={"above": 25})
    assert "in the future" in home.learn({"hall": readings(NOW - DAY, 400)}).stderr
    assert states(home.run(readings(NOW + HOUR, 12, mean=30))[0])[-1] == "alarm"
