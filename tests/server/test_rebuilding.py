"""`deckg-server build`, run again on a city that devices already have."""

import json
import shutil
from itertools import cycle
from pathlib import Path

import pytest
from click.testing import CliRunner

from deckg import Device
from deckg_server.build import build_city
from deckg_server.catalogue import read_places
from deckg_server.city import City
from deckg_server.cli import main

HEADER = "id,name,category,lat,lon\n"
ROWS = [f"Place {n},{'Casino' if n in (3, 4) else 'Café'},{60.1 + n / 200},24.9" for n in range(30)]
PRIOR = {"p1": 7.5, "p2": -0.5}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def build(*options):
    result = run("build", "town", *options)
    assert result.exit_code == 0, result.output
    return result.output


def refusal(*options):
    before = files()
    result = run("build", "town", *options)
    assert (result.exit_code, files()) == (1, before)
    return result.output


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def write(name, rows, first=0, more=""):
    lines = "".join(f"p{n},{row}\n" for n, row in enumerate(rows, first))
    Path(name).write_text(f"{HEADER.strip()}{more}\n{lines}")


def pack():
    return City("town").load().pack


def marked():
    catalogue = pack().catalogue
    return {name for name, is_marked in zip(catalogue.names, catalogue.sensitive, strict=True) if is_marked}


def prior():
    return {i: count for i, count in zip(pack().catalogue.ids, pack().prior.counts, strict=True) if count}


@pytest.fixture(autouse=True)
def _sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.csv", ROWS)
    Path("prior.json").write_text(json.dumps({"format": 1, "privacy": {"epsilon": 1}, "visitors": PRIOR}))


def test_a_build_says_whose_holidays_it_keeps_and_counts_unreadable_hours():
    hours = cycle(["Mon-Fri 9am-5pm", "24/7", "", "ask", "ask"])
    write("a.csv", [f"{row},{next(hours)}" for row in ROWS], more=",hours")
    said = build("--places", "a.csv", "--country", "se")
    assert "clock of Europe/Helsinki, and the public holidays of SE" in said
    assert "hours of 12 of 24 places cannot be read, and count as unknown: 'ask'" in said
    assert pack().catalogue.country == "SE" and "holidays of SE" in build("--dry-run")


def test_options_are_remembered_through_a_backup_and_can_be_edited():
    build("--places", "a.csv", "--sensitive", "Casino", "--prior", "prior.json", "--time-zone", "Asia/Tokyo")
    run("backup", "town", "backup.zip")
    shutil.rmtree("town")
    run("restore", "town", "backup.zip")
    assert "0 new, 0 closed and 0 renamed." in build()
    assert (marked(), prior(), pack().catalogue.zone) == ({"Place 3", "Place 4"}, PRIOR, "Asia/Tokyo")
    assert pack().catalogue.country == "FI"

    options = Path("town/city.toml")
    options.write_text(options.read_text().replace('["Casino"]', "[]  # ask the council"))
    assert "2 no longer sensitive" in build("--seed", 5)
    assert marked() == set()
    assert "# ask the council" in options.read_text()


def test_a_city_that_remembers_nothing_keeps_its_marks_and_its_prior():
    Path("marks.csv").write_text("id,action\np7,sensitive\n")
    places = read_places("a.csv", sensitive=["Casino"], overrides="marks.csv")
    City("town").save(build_city("town", places, visitors=PRIOR))
    assert "name one with --places" in refusal()
    assert "3 places that the last pack marks as sensitive stay so" in build("--places", "a.csv")
    write("a.csv", [*ROWS, "Lucky,Casino,60.3,24.9"])
    build()
    assert (marked(), prior()) == ({"Place 3", "Place 4", "Place 7", "Lucky"}, PRIOR)


def test_a_mark_made_after_the_backup_comes_back_with_a_devices_pack():
    build("--places", "a.csv")
    run("backup", "town", "backup.zip")
    write("a.csv", [*ROWS, "Harbour,Café,60.3,24.9"])
    build("--sensitive", "Casino")
    held = City("town").pack_bytes()
    shutil.rmtree("town")
    run("restore", "town", "backup.zip")
    City("town").adopt(held)
    write("a.csv", ["Harbour,Café,60.3,24.9", *ROWS])
    assert "0 new, 0 closed and 0 renamed." in build()
    assert marked() == {"Place 3", "Place 4"}


def test_sources_merge_and_leaving_one_out_stops_the_build():
    write("b.csv", [ROWS[5], "Harbour,Café,60.3,24.9"])
    assert "b.csv adds 1 places, and repeats 1" in build("--places", "a.csv", "--places", "b.csv")
    assert (len(pack().catalogue), pack().catalogue.zone) == (31, "Europe/Helsinki")
    assert "would close 29 of the city's 31 places" in refusal("--places", "b.csv")
    build("--places", "b.csv", "--allow-closures")
    assert dict(zip(pack().catalogue.ids, pack().catalogue.names, strict=True)) == {
        "p5": "Place 5",
        "p1~2": "Harbour",
    }


def test_a_dry_run_shows_the_changes_and_writes_nothing():
    build("--places", "a.csv", "--dry-run")
    assert not Path("town").exists()
    build("--places", "a.csv")
    write("a.csv", ["Renamed,Café,60.1,24.9", *ROWS[1:-1]])
    before = files()
    output = build("--dry-run", "--sensitive", "Casino")
    assert "Closed: Place 29 (p29)\nRenamed: Place 0 (p0), now Renamed\n" in output
    assert files() == before


def test_histories_overrides_and_the_prior_stay_with_their_places_when_a_source_is_renumbered():
    Path("marks.csv").write_text("id,action\np7,sensitive\np8,exclude\n")
    build("--places", "a.csv", "--overrides", "marks.csv", "--prior", "prior.json")
    with Device("home") as device:
        device.install("town/city.pack")
        device.check_in("p5")
        write("a.csv", ROWS[1:])
        Path("triples.csv").write_text("head,relation,tail\nplace:p4,serves,dish:soup\n")
        assert "0 new, 1 closed and 0 renamed" in build("--triples", "triples.csv")
        device.install("town/city.pack")
        assert device.place(device.history()[0].place_id).name == "Place 5"
    assert (marked(), prior(), "Place 8" in list(pack().catalogue.names)) == ({"Place 7"}, PRIOR, False)
    catalogue, (heads, _, tails) = pack().catalogue, City("town").load().graph.triples
    soup = len(catalogue) + list(catalogue.attributes).index("dish:soup")
    assert [catalogue.names[row] for row in heads[tails == soup]] == ["Place 5"]


def test_vouching_lets_places_of_an_unknown_kind_count():
    write("a.csv", [row.replace("Casino", "Zxq") for row in ROWS])
    assert "2 of unknown kind: Zxq (2)" in build("--places", "a.csv", "--dry-run")
    build("--places", "a.csv", "--vouch", "Zxq")
    assert not pack().catalogue.withheld.any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "upgrade deckg"),
        ('places = ["../a.csv"]', "lacks the line `format = 1`"),
        ('format = 1\nplaces = ["gone.csv"]', "gone.csv, which is missing"),
        ('format = 1\nsensitve = ["Casino"]', "unknown field `sensitve`"),
        ('format = 1\nsensitive = "Casino"', "Expected `array`"),
        ('format = 1\ntime_zone = "Helsinki"', "'Helsinki' is no time zone"),
        ('format = 1\ncountry = "Finland"', "'Finland' is no country's code"),
        ("format = 1\nplaces = [a.csv]", "line 2"),
        ("format = 1\nplaces = " + "[" * 5000, "is not TOML"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_mistake_in_the_options_is_named(text, cause):
    Path("town").mkdir()
    Path("town/city.toml").write_text(text)
    assert cause in refusal()


def test_a_damaged_build_is_replaced_by_a_later_version():
    build("--places", "a.csv")
    City("town").graph_path(1).write_bytes(b"damaged")
    assert "restore a backup, or delete" in refusal()
    City("town").pack_path.unlink()
    build()
    assert pack().version > 1


def test_a_lost_key_is_noticed_before_training(city):
    city.key_path.unlink()
    output = run("build", city.folder, "--places", "a.csv").output
    assert "devices trust no other key" in output
    assert "Graph" not in output
