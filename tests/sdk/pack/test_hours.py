"""One instant gives one answer, whatever the device's own zone and however the time is written."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from deckg import Device
from deckg.cli import main
from deckg.pack.format import seal, unseal
from deckg.pack.hours import offsets_at, open_at
from deckg.pack.timetable import read_timetable
from deckg.reading.hours import typed_hours
from tests.operators import KEY, Entry, Operator

PLACES = [Entry("day", "Day", 0, hours="08:00-21:00"), Entry("night", "Night", 400, hours="21:00-03:00")]


@pytest.fixture(autouse=True)
def _a_fresh_pi(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def picks(folder, suffix, hour):
    """Of an owner who goes to Day at 9 and to Night at 22, in Helsinki, and writes those times so."""
    with Device(folder / suffix) as device:
        Operator(folder).publish(PLACES, device)
        for day in range(1, 9):
            for place, at in (("day", 9), ("night", 22)):
                device.check_in(place, at=datetime.fromisoformat(f"2026-01-0{day}T{at + hour:02}:00{suffix}"))
        at = datetime.fromisoformat(f"2026-01-09T{21 + hour}:30{suffix}")
        return [[(p.place.id, p.score) for p in device.recommend(at=at, open_only=o)] for o in (False, True)]


def test_hours_and_habits_follow_the_citys_clock(tmp_path):
    everything, open_only = picks(tmp_path, "+02:00", 0)
    assert (everything[0][0], [place for place, _ in open_only]) == ("night", ["night"])
    assert (
        picks(tmp_path, "Z", -2)
        == picks(tmp_path, "-05:00", -7)
        == picks(tmp_path, "", 0)
        == [everything, open_only]
    )


def test_a_time_of_day_is_the_citys(tmp_path):
    with Device(tmp_path / "home") as device:
        Operator(tmp_path).publish(PLACES, device)
        assert device.now().tzinfo == ZoneInfo("Europe/Helsinki")
    said = CliRunner().invoke(
        main, ["--home", str(tmp_path / "home"), "check-in", "Day", "--at", "9pm", "--json"]
    )
    assert (
        datetime.fromisoformat(json.loads(said.output)["at"]).astimezone(ZoneInfo("Europe/Helsinki")).hour
        == 21
    )


@given(st.lists(st.integers(0, 2**31)), st.sampled_from(["Europe/Helsinki", "Australia/Lord_Howe", "UTC"]))
def test_offsets_are_those_of_the_zone(seconds, zone):
    seconds += [1_774_745_999, 1_774_746_000]  # Helsinki's clocks go forward
    expected = [
        datetime.fromtimestamp(s, UTC).astimezone(ZoneInfo(zone)).utcoffset().seconds for s in seconds
    ]
    assert offsets_at(np.array([*seconds, np.nan]), ZoneInfo(zone)).tolist() == [*expected, 0]


BAR = "Mo-Th 16:00-24:00; Fr-Sa 16:00-04:00; Su 16:00-22:00"


@pytest.mark.parametrize(
    ("hours", "at", "expected"),
    [  # 5 July 2025 is a Saturday
        (BAR, "2025-07-06T01:00", True),
        (BAR, "2025-07-06T04:00", False),
        (BAR, "2025-07-07T01:00", False),
        (BAR, "2025-07-05T22:00Z", True),
        ("Sa 16:00-28:00; Su off", "2025-07-06T03:59", True),
        ("Mo-Su 16:00-04:00; Sa 16:00-22:00", "2025-07-06T01:00", False),
        ("Mo-Su 16:00-04:00; Sa 16:00-22:00", "2025-07-05T01:00", True),
        ("Mo-Su 16:00-04:00; PH off", "2025-12-07T01:00", False),
        ("Mo-Su 16:00-04:00; PH off", "2025-12-06T01:00", True),
        ("Mo-Fr 10:00-18:00; PH off", "2025-12-25T12:00", False),
        ("Mo-Fr 10:00-18:00; PH off", "2025-12-18T12:00", True),
        ("Mo-Fr 10:00-18:00; PH 12:00-14:00", "2025-12-25T11:00", False),
        ("Nov-Apr off", "2025-07-05T12:00", None),
        ("Nov-Apr off", "2025-12-05T12:00", False),
        ("sunrise-sunset", "2025-07-05T21:00", True),
        ("sunrise-sunset", "2025-12-05T17:00", False),
        ("Sa sunset-02:00; Su off", "2025-07-06T01:00", True),
        ("24/7", "2025-07-05T23:59", True),
        ("Mo-Su 00:00-24:00; Sa off", "2025-07-05T03:00", False),
        ("Mo-Su 00:00-24:00; Sa off", "2025-07-06T03:00", True),
        ("Sa, Su 09:00-16:00", "2025-07-05T03:00", False),
        ("Mo 09:00-12:00, 14:00-16:00", "2025-07-05T15:00", False),
        ("Mo-Sa", "2025-07-05T03:00", None),
        ('"by appointment; closed on Sa"', "2025-07-05T03:00", None),
        ('Mo-Fr 08:00-19:00 || "by appointment"', "2025-07-05T12:00", None),
        ("Mo-Fr 09:00\u201317:00;", "2025-07-04T03:00", False),
        ("Mon-Fri 9am-5pm", "2025-07-04T03:00", False),
        ("Mon-Fri 9am-5pm", "2025-07-04T16:59", True),
        ("ask the owner", "2025-07-04T03:00", None),
        ("", "2025-07-04T03:00", None),
    ],
)
def test_hours_are_read_as_mappers_mean_them(tmp_path, hours, at, expected):
    catalogue = Operator(tmp_path).pack([Entry("a", "A", 0, hours=hours)]).catalogue
    assert open_at(catalogue, 0, datetime.fromisoformat(at)) is expected


def test_hours_by_the_sun_are_unknown_where_it_does_not_set(tmp_path):
    catalogue = Operator(tmp_path).pack([Entry("a", "A", 0, hours="sunrise-sunset")]).catalogue
    lapland = replace(catalogue, lat=np.array([69.9]))
    nights = [datetime(2025, month, 15, 23, tzinfo=catalogue.clock) for month in (3, 6, 12)]
    assert [open_at(lapland, 0, night) for night in nights] == [False, None, None]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Monday to Friday 9:30 a.m. - 5 p.m.", "Mo-Fr 09:30-17:00"),
        ("Monday: 5:00 - 10:00\u202fPM, Tuesday: Closed", "Mo 17:00-22:00; Tu off"),
        ("9-5 weekdays, 11-2pm Sat & Sun", "Mo-Fr 09:00-17:00; Sa,Su 11:00-14:00"),
        ("Tues-Thurs 11.30-14.00, Thurs 18h-23h30", "Tu-Th 11:30-14:00, Th 18:00-23:30"),
        ("Mon-Sat 9am-6pm, closed Sundays", "Mo-Sa 09:00-18:00; Su off"),
        ("Closed Mon, Tue-Sun 10-18", None),
        ("Daily noon-midnight; public holidays closed", "Mo-Su 12:00-24:00; PH off"),
        ("Open 24 hours", "00:00-24:00"),
        ("Fri 8pm-2am", "Fr 20:00-02:00"),
        ("{'Monday': '7:0-20:0', 'Friday': '0900-1700'}", "Mo 07:00-20:00; Fr 09:00-17:00"),
        ("Fri 10-2", None),
        ("Fri 5-11", None),
        ("Mon-Fri 9am-5pm in summer", None),
        ("Mon 9-25", None),
    ],
)
def test_typed_hours_are_read_whole_or_not_at_all(typed, expected):
    if expected is None:
        assert read_timetable(typed) is None
    else:
        assert typed_hours(typed) == expected


WORDS = 'Mo Su PH Dec 25 - , ; || + / 9 09:00 48:00 am off open sunset (dawn-01:00) 24/7 "a" [-1]'


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " "]), max_size=9).map("".join), st.datetimes())
def test_any_hours_give_an_answer(text, at):
    timetable = read_timetable(text, "FI")
    assert timetable is None or timetable.is_open(at) in (True, False, None)


def test_a_pack_of_format_1_gets_its_country_from_its_places(tmp_path, monkeypatch):
    pack = Operator(tmp_path).pack(PLACES)
    with monkeypatch.context() as earlier:
        earlier.setattr("deckg.pack.format.FORMAT", 1)
        sealed = seal(replace(pack, catalogue=replace(pack.catalogue, zone="", country="")), KEY)
    assert unseal(sealed).open().catalogue.country == "FI"
