"""What the owner's say, opening hours, chains and partners do to a list."""

import math
from datetime import datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from deckg import Device
from deckg.cli import main
from deckg.errors import InputError, NotReadyError
from deckg.ranking import listing
from deckg.store import learning
from harness.folders import gradient_of, opened
from tests.operators import Entry, Operator, spot

NOON, NIGHT = (
    datetime.fromisoformat(f"2026-03-03T{hour}:00") for hour in ("12", "03")
)  # on the city's clock
DAYTIME = "Mo-Su 08:00-18:00"


def ids(picks):
    return [pick.place.id for pick in picks]


def of(town, category):
    return [place for place, path in zip(town.ids, town.categories, strict=True) if category in path]


@pytest.fixture
def street(tmp_path):
    """Makes a device for a list of places."""
    with Device(tmp_path / "street") as device:
        yield lambda *entries: Operator(tmp_path).publish(entries, device) or device


def test_a_pick_has_its_distance_and_says_whether_it_is_open(street):
    device = street(
        Entry("1", "Stamm", 0, hours=DAYTIME),
        Entry("2", "Krug", 300, hours="24/7"),
        Entry("3", "Anker", 1500),
    )

    def shown(**options):
        return {pick.place.name: (pick.distance, pick.open) for pick in device.recommend(**options)}

    assert shown(at=NIGHT, near=spot(0)) == {"Stamm": (0, False), "Krug": (300, True), "Anker": (1500, None)}
    assert shown(at=NOON) == {"Stamm": (None, True), "Krug": (None, True), "Anker": (None, None)}
    arguments = ["--home", str(device.home), "recommend", "--at", "03:00", "--near", "60.17,24.9"]
    lines = {line.split()[1]: line for line in CliRunner().invoke(main, arguments).output.splitlines()}
    assert " closed " in lines["Stamm"]
    assert " hours unknown " in lines["Anker"]
    assert " open " in lines["Krug"]
    assert lines["Krug"].endswith("300 m away")


def test_a_closed_place_leads_only_if_it_was_asked_for_by_name(street):
    device = street(Entry("1", "Stamm", 0, hours=DAYTIME), Entry("2", "Stamm Two", 9_000))
    for day in range(30):
        device.check_in("1", at=NOON - timedelta(days=day))
    assert ids(device.recommend(at=NOON, near=spot(0))) == ["1", "2"]
    assert ids(device.recommend(at=NIGHT, near=spot(0))) == ["2", "1"]
    assert ids(device.recommend(1, at=NIGHT, near=spot(0))) == ["2"]
    assert ids(device.recommend(1, at=NIGHT, near=spot(0), query="Stamm")) == ["1"]


def test_a_chain_does_not_fill_the_list_and_the_owners_branch_is_on_it(street):
    branches = [Entry(f"b{i}", "Bean Bros", 60 * i) for i in range(8)]
    device = street(*branches, *(Entry(f"c{i}", f"Corner {i}", 300 + 40 * i) for i in range(8)))
    device.check_in("b7", at=NOON - timedelta(days=1))
    picks = device.recommend(6, at=NOON, near=spot(200))
    assert "b7" in ids(picks)
    assert sum(pick.place.name == "Bean Bros" for pick in picks) <= 2
    assert device.search("Bean Bros", 1, near=spot(0))[0].id == "b7"
    assert set(ids(device.recommend(8, query="Bean Bros"))) == {branch.id for branch in branches}


@given(
    st.lists(
        st.tuples(st.integers(-12, 0), st.sampled_from(["", "a", "b"]), st.sampled_from([0, 4, math.inf]))
    ),
    st.integers(1, 9),
)
def test_listing_lazily_equals_taking_the_best_of_all_each_time(options, count):
    scores = np.array([score - i / 1024 for i, (score, _, _) in enumerate(options)], np.float32)
    expected, left = [], [i for i, option in enumerate(options) if option[2] < math.inf]

    def worth(i):
        namesakes = sum(options[j][1] == options[i][1] != "" for j in expected) if i >= 2 else 0
        return scores[i] - options[i][2] - listing.NAMESAKE * min(namesakes, listing.NAMESAKES)

    while left and len(expected) < count:
        expected.append(left.pop(left.index(max(left, key=worth))))
    order, _ = listing.listed(
        scores, count, [len(name) and ord(name) for _, name, _ in options], lambda i: options[i][2], own=2
    )
    assert order.tolist() == expected


def test_a_disliked_place_is_never_offered_until_that_is_taken_back(device, town):
    visited, new = of(town, "Café")[:2]
    device.check_in(visited)
    device.save(new)
    calls = [{}, {"category": "café"}, {"query": "coffee"}, {"like": of(town, "Café")[2]}]
    for change, expected in ((device.dislike, set()), (device.unrate, {visited, new})):
        change(visited)
        change(new)
        for options in calls:
            assert {visited, new} & set(ids(device.recommend(600, **options))) == expected


@pytest.mark.parametrize(
    ("say", "reason"), [(Device.save, "You saved this place"), (Device.like, "You like this place")]
)
def test_a_saved_or_liked_place_is_offered_at_once(device, town, say, reason):
    device.check_in("p1")
    place = ids(device.recommend(300, at=NOON, open_only=True))[-1]
    say(device, place)
    assert {pick.place.id: pick.reason for pick in device.recommend(10, at=NOON)}[place] == reason


def test_an_added_place_is_recommended_like_any_other(device, town):
    here = float(town.lat[0]), float(town.lon[0])
    kiosk = device.add_place("Blue Kiosk", here, category="Café")
    abroad = device.add_place("Far Kiosk", (here[0] - 5, here[1]), category="Café")
    untried = {pick.place: pick for pick in device.recommend(600, near=here, new_only=True)}
    assert (untried[kiosk].reason, untried[kiosk].distance) == ("You added this place; 0 m away", 0)
    assert abroad not in untried

    for day in range(1, 8):
        device.check_in(kiosk.id, at=NOON - timedelta(days=day))
        device.check_in("p5", at=NOON - timedelta(days=day, hours=-7))
    device.add_place("A Kiosk that sorts first", (here[0] + 0.01, here[1]))
    device.refine()
    for options in (
        {},
        {"category": "cafe"},
        {"query": "coffee"},
        {"query": "blue kiosk"},
        {"near": here, "within": 50},
    ):
        assert device.recommend(1, at=NOON, **options)[0].place == kiosk, options
    elsewhere = here[0] + 0.01, here[1]
    for options in (
        {"new_only": True},
        {"category": "pub"},
        {"query": "books"},
        {"near": elsewhere, "within": 500},
        {"like": kiosk.id},
    ):
        assert kiosk.id not in ids(device.recommend(600, at=NOON, **options)), options
    assert device.recommend(1, like=kiosk.id)[0].place.category.endswith("Café")
    device.dislike(kiosk.id)
    assert kiosk.id not in ids(device.recommend(600, at=NOON))


def test_the_owner_may_have_added_more_places_than_the_city_has(street):
    device = street(Entry("1", "Stamm", 0))
    for number in range(3):
        device.check_in(device.add_place(f"Kiosk {number}", spot(100 * number)).id, at=NOON)
    assert len(device.recommend(at=NOON)) == 4


@pytest.fixture
def partner(city, device, tmp_path):
    with Device(tmp_path / "partner") as partner:
        partner.install(city.pack_path)
        learning.begin_pairing(opened(device).store, "lusab-tirog", b"pairing")
        yield partner


def exchange(device, partner):
    learning.keep_gradient(opened(device).store, "lusab-tirog", gradient_of(partner))


def test_a_partners_place_takes_the_third_pick_until_the_pairing_ends(device, partner, town):
    for place in of(town, "Café")[:5]:
        device.check_in(place, at=NOON - timedelta(days=1))
    theirs = ids(device.recommend(300, at=NOON, new_only=True, open_only=True))[-1]
    before = device.recommend(5, at=NOON, new_only=True)
    partner.check_in(theirs)
    exchange(device, partner)
    after = device.recommend(5, at=NOON, new_only=True)
    assert after[:2] == before[:2]
    assert (after[2].place.id, after[2].reason) == (theirs, "lusab-tirog goes here")
    device.unpair("lusab-tirog")
    assert device.recommend(5, at=NOON, new_only=True) == before


@pytest.mark.parametrize("hour", [3, 9, 15, 21])
def test_a_partners_place_shows_even_far_from_a_visit_that_has_just_ended(tmp_path, hour):
    here = [
        Entry(str(i), f"Corner {i}", 30 * i, ("Food > Pub", "Culture > Library")[i % 2]) for i in range(40)
    ]
    with Device(tmp_path / "owner") as device, Device(tmp_path / "partner") as partner:
        Operator(tmp_path).publish([*here, Entry("far", "Ekberg", 6_000)], device, partner)
        device.check_in("0", at=(at := NOON.replace(hour=hour)))
        partner.check_in("far")
        exchange(device, partner)
        assert "far" in ids(device.recommend(6, at=at, new_only=True))


def test_a_partner_gets_no_place_that_is_kept_back(device, partner, town):
    shown, hidden, disliked, liked = of(town, "Café")[:4]
    added = partner.add_place("Blue Kiosk", (town.lat[0], town.lon[0])).id
    for place in (shown, hidden, disliked, added, of(town, "Clinic")[0]):
        partner.check_in(place)
    partner.hide(hidden)
    partner.dislike(disliked)
    partner.like(liked)
    partner.save(liked)
    exchange(device, partner)
    picks = device.recommend(600, together="lusab-tirog") + device.recommend(
        600, together="lusab-tirog", category="clinic"
    )
    assert [pick.place.id for pick in picks if "lusab-tirog" in pick.reason] == [shown]


def test_together_finds_what_suits_both(device, partner, town):
    with pytest.raises(InputError, match="paired: lusab-tirog"):
        device.recommend(together="nobody")
    with pytest.raises(NotReadyError, match="has sent nothing yet"):
        device.recommend(together="lusab-tirog")
    cafes, pubs, books = (of(town, kind) for kind in ("Café", "Pub", "Bookshop"))
    for place in (*pubs[:8], *books[:4], cafes[0], cafes[1], of(town, "Clinic")[0]):
        device.check_in(place, at=NOON - timedelta(days=3))
    for place in (*books[4:12], cafes[0], cafes[1]):
        partner.check_in(place)
    device.dislike(cafes[1])
    exchange(device, partner)

    picks = device.recommend(600, at=NOON, together="Lusab-Tirog")
    assert (picks[0].place.id, picks[0].reason) == (cafes[0], "You and lusab-tirog both go here")
    assert not {cafes[1], of(town, "Clinic")[0]} & set(ids(picks))

    def bookshops(**options):
        return len(set(books) & set(ids(device.recommend(10, at=NOON, **options))))

    assert set(books[4:12]) & set(ids(picks[:10])), "the partner's places stand beside the owner's"
    assert bookshops(together="lusab-tirog") > bookshops()
    assert set(ids(device.recommend(together="lusab-tirog", query="pub"))) <= set(pubs) | set(of(town, "Bar"))
