"""One instant gives one answer, whatever the device's own zone and however the time is written."""

import json
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from deckg import Device
from deckg.cli import main
from deckg.pack.hours import offsets_at
from tests.operators import Entry, Operator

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
