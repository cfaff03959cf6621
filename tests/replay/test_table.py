import gzip
import random
import tracemalloc
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from priorwatch.config.settings import Settings
from priorwatch.replay.recording import open_recording
from priorwatch.replay.table import sheet, sorting
from priorwatch.replay.table.dates import Order, moment
from priorwatch.replay.table.layout import needs
from priorwatch.replay.table.numbers import Numbers
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.table.rows import Table
from priorwatch.replay.terminal import Terminal

TIMED = {"value": "temp", "time": "time"}
VALUES = [-18.5, 1234.0, 0.125, 1200300.25, 7.0, -2.75, 21.5]
ROWS = [(datetime(2026, 3, 10, 9, 5) + timedelta(hours=19 * i), value) for i, value in enumerate(VALUES)]
CLEAN = [(f"{time.isoformat()}Z", value) for time, value in ROWS]
SWAP = str.maketrans(".,", ",.")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sheet, "BATCH", 3)


def table(header="time,temp", row="{0},{1}", rows=ROWS, number=str, end="\n"):
    return end.join([header, *(row.format(time, number(value)) for time, value in rows), ""])


FORMS = {
    "clean": table(),
    "tabs": table("time\ttemp", "{0}\t{1}"),
    "semicolons": table("time;temp", "{0};{1}"),
    "decimal commas": table("time;temp", "{0};{1}", number=lambda x: str(x).translate(SWAP)),
    "quoted decimal commas": table(row='{0},"{1}"', number=lambda x: str(x).translate(SWAP)),
    "thousands commas": table(row='{0},"{1}"', number=lambda x: f"{x:,}".removesuffix(".0")),
    "thousands points": table("time;temp", "{0};{1}", number=lambda x: f"{x:,}".removesuffix(".0").translate(SWAP)),
    "thousands apostrophes": table(number=lambda x: f"{x:,}".replace(",", "’")),
    "byte order mark": "\ufeff" + table(end="\r\n"),
    "old Mac": table(end="\r"),
    "titles": 'sep=,\n"Cold" room\ntemp\nLogger,7\n\n' + table(),
    "empty rows": table(end="\n\n,\n"),
    "units and a note": table("time,temp\nUTC,°C") + "End of report\n",
    "header case and blanks": table(" Time , TEMP ", "{0} , {1} "),
    "other columns": table("n,temp,,time,note", '1,{1},,{0},"a,\nb",,'),
    "two files joined": table(rows=ROWS[:3]) + table(rows=ROWS[3:]),
    "day first": table(row="{0:%d/%m/%Y %H:%M},{1}"),
    "dots": table(row="{0:%d.%m.%y %H:%M:%S},{1}"),
    "month first": table(row="{0:%m/%d/%Y %I:%M %p},{1}"),
    "year first": table(row="{0:%Y/%m/%d %H:%M},{1}"),
    "month names": table(row='"{0:%a, %b %d, %Y %H:%M} GMT",{1}'),
    "compact": table(row="{0:%Y%m%d%H%M%S},{1}"),
    "epoch ms": table(rows=[(int(time.replace(tzinfo=UTC).timestamp() * 1000), x) for time, x in ROWS]),
    "date and time apart": table("Date,Time,temp", "{0:%d/%m/%Y},{0:%H:%M},{1}"),
    "tables with other columns": table(rows=ROWS[:3])
    + "\n#group,a,b,c\n"
    + table("n,Temp,time", "7,{1},{0}", ROWS[3:]),
    "gzip": gzip.compress(table().encode()),
    "newest first": table(rows=ROWS[::-1]),
    "unsorted": table(rows=random.Random(1).sample(ROWS, len(ROWS))),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(replay, form):
    done = replay(FORMS[form], **TIMED)
    assert (done.status, done.readings()) == (0, CLEAN)
    assert "in.csv" not in done.err


@pytest.mark.parametrize("step", [10, 30, 60])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("start", [datetime(2025, 10, 25, 22, tzinfo=UTC), datetime(2025, 3, 29, 22, tzinfo=UTC)])
def test_local_times_across_daylight_saving(replay, start, direction, step):
    times = [start + timedelta(minutes=minutes) for minutes in range(0, 360, step)]
    rows = [(time.astimezone(ZoneInfo("Europe/Zurich")), sensor) for time in times for sensor in "ab"]
    text = table("time,id,temp", "{0:%Y-%m-%d %H:%M},{1},1", rows[::direction])
    done = replay(text, timezone="Europe/Zurich", id="id", **TIMED)
    assert done.times() == [f"{time:%Y-%m-%dT%H:%M:%S}Z" for time in times for _ in "ab"]


def test_rows_of_one_time_keep_their_order_in_a_file_with_the_newest_first(replay):
    assert replay("time,temp\n200,4\n200,3\n100,2\n100,1\n", **TIMED).values() == [1, 2, 3, 4]


def test_rows_are_a_second_apart_unless_a_time_is_named(replay):
    done = replay(table(), value="temp")
    assert done.times() == [f"1970-01-01T00:00:0{i}Z" for i in range(7)]
    assert "if column 'time' is their time, name it with --time" in done.err
    assert replay(table(), "--time", "time", value="temp").readings() == CLEAN


def test_a_row_with_no_time_follows_the_row_before(replay):
    done = replay("time,temp\n,0\n100,1\n,2\n,3\n200,4\n", **TIMED)
    assert [time[14:19] for time in done.times()] == ["01:39", "01:40", "01:41", "01:42", "03:20"]
    assert "in.csv:2: rows with no time" in done.err


def test_a_doubtful_date_far_below_iso_ones_is_not_guessed(replay):
    assert "pass --day-first or --month-first" in replay(table() + "03/04/2026,1\n", **TIMED).err


@pytest.mark.parametrize(
    ("heading", "hour"), [("Date Time, GMT-07:00", 16), ("time_utc", 9), ("Time (Asia/Tokyo)", 0), ("Date/Time", 8)]
)
def test_a_zone_in_the_heading_counts(replay, heading, hour):
    done = replay(f'"{heading}",temp\n2026-06-15 09:00,1\n', timezone="Europe/London", value="temp", time=heading)
    assert done.times() == [f"2026-06-15T{hour:02}:00:00Z"]


def test_a_spreadsheets_day_numbers_are_local_dates(replay):
    done = replay("time;temp\n46095,395833333;1\n46096;2\n", timezone="Europe/Zurich", **TIMED)
    assert done.times() == ["2026-03-14T08:30:00Z", "2026-03-14T23:00:00Z"]
    assert "taken as a spreadsheet's days" in done.err


@pytest.mark.parametrize(("column", "step"), [("entity_id", 7), ("Raum", 0)])
def test_several_sensors_with_no_id_are_an_error(replay, column, step):
    rows = [f"{100 * i + step * k},1,{name}" for k, name in enumerate(["hall", "loft"]) for i in range(9)]
    text = "\n".join([f"time,temp,{column}", *rows])
    done = replay(text, **TIMED)
    assert (done.status, f"Add {column} to `id`" in done.err) == (2, True)
    assert replay(text, id=column, **TIMED).status == 0


def test_other_columns_of_readings_and_of_modes_are_no_sensors(replay):
    rows = [f"{100 * i},1,{21 + i % 2},{21.5 + i % 2},{['ok', 'idle'][i % 2]}" for i in range(30)]
    assert replay("\n".join(["time,temp,room,probe,device_status", *rows]), **TIMED).status == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(table().encode())[:-9], "a gzip file that is cut short"),
        (b"PK\x03\x04\x14", "is a workbook"),
        ('tele/a/SENSOR {"temp":1}\n' * 3, "record with -F %j"),
        ("time,temp,room\n1,1,a\ntime,temp\n2,1\n", ":3: another table starts here, and it has no column 'room'"),
        (f"time,room,Temp {'x' * 60})\n", f"'Temp {'x' * 60})'"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(replay, data, message):
    done = replay(data, id="room" if "room" in str(data) else [], **TIMED)
    assert (done.status, done.out, message in done.err) == (2, "", True)


def test_states_and_pauses_come_from_columns_of_words(replay):
    text = "door,temp,mode\nclosed,1,cool\nOPEN,2,Defrost\nunavailable,3,cool\n"
    assert replay(text, value="door", test={"kind": "equals", "to": "open"}).values() == ["closed", "OPEN"]
    assert replay(text, value="temp", pause={"value": "mode", "is": "defrost"}).values() == [1, 3]
    assert replay("leak\nTRUE\n0\n", value="leak", test={"to": True}).payloads("decision")[0]["decision"] == "H1"


def test_one_column_with_decimal_commas(replay):
    assert replay("temp\n21,5\n22\n", value="temp").values() == [21.5, 22]


def test_headers_satisfy_paths(replay):
    text = "a.b,a.PM2.5,v[1],kind,Room Name\n1,2,3,x,hall\n4,5,6,y,hall\n"
    done = replay(text, value=["a.b", 'a."PM2.5"', "v[1]"], where={"kind": "y"}, id="room_name", each="records")
    assert [(d["stream"], d["value"]) for d in done.payloads("decision")] == [("hall", [4, 5, 6])]


def test_cells_that_are_no_number_are_the_engines_to_judge(replay):
    done = replay("temp;x\n21,5 °C;\nNaN;\n;1\n-127;\n#DIV/0!;\n", value="temp", unit="°C", invalid=[-127])
    assert (done.status, done.values()) == (0, [21.5])
    assert "2 (no value), 1 (listed as invalid)" in done.err
    assert "rejected   1, the last: '#DIV/0!' is not a number" in done.err


@pytest.mark.parametrize(
    ("data", "message", "options", "reading"),
    [
        (
            "time,temp\n03/04/2026,1\n",
            "in.csv:2: the date '03/04/2026' can be read in more than one way, and no other row settles it: "
            "pass --day-first or --month-first",
            ["--month-first"],
            ("2026-03-04T00:00:00Z", 1),
        ),
        ("time,temp\n26-03-14,1\n", "--day-first or --year-first", ["--year-first"], ("2026-03-14T00:00:00Z", 1)),
        (
            'time,temp\n0,"1,234"\n',
            "in.csv:2: the comma in '1,234', column 'temp', may mark decimals or thousands: "
            "pass --decimal point or --decimal comma",
            ["--decimal", "point"],
            ("1970-01-01T00:00:00Z", 1234),
        ),
        (b"time,temp,\xb0C\n0,1,\n", "in.csv: is not UTF-8 text", ["--encoding=cp1252"], ("1970-01-01T00:00:00Z", 1)),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(replay, data, message, options, reading):
    done = replay(data, **TIMED)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert replay(data, *options, **TIMED).readings() == [reading]


def test_a_doubtful_point_among_semicolons_is_read_as_decimals_with_a_warning(replay):
    done = replay("temp;x\n1.234;\n", value="temp")
    assert done.values() == [1.234]
    assert "taken as decimals, unless you pass --decimal comma" in done.err
    assert replay("temp;x\n1.234;\n", "--decimal", "comma", value="temp").values() == [1234]


@pytest.mark.parametrize(
    ("data", "monitor", "message"),
    [
        ("Title\nwhen;t\n1;2\n", TIMED, ":2: no column 'temp', for `value` of monitor m; the columns are 'when', 't'"),
        ("a,b\n1,2\n", {}, "`value` of monitor m has to name a column, as a row is no bare number; the columns are"),
        ("time,Temp,TEMP\n", TIMED, "columns 2 and 3 are each named 'temp'"),
        ("a,a.b\n", {"value": ["a", "a.b"]}, "the config reads column 'a.b' as part of another"),
        ("\n", TIMED, "in.csv: has no rows"),
    ],
)
def test_columns_that_do_not_fit_the_config(replay, data, monitor, message):
    done = replay(data, **monitor)
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("150,21,5", "3 cells under 2 headings"),
        ("Total,99", "'Total' is not a time"),
        ("10:30,99", "'10:30' is not a time"),
        ("March 2026,99", "'March 2026' is not a time"),
        ("1.76E+09,99", "the time '1.76E+09' has lost its last digits"),
        ('150,"9\n160,"8"', "a quote opens here and is not closed properly, so lines 3 to 4"),
    ],
)
def test_a_broken_row_is_named_once_and_left_out(replay, row, cause):
    done = replay(f"time,temp\n100,1\n{row}\n200,2\n", **TIMED)
    assert (done.status, done.values()) == (2, [1, 2])
    assert done.err.count(f"in.csv:3: {cause}") == 1


@pytest.mark.parametrize("before", range(7))
def test_lines_are_counted_through_cells_that_span_several(replay, before):
    rows = [f'{100 + i},{i},"{"a note" + i % 3 * chr(10)}"' for i in range(before)]
    start = "\n".join(["time,temp,note", *rows, ""])
    done = replay(f'{start}150,"9"9,\nTotal,99,\n200,50,\n', **TIMED)
    line = start.count("\n") + 1
    assert done.values() == [*range(before), 50]
    assert f"in.csv:{line}: ',' expected after" in done.err and f"in.csv:{line + 1}: 'Total' is not" in done.err


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "BATCH", 200)
    monkeypatch.setattr(sorting, "RUN_CELLS", 800)
    monkeypatch.setattr(sorting, "MOST_RUNS", 4)
    engine = Settings.model_validate({"monitors": {"m": {"topic": "s", **TIMED}}}, context=Path()).engine()

    def peak(rows):
        path = tmp_path / "in.csv"
        path.write_text(table(rows=[(1_750_000_000 + i % 999, 1.5) for i in range(rows)]))
        tracemalloc.start()
        with open_recording(path, "utf-8", Terminal()) as recording:
            batches = Table(recording, needs(engine), engine.zone, TableOptions()).batches("")
            assert sum(len(times) for _, times in batches) == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) * 1.2 > peak(16_000)


@given(st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_survive_any_separators(numbers, marks):
    cells = [f"{number:,}".translate(str.maketrans(",.", marks)) for number in numbers]
    column = Numbers()
    column.see(cells, range(len(cells)), "x")
    column.settle(None, None, recording=None)
    assert column.read(cells) == list(map(float, numbers))


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2069, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d.%m.%y, %H:%M:%S", "%d-%b-%Y %I:%M:%S %p", "%a %b %d %H:%M:%S %Y"]),
)
def test_dates_survive_any_spelling(time, form):
    assert moment(time.strftime(form), Order.DAY_FIRST) == time.replace(microsecond=0)


PIECES = [
    *',;\t"\n\n\n.-:/ \0e',
    "1",
    "12",
    "345",
    "2026",
    "2026-03-04",
    "9999-12-31",
    "10:30",
    "May",
    "pm",
    "+99",
    "²",
]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*PIECES, ",1\n"]), max_size=60).map("".join))
def test_no_table_crashes_it(replay, body):
    assert replay(f"time,temp\n{body}", **TIMED).status in (0, 2)


@pytest.mark.parametrize(
    ("heading", "time"),
    [
        ("Time UTC−03:00", "12:00"),
        ("Time (UTC - 5)", "14:00"),
        ("Time_UTC_-5", "14:00"),
        ("Time +02:00", "07:00"),
        ("Time (UTC+5.5)", "03:30"),
        ("Time (Z)", "09:00"),
    ],
)
def test_an_offset_counts_however_it_is_spelled(replay, heading, time):
    done = replay(f"{heading},temp\n2026-06-15 09:00,1\n", "--time", heading, timezone="Asia/Tokyo", value="temp")
    assert done.times() == [f"2026-06-15T{time}:00Z"]


def test_a_zone_in_a_title_is_mentioned_only_if_the_times_have_none(replay):
    assert "mentions UTC-07:00" in replay("Zone: GMT-07:00\ntime,temp\n2026-06-15 09:00,1\n", **TIMED).err
    assert "mentions" not in replay("Zone: GMT-07:00\ntime,temp\n2026-06-15 09:00Z,1\n", **TIMED).err


def sensors(**minutes):
    rows = [f"{name},{1750000000 + 60 * minute},1\n" for name, some in minutes.items() for minute in some]
    return "entity_id,time,temp\n" + "".join(rows)


def test_a_second_sensor_that_starts_late_is_noticed(replay):
    done = replay(sensors(a=range(0, 3200, 2), b=range(2401, 3200, 2)), "--only", "alarm", **TIMED)
    assert (done.status, "Add entity_id to `id`" in done.err) == (2, True)


def test_a_sensor_that_follows_another_is_mentioned(replay):
    done = replay(sensors(a=range(6), b=range(6, 12)), **TIMED)
    assert (done.status, "entity_id is both 'a' and 'b'" in done.err) == (0, True)


def test_rows_that_only_their_values_tell_apart_are_mentioned(replay):
    rows = "".join(f"{1750000000 + 60 * (i // 2)},{i % 2}\n" for i in range(12))
    assert "6 rows repeat the time of another" in replay(f"time,temp\n{rows}", **TIMED).err
