"""`deckg-server build --checkins`."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deckg import Device
from deckg.protocol.noise import noise_variance
from deckg_server.catalogue import CheckIns, vouch_for_all
from deckg_server.city import City
from deckg_server.head_start import EPSILON, count_visitors
from tests.server.test_rebuilding import ROWS, build, pack, prior, refusal, run, write

PEOPLE = [f"person {n}" for n in range(40)]


@pytest.fixture
def _files(tmp_path, monkeypatch):
    """Everyone has been to a café twice, and to a casino, a pharmacy and a place that has gone."""
    monkeypatch.chdir(tmp_path)
    write("a.csv", [*ROWS, "Remedy,Pharmacy,60.3,24.9"])
    visits = (f"{person},{place}\n" for person in PEOPLE for place in ("p7", "p7", "p3", "p30", "gone"))
    Path("old.csv").write_text("Member,place_id\n" + "".join(visits))


def counts(town, people, places, seed):
    rng = np.random.default_rng(seed)
    return count_visitors(CheckIns(people, places), town, {"old id": "p1"}, rng).visitors


def test_all_visits_of_one_person_to_one_place_move_one_count_by_one(town):
    town = vouch_for_all(town)
    without = counts(town, PEOPLE, ["p0"] * 40, 0)
    with_them = counts(town, [*PEOPLE, *PEOPLE[:1] * 3], ["p0"] * 40 + ["p1", "p1", "old id"], 0)
    assert with_them == without | {"p1": without["p1"] + 1}


def test_places_that_nobody_visited_get_the_noise_of_the_stated_epsilon(town):
    town = replace(vouch_for_all(town), sensitive=np.zeros(len(town), bool))
    noise = np.array([list(counts(town, PEOPLE, ["p0"] * 40, seed).values())[1:] for seed in range(20)])
    assert math.log((noise == 0).sum() / (noise == 1).sum()) == pytest.approx(EPSILON, abs=0.1)
    assert noise.var() == pytest.approx(noise_variance(EPSILON, 1), rel=0.1)


@pytest.mark.usefixtures("_files")
def test_a_head_start_is_drawn_once_and_reaches_a_new_device():
    said = build("--places", "a.csv", "--checkins", "old.csv", "--column", "user_id=Member", "--vouch", "all")
    assert "40 people" in said and "ε = 2" in said and "40 of 200 check-ins" in said
    first = prior()
    assert first["p7"] == pytest.approx(40, abs=12) and "p30" not in first
    assert pack().prior.variance == noise_variance(EPSILON, 1)
    assert b"p30" not in City("town").head_start_path.read_bytes()
    with Device("home") as device:
        device.install(City("town").pack_path)
        assert "p7" in [pick.place.id for pick in device.recommend(2)]

    Path("old.csv").rename("other.csv")
    run("backup", "town", "backup.zip")
    shutil.rmtree("town")
    run("restore", "town", "backup.zip")
    assert "stays as it was counted" in build("--sensitive", "Casino")
    assert prior() == {place: count for place, count in first.items() if place not in ("p3", "p4")}

    assert "gives away ε once more" in refusal("--checkins", "other.csv")
    assert "one prior" in refusal("--prior", "other.csv")
    City("town").head_start_path.write_bytes(b"\xc1")
    assert "city.prior is damaged" in refusal()
    City("town").head_start_path.unlink()
    assert "city.prior is missing" in refusal()
    assert "40 people" in build("--checkins", "other.csv", "--dry-run")
    assert not City("town").head_start_path.exists()


@pytest.mark.usefixtures("_files")
def test_check_ins_with_other_ids_are_refused():
    Path("old.csv").write_text("user_id,place_id\n" + "".join(f"{person},4b2f\n" for person in PEOPLE))
    assert "such as 'p0', and their first is '4b2f'" in refusal("--places", "a.csv", "--checkins", "old.csv")
