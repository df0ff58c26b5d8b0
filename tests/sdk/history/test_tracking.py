import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from deckg import Device, Fix
from deckg.errors import InputError
from tests.sdk.history.street import NOON, OUTING, spot, track


def exported(device):
    return json.loads(device.export())


def stays(device):
    """The place of each, and its length to the nearest five minutes."""
    return [(one["place_id"], 5 * round(one["minutes"] / 5)) for one in exported(device)["check_ins"]]


def waiting(device):
    return [fix for fix in exported(device)["records"]["fixes"] if fix["lat"] is not None]


def test_stays_become_visits_and_doubts(device):
    cafe, shop = device.add_positions(OUTING)
    assert (cafe.name, cafe.confirmed, f"{cafe.at:%H%z}") == ("Café Yksin", False, "12+0300")
    assert shop.place_id is None
    assert [doubt.verdict for doubt in device.doubts()] == ["position", "doubt"]
    assert stays(device) == [("lone", 40), (None, 20)]


@pytest.mark.parametrize("seed", range(6))
def test_order_repeats_and_restarts_change_nothing(device, seed):
    shuffler, size = random.Random(seed), (3, 17, 60)[seed % 3]
    batches = [OUTING[i : i + size] for i in range(0, len(OUTING), size)]
    batches += shuffler.sample(batches, 3)
    shuffler.shuffle(batches)
    for batch in batches:
        with Device(device.home) as restarted:
            restarted.add_positions(batch)
    assert stays(device) == [("lone", 40), (None, 20)]


def test_a_visit_grows_and_keeps_its_number(device):
    added = [visit for fix in OUTING[:160] for visit in device.add_positions([fix])]
    assert [visit.id for visit in added] == [visit.id for visit in device.history()] == [1]
    assert stays(device) == [("lone", 40)]


def test_a_late_batch_parts_what_looked_like_one_stay(device):
    day = track((20, 1_000), (10, 1_000, 1_800), (10, 1_800, 1_000), (20, 1_000))
    device.add_positions(day[:60] + day[120:])
    assert stays(device) == [("lone", 60)]
    device.add_positions(day[60:120])
    assert stays(device) == [("lone", 20), ("lone", 20)]


def test_wild_fixes_and_silence_indoors_do_not_part_a_stay(device):
    fixes = track((10, 200, 1_000), (8, 1_000), (1, 1_700), (6, 1_000), (45,), (10, 1_120, 1_900))
    device.add_positions([*fixes, Fix(NOON + timedelta(minutes=40), *spot(3_000), 900)])
    assert stays(device) == [("lone", 60)]


def test_creeping_along_is_no_stay(device):
    device.add_positions(track((40, 700, 1_000), (30, 1_000), every=60))
    assert [place_id for place_id, _ in stays(device)] == ["lone"]


def test_a_night_is_private(device):
    evening = datetime(2024, 6, 14, 19, tzinfo=UTC)
    for fix in track((9 * 60, 1_000), start=evening, every=1_800):
        device.add_positions([fix])
    assert [(doubt.verdict, doubt.place_id) for doubt in device.doubts(everything=True)] == [
        ("private", None)
    ]


def test_the_way_between_stays_is_not_kept(device):
    device.add_positions(OUTING)
    for low, high in ((700, 900), (1_100, 1_900), (2_100, 3_100)):
        assert not [fix for fix in waiting(device) if spot(low)[1] < fix["lon"] < spot(high)[1]]


def test_fixes_wait_for_a_day_and_a_repeat_after_that_adds_nothing(device, monkeypatch):
    device.add_positions(OUTING[:100])
    assert waiting(device)
    later = time.time() + 24 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    with Device(device.home) as restarted:
        assert exported(restarted)["records"]["fixes"] == []
    device.add_positions(OUTING[50:])
    assert stays(device) == [("lone", 40), (None, 20)]


@pytest.mark.parametrize(
    ("own_clock", "trackers", "kept"),
    [
        ("2026-06", "2040-06", 0),
        ("2026-06", "2026-12", 1),
        ("1970-01", "2026-06", 1),
        ("2040-06", "2026-06", 1),
    ],
)
def test_a_stay_is_kept_unless_a_clock_that_is_set_puts_it_a_year_ahead(
    device, tmp_path, monkeypatch, caplog, own_clock, trackers, kept
):
    now, start = (datetime.fromisoformat(f"{month}-02T09:00Z") for month in (own_clock, trackers))
    monkeypatch.setattr(time, "time", now.timestamp)
    assert len(device.add_positions(track((30, 1_000), start=start))) == kept
    assert ("check the clocks" in caplog.text) == (not kept)
    rows = (f"{fix.at},{fix.lat},{fix.lon}\n" for fix in track((30, 4_000), start=start + timedelta(days=1)))
    (tmp_path / "logger.csv").write_text("time,lat,lon\n" + "".join(rows))
    assert device.import_history(tmp_path / "logger.csv").added == kept


def test_an_undone_stay_does_not_come_back(device):
    cafe, _ = device.add_positions(OUTING[:-1])
    device.undo(cafe.id)
    device.add_positions(OUTING)
    assert stays(device) == [(None, 20)]


def test_forgetting_reaches_the_fixes_and_later_stays(device):
    def at_the_cafe():
        return [fix for fix in waiting(device) if abs(fix["lon"] - spot(1_000)[1]) < 1e-4]

    device.add_positions(track((3, 1_000)))
    assert at_the_cafe()
    device.forget("Café Yksin")
    assert not at_the_cafe()
    assert device.add_positions(track((30, 1_000), start=NOON + timedelta(hours=2))) == []
    assert not at_the_cafe() and not device.history()
    device.add_positions(track((3, 4_000), start=NOON + timedelta(hours=4)))
    device.forget_everything()
    assert exported(device)["records"]["fixes"] == []


def test_stays_from_before_the_first_pack_are_matched_by_it(packs, tmp_path):
    with Device(tmp_path / "bare") as device:
        device.add_positions(OUTING)
        device.install(packs[0])
        assert stays(device) == [("lone", 40), (None, 20)]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Fix(NOON, 91, 200), "is not a position"),
        (Fix("noon", 60, 25), "time must be a datetime"),
        (Fix(NOON, 60, 25, "good"), "accuracy must be a number"),
        ((NOON, 60, 25), "must be a deckg.Fix"),
    ],
)
def test_a_bad_fix_refuses_its_batch(device, bad, message):
    with pytest.raises(InputError, match=message):
        device.add_positions([*OUTING, bad])
    assert not device.history() and not waiting(device)
