"""Likes, dislikes, saved places and added ones, on a street of a few places."""

import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from deckg import Device, Opinion
from deckg.cli import main
from deckg.errors import InputError, UnknownPlaceError
from tests.operators import Entry, history_file, spot
from tests.sdk.privacy.spending import on_disk, round_input

STREET = [
    Entry("1", "Stamm", 0),
    Entry("2", "Geheim", 400),
    Entry("3", "Krug", 800, "Food > Pub"),
    Entry("4", "Anker", 1200, "Food > Pub"),
    Entry("5", "Folio", 1600, "Shop > Books"),
]
NOON = datetime(2026, 3, 3, 10, tzinfo=UTC)


@pytest.fixture
def device(operator, tmp_path):
    with Device(tmp_path / "home") as device:
        operator.publish(STREET, device)
        yield device


def said(device):
    return {one.place.name: (one.liked, bool(one.saved_at), one.note) for one in device.opinions()}


def test_each_word_is_kept_and_can_be_taken_back(device):
    device.like("Stamm")
    device.save("1", note="The window seat")
    device.dislike("Krug")
    device.save("Folio")
    assert said(device) == {
        "Stamm": (True, True, "The window seat"),
        "Krug": (False, False, None),
        "Folio": (None, True, None),
    }
    assert [one.place.name for one in device.saved()] == ["Folio", "Stamm"]
    assert device.save("Stamm") == device.opinion("1") == device.saved()[1]
    assert device.save("Stamm", note="").note is None

    assert device.unrate("Stamm").saved_at
    assert device.unsave("Stamm") == Opinion(device.place("1"))
    device.unrate("Krug")
    device.unsave("Folio")
    assert device.opinions() == []


def test_bad_input_is_refused_and_changes_nothing(device):
    for call, message in [
        (lambda: device.like("Nowhere"), "no place with the id or name"),
        (lambda: device.save("1", note="x" * 2_001), "at most 2,000 characters"),
        (lambda: device.save("1", note=5), "note must be text"),
        (lambda: device.add_place(" \n", spot(0)), "needs a name"),
        (lambda: device.add_place("Kiosk", spot(0)[::-1]), "latitude first"),
        (lambda: device.remove_place("Stamm"), "not one that you added"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert device.opinions() == device.added_places() == []


def test_a_word_follows_its_place_through_new_ids_a_closure_and_a_reopening(device, operator):
    device.like("Stamm")
    device.dislike("Krug")
    device.save("Geheim", note="Ask for Anna")
    before = said(device)
    renumbered = [entry._replace(id=str(int(entry.id) % 5 + 1)) for entry in STREET]
    for entries in (renumbered, renumbered[3:], STREET):
        operator.publish(entries, device)
        assert said(device) == before
    assert {one.place.id for one in device.opinions()} == {"1", "2", "3"}


def test_an_added_place_is_found_visited_and_removed(device):
    kiosk = device.add_place("Blue Kiosk", spot(200), category="Café")
    assert device.add_place("blue kiosk", spot(210)) == kiosk == device.place(kiosk.id)
    assert device.search("kiosk") == device.added_places() == [kiosk]
    assert device.check_in("Blue Kiosk").place_id == device.like("Blue Kiosk").place.id == kiosk.id
    assert device.history()[0].name == "Blue Kiosk"

    device.remove_place("Blue Kiosk")
    assert [(visit.place_id, visit.position) for visit in device.history()] == [(None, spot(200))]
    assert device.opinions() == device.added_places() == []
    with pytest.raises(UnknownPlaceError):
        device.place(kiosk.id)


def test_imported_visits_count_at_an_added_place(device, tmp_path):
    device.import_history(history_file(tmp_path, ("Blue Kiosk", 260, NOON), ("Red Kiosk", 200, NOON)))
    kiosk = device.add_place("Blue Kiosk", spot(200))
    device.add_place("Next Door", spot(415))
    assert {visit.name: visit.place_id for visit in device.history()} == {
        "Blue Kiosk": kiosk.id,
        "Red Kiosk": None,
    }
    at = datetime.fromisoformat("2026-03-04T12:00")
    assert device.check_in(position=spot(190), at=at).place_id == kiosk.id
    assert device.check_in(position=spot(400), at=at).place_id == "2"
    (nowhere := tmp_path / "nowhere.csv").write_text("name,time\nGreen Kiosk,2026-03-01 12:00\n")
    assert device.import_history(nowhere).elsewhere == 1


def test_a_low_rating_in_another_app_is_a_dislike_that_can_be_taken_back(device, tmp_path):
    (rated := tmp_path / "rated.csv").write_text(
        "name,time,rating\nStamm,2026-03-01 12:00,5\nKrug,2026-03-02 12:00,1\n"
    )
    device.import_history(rated)
    assert device.opinion("Krug").liked is False
    assert "3" not in [pick.place.id for pick in device.recommend()]
    assert round_input(device, b"first") == ["1"]
    device.unrate("Krug")
    device.import_history(rated)
    assert round_input(device, b"second") == ["3"]


@pytest.mark.parametrize("knows_the_id", [False, True])
def test_a_later_pack_cannot_draw_out_the_visits_to_an_added_place(device, operator, knows_the_id):
    kiosk = device.add_place("Blue Kiosk", spot(200), category="Café")
    device.check_in(kiosk.id)
    device.check_in("1")
    operator.publish([*STREET, Entry(kiosk.id if knows_the_id else "6", "Blue Kiosk", 200)], device)
    assert device.check_in("Blue Kiosk").place_id == kiosk.id
    assert round_input(device, b"tag") == ["1"]


@pytest.mark.parametrize("everything", [False, True])
def test_all_of_it_is_exported_and_forgotten(device, everything):
    device.add_place("Blue Kiosk", spot(200))
    device.check_in("Blue Kiosk")
    device.save("Blue Kiosk", note="Knock twice")
    device.dislike("Geheim")
    export = json.loads(device.export())
    assert [(one["place"]["name"], one["liked"], one["note"]) for one in export["opinions"]] == [
        ("Blue Kiosk", None, "Knock twice"),
        ("Geheim", False, None),
    ]
    assert export["added_places"][0]["name"] == export["check_ins"][0]["name"] == "Blue Kiosk"

    if everything:
        device.forget_everything()
    else:
        device.forget("Blue Kiosk")
        device.forget("Geheim")
    assert device.opinions() == device.added_places() == device.history() == []
    assert not any(trace in on_disk(device) for trace in (b"Blue Kiosk", b"Knock twice", b"own/"))


def test_the_commands(device):
    def run(*words):
        result = CliRunner().invoke(main, ["--home", str(device.home), *words])
        assert result.exit_code == 0, result.output
        return result.output

    assert run("like", "Stamm") == "You like Stamm (1).\n"
    run("dislike", "Krug")
    run("add-place", "Blue", "Kiosk", "--position", "60.17,24.903", "--category", "Café")
    run("save", "Blue", "Kiosk", "--note", "Knock twice")
    assert run("saved").split()[1:] == ["Blue", "Kiosk", "Café", "Knock", "twice"]
    assert "60.17,24.903" in run("added-places")
    assert [line.split()[-1] for line in run("opinions").splitlines()] == ["twice", "liked", "disliked"]
    for words in (["unrate", "1"], ["unrate", "3"], ["unsave", "Blue Kiosk"], ["remove-place", "Blue Kiosk"]):
        run(*words)
    assert json.loads(run("opinions", "--json")) == json.loads(run("added-places", "--json")) == []
