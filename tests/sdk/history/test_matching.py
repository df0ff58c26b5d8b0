import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from deckg.errors import InputError
from deckg.pack.identity import Likeness, likeness
from deckg.store import check_ins
from harness.folders import opened
from tests.sdk.history.street import export, spot, stay, swarm


@pytest.fixture
def verdicts(device, tmp_path):
    """Import entries, and give each source's verdict and place."""

    def verdicts(*entries):
        device.import_history(export(tmp_path, *entries))
        return [(d.verdict, d.place_id) for d in sorted(device.doubts(everything=True), key=lambda d: d.id)]

    return verdicts


def may_be_sent(device):
    pack = opened(device).pack()
    return {pack.catalogue.ids[row] for row in opened(device).ledger.eligible(pack)}


@pytest.mark.parametrize(
    ("name", "other", "grade"),
    [
        ("CAFÉ Aalto", "Aalto Cafe", Likeness.SAME),
        ("R Kioski", "R-kioski", Likeness.SAME),
        ("Kappeli", "Ravintola Kappeli", Likeness.SIMILAR),
        ("Stockman", "Stockmann", Likeness.SIMILAR),
        ("Hotel Kämp", "Kämp Bar", Likeness.RELATED),
        ("Stockmann", "Stockmann Herkku", Likeness.RELATED),
        ("Airport Terminal 1", "Airport Terminal 2", Likeness.RELATED),
        ("Hotel Kämp", "Hotel Haven", Likeness.DIFFERENT),
        ("Café", "Café Aalto", Likeness.DIFFERENT),
    ],
)
def test_likeness(name, other, grade):
    assert likeness(name, other) == likeness(other, name) == grade


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (swarm("Anything", 20, venue_id="kappeli"), ("id", "kappeli")),
        (swarm("Anything", 9_000, venue_id="kappeli"), ("elsewhere", None)),
        (swarm("Ravintola Kappeli", 14), ("name", "kappeli")),
        (swarm("Kappeli", 700), ("elsewhere", None)),
        (swarm("Tom's Barber", 1_000), ("doubt", None)),
        (swarm("R-kioski", 3_005), ("name", "kiosk-a")),
        (swarm("R-kioski", 3_028), ("doubt", None)),
        (swarm("Aava", 5_000, category="Doctor's Office"), ("name", "clinic")),
        (swarm("Yksin", 1_000, category="Doctor's Office"), ("doubt", None)),
        (stay(1_008), ("position", "lone")),
        (stay(3_030), ("doubt", None)),
        (stay(1_300), ("elsewhere", None)),
    ],
)
def test_verdicts(verdicts, entry, expected):
    assert verdicts(entry) == [expected]


@pytest.mark.parametrize(
    "entry",
    [
        stay(1_000, kind="HOME"),
        stay(1_000, kind="INFERRED_WORK"),
        stay(1_000, "2024-06-14T19:00+03:00", minutes=13 * 60),
        swarm("Home", 1_000),
        swarm("Yksin", 1_000, category="Home (private)", venue_id="lone"),
    ],
)
def test_a_home_is_never_pinned_on_the_shop_next_door(device, verdicts, entry):
    verdicts(entry)
    assert [(visit.place_id, visit.position) for visit in device.history()] == [
        (None, pytest.approx(spot(1_000)))
    ]


def test_nor_is_a_short_stay_beside_a_home(verdicts):
    assert verdicts(stay(1_000), stay(1_010, kind="HOME")) == [("doubt", None), ("private", None)]


def test_dwell_time_and_category_outrank_the_nearest(device, verdicts):
    verdicts(stay(9, minutes=70), stay(10, minutes=4))
    assert [doubt.candidates[0].place.id for doubt in device.doubts()] == ["kappeli", "stage"]


def test_opening_hours_tell_neighbours_apart(device, verdicts):
    verdicts(stay(2_008, "2024-06-14T12:00+03:00"), stay(2_007, "2024-06-16T12:00+03:00"))  # Friday, Sunday
    assert [doubt.candidates[0].place.id for doubt in device.doubts()] == ["twin-a", "twin-b"]


def test_repeats_settle_what_one_visit_cannot(verdicts):
    visits = [
        stay(2_001 + off, f"2024-06-1{day}T12:00+03:00", 25, "g") for day, off in enumerate([3, -6, 5, -4, 1])
    ]
    assert verdicts(visits[0]) == [("doubt", None)]
    assert verdicts(*visits) == [("position", "twin-a")]


def test_a_check_in_during_a_stay_places_it_and_counts_once(device, verdicts):
    assert verdicts(stay(29)) == [("doubt", None)]
    assert verdicts(swarm("Kappeli", 29)) == [("position", "kappeli"), ("name", "kappeli")]
    assert [visit.confirmed for visit in device.history()] == [True]


def test_a_match_by_position_is_not_sent_until_confirmed(device, verdicts):
    verdicts(stay(1_000))
    assert may_be_sent(device) == set()
    device.settle(device.doubts()[0].id, "lone")
    assert may_be_sent(device) == {"lone"}


def test_review_holds_for_later_visits_and_can_be_corrected(device, verdicts):
    verdicts(stay(3_030), stay(1_000))
    kiosk, cafe = device.doubts()
    assert {(one.place.id, one.metres) for one in kiosk.candidates} == {("kiosk-a", 30), ("kiosk-b", 30)}
    device.settle(kiosk.id, "kiosk-a")
    device.settle(cafe.id, None)
    later = "2024-07-01T12:00+03:00"
    assert verdicts(stay(3_030, later), stay(1_000, later)) == [("owner", "kiosk-a"), ("owner", None)]
    assert device.doubts() == []
    device.settle(kiosk.id, "kiosk-b")
    assert [visit.place_id for visit in device.history() if visit.place_id] == ["kiosk-b"] * 2
    with pytest.raises(InputError, match="no doubt 99"):
        device.settle(99, None)


def test_a_new_pack_matches_what_waited_and_takes_along_what_was_settled(device, verdicts, packs):
    assert verdicts(swarm("Uusi Museo", 6_000), swarm("Kappeli", 0)) == [
        ("elsewhere", None),
        ("name", "kappeli"),
    ]
    device.install(packs[1])
    assert {visit.place_id for visit in device.history()} == may_be_sent(device) == {"new", "renumbered"}


def test_unmatched_visits_feed_closeness(device, verdicts):
    def rank():
        return [
            pick.place.id for pick in device.recommend(10, at=datetime.fromisoformat("2027-01-04T12:55"))
        ].index("hotel")

    before = rank()
    verdicts(stay(4_100, kind="HOME"))
    assert rank() < before


def test_a_source_goes_with_its_last_check_in(device, verdicts, tmp_path):
    verdicts(swarm("Secret Place", 9_000))
    device.undo()
    with closing(sqlite3.connect(tmp_path / "home" / "device.db")) as db:
        assert "Secret" not in "".join(db.iterdump())


def test_an_interrupted_import_leaves_nothing(device, verdicts, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(check_ins, "stays", interrupt)
    with pytest.raises(KeyboardInterrupt):
        verdicts(swarm("Kappeli", 0), stay(1_000))
    assert device.history() == []
