"""What `check` says of hours, and of what no destination covers."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from priorwatch.cli import app

SHOPS = {"topic": "shops/+/+"}
OFFICE = "Mo-Fr 08:00-18:00"


def check(folder, monitor, **settings):
    config = folder / "config.yaml"
    config.write_text(json.dumps({"timezone": "UTC", "monitors": {"m": SHOPS | monitor}} | settings))
    return CliRunner().invoke(app, ["check", str(config)]).output


def to(**keys):
    return {"url": "json://127.0.0.1/a"} | keys


@pytest.mark.parametrize(
    ("pause", "words"),
    [
        ({"during": "Mon-Fri"}, "pause.during: is not how hours are spelled: write `Mo-Fr`"),
        ([{"during": OFFICE}, {"outside": "monday to friday 8am-6pm"}], "pause[1].outside: is not how hours are"),
        ({"outside": "Tues, Thurs 8-18"}, "write `Tu, Th 08:00-18:00`"),
        ({"outside": "weekdays 08.00–18.00"}, f"write `{OFFICE}`"),
        ({"outside": "Mo-Fr\xa008:00-18:00"}, f"write `{OFFICE}`"),
        ({"outside": "Mon-Fri 9-5"}, "write `Mo-Fr 09:00-17:00`"),
        ({"outside": f"{OFFICE} Sa 09:00-13:00;"}, f"write `{OFFICE}; Sa 09:00-13:00`"),
        ({"during": "Su[-1]; 12:00-13:00 off"}, "the last Sunday of the month; never from 12:00 to 13:00"),
        ({"during": "July 10-24"}, "write `Jul 10-24`"),
        ({"during": "2200-0700"}, "write `22:00-07:00`"),
        ({"during": "at night"}, "such as `22:00-07:00`"),
        ({"during": "sunset-sunrise"}, "the sun's times are not known"),
        ({"during": "Feb 30"}, "February has no day 30"),
        ({"during": "PH"}, "pause.during: `PH` needs the top-level key `country`"),
        ({"during": OFFICE, "outside": OFFICE}, "pause.outside: does not go with `during`"),
        ({"during": OFFICE, "topic": "a", "is": 1}, "pause.is: does not go with `during`"),
        ({"during": OFFICE, "at_most": "1h"}, "hours end by themselves"),
        ([{"during": OFFICE}, {"topic": "a"}], "pause[1].is: is required"),
        ([{"during": OFFICE}, {"topic": "+/+/+", "is": 1}], "pause[1].topic: has too many wildcards"),
        ({"outside": OFFICE}, "outside these hours (Monday to Friday from 08:00 to 18:00)"),
        ({"outside": "2020 Jul 10"}, "Warning: The hours of m pause it for all of the coming year"),
    ],
)
def test_hours(tmp_path, pause, words):
    assert words in check(tmp_path, {"pause": pause})


def test_a_country_must_be_known(tmp_path):
    assert "country: is no country whose public holidays are known" in check(tmp_path, {}, country="Swiss")


@pytest.mark.parametrize(
    ("monitor", "notify", "warning"),
    [
        ({}, [], ""),
        ({}, [to(during=OFFICE), to()], ""),
        ({"pause": {"outside": OFFICE}}, [to(during=OFFICE)], ""),
        ({}, [to(during="06:00-22:00"), to(during="22:00-06:00")], ""),
        ({"expect": ["north/1"]}, [to(streams="north/*")], ""),
        ({}, [to(during=OFFICE)], "No destination covers m for about 118 hours a week"),
        ({}, [to(during="24/7; Dec 25 off")], "24 hours a year"),
        ({}, [to(during="06:00-22:00"), to(during="22:00-06:00", streams="n/*")], "of m other than n/* for about 56"),
        ({}, [to(streams="north/*")], "No destination covers the streams of m other than north/*."),
        ({"expect": ["north/1", "west/1"]}, [to(streams="north/*")], "No destination covers m/west/1."),
        ({}, [to(severity="critical")], "No destination covers m."),
        ({"streams": {"a/1": {"severity": "info"}}}, [to()], "No destination covers m/a/1."),
        ({}, [to(), to(streams="north")], "No stream can match north in notify[1].streams"),
        ({}, [to(), to(during="2020 Jul 10")], "The hours of notify[1] do not come within a year"),
    ],
)
def test_gaps(tmp_path, monitor, notify, warning):
    output = check(tmp_path, monitor, notify=notify)
    assert ("is valid" in output, output.count("Warning"), warning in output) == (True, bool(warning), True), output


def test_the_chain_leaves_no_gap():
    output = CliRunner().invoke(app, ["check", str(Path(__file__).parents[2] / "examples/chain.yaml")]).output
    assert ("Saturday from 08:00 to 17:00; not on public holidays" in output, "Warning" in output) == (True, False)
