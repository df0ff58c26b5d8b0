"""The owner goes on using the device during an import, and all ends as if the two had taken turns."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from deckg.errors import DiskFullError, InputError
from deckg.history import importer
from tests.sdk.history.street import NOON, OUTING, export, spot, stay, swarm

DAY = 86_400
LUNCHES = [swarm("Kappeli", 0, 1718000000 + day * DAY) for day in range(3)]
COFFEE = swarm("Café Yksin", 1_000, int(NOON.timestamp()) + 20 * DAY)


@pytest.fixture
def import_during(device, tmp_path, monkeypatch):
    """Imports some entries, and calls one more of `actions` in each attempt. Gives the number of attempts."""

    def run(entries, *actions):
        attempts, match_sources = [], importer.match_sources

        def interrupted(*arguments):
            attempts.append(actions[len(attempts) :])
            monkeypatch.setattr(importer, "match_sources", match_sources)  # the action may match too
            for action in attempts[-1][:1]:
                action()
            monkeypatch.setattr(importer, "match_sources", interrupted)
            match_sources(*arguments)

        monkeypatch.setattr(importer, "match_sources", interrupted)
        device.import_history(export(tmp_path, *entries))
        return len(attempts)

    return run


def places(device):
    return [visit.place_id for visit in device.history()[::-1]]


def test_a_check_in_neither_waits_nor_sees_a_part_nor_makes_the_import_start_again(device, import_during):
    made = []

    def check_in():
        made.append(device.check_in("hotel"))
        device.like("hotel")
        assert places(device) == ["hotel"]

    assert import_during(LUNCHES, check_in) == 1
    assert places(device) == [*["kappeli"] * 3, "hotel"]
    assert device.undo(made[0].id).place_id == "hotel"


def test_a_place_that_is_forgotten_meanwhile_stays_out(device, import_during):
    import_during([*LUNCHES, COFFEE], lambda: device.forget("kappeli"))
    assert places(device) == ["lone"]
    assert not any(b"Kappeli" in file.read_bytes() for file in device.home.glob("device.db*"))


def test_what_is_erased_meanwhile_does_not_come_back_from_the_draft(device, import_during, tmp_path):
    device.import_history(export(tmp_path, *LUNCHES))
    import_during([COFFEE], device.forget_everything)
    assert [doubt.name for doubt in device.doubts(everything=True)] == ["Café Yksin"]


def test_visits_get_the_ids_of_a_pack_that_comes_meanwhile(device, packs, import_during):
    import_during(LUNCHES, lambda: device.install(packs[1]))
    assert places(device) == ["renumbered"] * 3


def test_visits_follow_a_doubt_that_is_settled_meanwhile(device, import_during, tmp_path):
    device.import_history(export(tmp_path, stay(2_010)))
    [doubt] = device.doubts()
    import_during([stay(2_010, "2024-06-17T12:00+03:00")], lambda: device.settle(doubt.id, "twin-b"))
    assert places(device) == ["twin-b"] * 2


def test_visits_find_a_place_that_is_added_meanwhile(device, import_during):
    import_during([swarm("Mökki", 9_000)], lambda: device.add_place("Mökki", spot(9_000)))
    assert places(device) == [device.added_places()[0].id]


def test_a_stay_that_a_tracker_reports_meanwhile_counts_once(device, import_during):
    import_during([stay(1_000, "2024-06-14T12:10+03:00")], lambda: device.add_positions(OUTING))
    assert places(device) == ["lone", None]


def test_others_wait_in_the_end_so_that_the_import_finishes(device, import_during):
    def check_in_by_position():
        device.check_in(position=spot(4_000), at=NOON + timedelta(days=100))

    def is_locked():
        db = sqlite3.connect(device.home / "device.db", timeout=0)
        with closing(db), pytest.raises(sqlite3.OperationalError, match="locked"):
            db.execute("BEGIN IMMEDIATE")

    assert import_during(LUNCHES, check_in_by_position, check_in_by_position, is_locked) == 3
    assert len(device.history()) == 5


def test_a_failure_stores_nothing(device, import_during):
    def fail():
        raise InputError("stopped")

    with pytest.raises(InputError, match="stopped"):
        import_during(LUNCHES, fail)
    assert (device.history(), device.doubts(everything=True)) == ([], [])


def test_a_draft_that_fills_its_disk_says_where_room_is_needed(device, tmp_path, monkeypatch):
    def fill(store, catalogue):
        store.query("PRAGMA temp.max_page_count=1")
        store.query("UPDATE sources SET name = hex(zeroblob(100000))")

    monkeypatch.setattr(importer, "match_sources", fill)
    with pytest.raises(DiskFullError, match="TMPDIR"):
        device.import_history(export(tmp_path, *LUNCHES))
    assert device.history() == []
