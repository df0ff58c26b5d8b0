import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.reading.values import (
    date_order,
    parse_degrees,
    parse_number,
    parse_position,
    parse_time,
    parse_zone,
    usable_position,
    zone_at,
)


@pytest.mark.parametrize(
    "text",
    ["-60.175", "-60,175", "−60.175", "-6.0175e1", "60.175° S", "S 60.175", "60°10'30\"S", "60°10.5'W"],
)
def test_spellings_of_a_coordinate(text):
    assert parse_degrees(text) == pytest.approx(-60.175)


def test_a_mark_that_may_group_thousands_is_not_guessed():
    assert parse_number("1,25") == 1.25
    assert parse_number("1.200") == 1.2
    with pytest.raises(ValueError, match="ambiguous"):
        parse_number("1,200")
    with pytest.raises(ValueError, match="ambiguous"):
        parse_number("1.200", decimal_comma=True)


@pytest.mark.parametrize(
    "text",
    [
        *("60.5, -24.5", "60.5,-24.5", "60,5; -24,5", "60.5 -24.5", "(60.5, -24.5)", "geo:60.5,-24.5;u=9"),
        *("POINT (-24.5 60.5)", "60.5° N 24.5° W", "60°30'N, 24°30'W"),
    ],
)
def test_spellings_of_a_position(text):
    assert parse_position(text) == (60.5, -24.5)


def test_positions():
    assert all(map(math.isnan, usable_position(0, 0) + usable_position(math.nan, 24.9)))
    with pytest.raises(ValueError, match="swapped"):
        usable_position(121.5, 31.2)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-06-15T09:30", "2024/6/15 9:30", "15.6.2024 9.30", "15/06/24 09:30:00", "6/15/2024 9:30 AM"),
        *(
            "15 June 2024 9:30",
            "Jun 15, 2024, 9:30 am",
            "20240615T0930",
            "2024年6月15日 9:30",
            "45458.3958333333",
            "15. Juni 2024 um 9:30",
            "15 juin 2024 à 9h30",
            "15.6.2024 klo 9.30",
            "2024년 6월 15일 오전 9:30",
            "20240615093000",
            "45458 09:30",
        ),
    ],
)
def test_spellings_of_a_local_time(text):
    when = parse_time(text)
    assert (when.isoformat(), when.tzinfo) == ("2024-06-15T09:30:00", None)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024-06-15T09:00:00.000Z",
            "2024-06-15 12:00+0300",
            "2024-06-15 12:00 GMT+3",
            "2024-06-15 09:00 UTC",
        ),
        *("1718442000", "1718442000000", "Sat Jun 15 09:00:00 +0000 2024"),
        "Sat Jun 15 2024 12:00:00 GMT+0300 (Eastern European Summer Time)",
    ],
)
def test_spellings_of_an_instant(text):
    assert parse_time(text) == datetime(2024, 6, 15, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "12:30",
        "June 2024",
        "2024-02-30",
        "2024-06-15 12:00 CST",
        "17",
        "1900-01-01",
        "14." + "4" * 40 + ".3.3Z",
    ],
)
def test_partial_and_impossible_times_are_refused(text):
    with pytest.raises(ValueError, match="is not"):
        parse_time(text)


def test_day_and_month_are_told_apart_only_on_evidence():
    with pytest.raises(ValueError, match="day or the month"):
        parse_time("03/04/2024")
    assert parse_time("03/04/2024", lambda: True).month == 4
    assert parse_time("03/04/2024", lambda: False).month == 3
    assert date_order(["03/04/2024", "2024-03-25"]) is None
    assert date_order(["03/04/2024", "03/25/2024"]) is False
    assert date_order(["03.04.2024"]) is True
    with pytest.raises(ValueError, match="one order"):
        date_order(["25/03/2024", "03/25/2024"])


@pytest.mark.parametrize("text", ["-06:00", "-0600", "-360", "-6", "UTC-6", "America/Regina"])
def test_spellings_of_a_zone(text):
    assert datetime(2024, 1, 1, tzinfo=parse_zone(text)).utcoffset() == timedelta(hours=-6)


def test_zone_of_a_position():
    assert zone_at(60.17, 24.94).key == "Europe/Helsinki"


@given(st.text("0123456789:./-+, TZeapm°'N", max_size=30) | st.text())
def test_nothing_but_value_errors(text):
    for parse in (parse_number, parse_degrees, parse_time, parse_zone):
        with suppress(ValueError):
            parse(text)
