"""What users stored must open, whole, in every later release. Never rewrite these archives: add one.

1.zip is a generated town of 80 places, with a throwaway key, and one device that has joined it, fed a tally,
hidden a place, synced and refined. 2.zip is another, whose device has also forgotten, rated, saved and added
places. The device of 3.zip has also imported a date alone, a visit at midnight and two reviews, and has taken
the reviews back.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from deckg import Device
from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.service import serve
from deckg_server.simulation.town import generate_town


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("1.zip"), tmp_path)
    return tmp_path


def test_a_device_of_format_1_opens(stored):
    with Device(stored / "device") as device:
        status, privacy = device.status(), device.privacy()
        assert (status.name, status.check_ins, status.syncs, status.refined) == ("hibur-muloh", 14, 1, True)
        latest, outside = device.history(2)
        assert (latest.place_id, latest.at.isoformat()) == ("p7", "2026-05-04T08:30:00+03:00")
        assert (outside.place_id, outside.position) == (None, (58.9, 19.9))
        assert (privacy.epsilon_spent, [len(message.places) for message in privacy.messages]) == (4, [7, 7])
        assert any(pick.reason.startswith("Popular") for pick in device.recommend(60, new_only=True))
        assert {pick.place.category for pick in device.recommend(3, query="a pint")} == {"Nightlife > Pub"}
        device.check_in("p8")
        device.refine()


def test_a_city_of_format_1_is_rebuilt_and_served_to_its_device(stored):
    city = City(stored / "city")
    city.save(build_city("Generated Town", generate_town(80), previous=city.load()))
    with serve(city, port=0, mdns=False) as server, Device(stored / "device") as device:
        device.join(server.invite())
        device.sync()
        assert (device.status().name, device.status().pack_version, device.status().syncs) == (
            "hibur-muloh",
            2,
            2,
        )


@pytest.mark.parametrize("archive", ["1.zip", "2.zip", "3.zip"])
def test_a_migration_keeps_every_row(tmp_path, archive):
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path)

    def rows():
        with closing(sqlite3.connect(tmp_path / "device" / "device.db")) as db:
            db.row_factory = sqlite3.Row
            names = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
            return {name: [dict(row) for row in db.execute(f"SELECT * FROM {name}")] for name in names}

    before = rows()
    Device(tmp_path / "device").close()
    after = rows()
    after |= {"seats": after["participations"], "seat_places": after["places"]}
    for table in set(before) - {"revisions"}:
        assert len(after[table]) == len(before[table])
        assert all(old.items() <= new.items() for old, new in zip(before[table], after[table], strict=True))


@pytest.mark.parametrize("opened_before", [False, True])
def test_a_read_only_card_still_gives_its_history(stored, opened_before):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    home = stored / "device"
    if opened_before:
        Device(home).close()

    def deckg(*arguments):
        script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        command = [sys.executable, "-m", "deckg", "--home", home, *arguments]
        mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home]
        return subprocess.run([*mounted, *command], capture_output=True, text=True)

    assert len(json.loads(deckg("export").stdout)["check_ins"]) == 14
    assert len(json.loads(deckg("history", "--json").stdout)) == 14
    assert len(json.loads(deckg("recommend", "--json").stdout)) == 10
    assert "it is read-only" in deckg("check-in", "p8").stderr


def test_a_city_and_a_device_of_format_2_open(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("2.zip"), tmp_path)
    assert City(tmp_path / "city").load().pack.catalogue.zone == "Etc/GMT-1"
    with Device(tmp_path / "device") as device:
        status, privacy = device.status(), device.privacy()
        assert (status.check_ins, status.syncs, privacy.hidden, privacy.forgotten) == (7, 1, ["p1"], 1)
        said = {one.place.id: (one.liked, one.note) for one in device.opinions()}
        assert said == {"p3": (True, None), "p20": (False, None), "p21": (None, "By the window")}
        assert [place.name for place in device.added_places()] == ["Kiosk"]
        assert len(device.recommend()) == 10


def test_a_date_alone_and_a_rating_taken_back_keep_the_meaning_that_format_2_gave_them(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("2.zip"), tmp_path)
    midnight = datetime.fromisoformat("2024-06-14T00:00+01:00").timestamp()
    with closing(sqlite3.connect(tmp_path / "device" / "device.db")) as db, db:
        db.execute(
            "INSERT INTO sources (id, label, foreign_id, name, fixes, verdict, place_id, rating)"
            " VALUES (99, 'id:p30', 'p30', '', 1, 'id', 'p30', 0)"
        )
        db.execute(
            "INSERT INTO check_ins (place_id, at, utc_offset, source, fingerprint)"
            " VALUES ('p30', ?, 3600, 99, 1)",
            [midnight],
        )
    (tmp_path / "visits.csv").write_text("place_id,time,rating\np30,2024-06-14 12:00,1\n")
    with Device(tmp_path / "device") as device:
        assert device.import_history(tmp_path / "visits.csv").added == 0
        assert (device.history()[-1].at.hour, device.opinion("p30").liked) == (12, None)


def test_a_city_and_a_device_of_format_3_open(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("3.zip"), tmp_path)
    assert len(City(tmp_path / "city").load().pack.catalogue) == 80
    (tmp_path / "visits.csv").write_text(
        "place_id,time,rating\np30,2026-04-14 12:00,\np31,2026-04-15 12:00,1\np32,2026-04-16 12:00,1\n"
    )
    with Device(tmp_path / "device") as device:
        status = device.status()
        assert (status.check_ins, status.syncs, status.refined) == (9, 1, True)
        earliest = [(visit.place_id, visit.at.hour, visit.date_alone) for visit in device.history()[-2:]]
        assert earliest == [("p31", 0, False), ("p30", 0, True)]
        assert len(device.recommend()) == 10
        assert device.import_history(tmp_path / "visits.csv").added == 2  # p30's date gets its time
        assert {one.place.id: one.liked for one in device.opinions()} == {
            "p3": True,
            "p20": False,
            "p21": None,
        }
