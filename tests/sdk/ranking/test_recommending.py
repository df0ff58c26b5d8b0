import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from deckg.geography import points
from deckg.protocol.disclosures import Gradient
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import local_gradient
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.partners import places_in
from deckg.ranking.recommender import Query, Recommender
from deckg.ranking.refinement import Inputs, refine

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def ids(picks):
    return [pick.place.id for pick in picks]


def of(town, category):
    return [place for place, path in zip(town.ids, town.categories, strict=True) if category in path]


def metres(picks, position):
    places = points(*np.array([(pick.place.lat, pick.place.lon) for pick in picks]).T)
    return np.linalg.norm(places - points(*position), axis=1)


def test_an_empty_device_offers_a_varied_walk(device, town):
    here = town.lat[0], town.lon[0]
    picks = device.recommend(10, near=here, at=MONDAY + timedelta(hours=12))
    assert metres(picks, here).max() < 1000
    assert max(Counter(pick.place.category for pick in picks).values()) <= 3
    assert all(pick.reason.endswith("m away") for pick in picks)
    assert [pick.score for pick in picks] == sorted((pick.score for pick in picks), reverse=True)


@pytest.mark.parametrize("spelling", ["Café", "CAFES", "food > café"])
def test_a_category_gives_all_its_places_in_any_spelling(device, town, spelling):
    device.check_in(of(town, "Café")[0])
    device.check_in(of(town, "Pub")[0])
    assert sorted(ids(device.recommend(600, category=spelling))) == sorted(of(town, "Café"))
    assert sorted(ids(device.recommend(600, category=spelling, new_only=True))) == sorted(
        of(town, "Café")[1:]
    )


def test_closed_places_make_room_for_open_ones(device, town):
    night = MONDAY + timedelta(hours=4)
    always = {place for place, hours in zip(town.ids, town.opening_hours, strict=True) if not hours}
    wanted = always - set(of(town, "Office"))
    assert set(ids(device.recommend(len(wanted), at=night, open_only=True))) == wanted


def test_clinics_and_offices_come_only_on_request_or_to_their_visitors(device, town):
    withheld = {*of(town, "Clinic"), *of(town, "Office")}
    assert set(ids(device.recommend(600))) == set(town.ids) - withheld
    assert set(ids(device.recommend(600, category="clinic"))) == set(of(town, "Clinic"))
    device.check_in(of(town, "Clinic")[0])
    assert withheld & set(ids(device.recommend(600))) == {of(town, "Clinic")[0]}


def test_habit_follows_the_hour(device, town):
    bakery, pub = of(town, "Bakery")[0], of(town, "Pub")[0]
    for day in range(10):
        device.check_in(bakery, at=MONDAY + timedelta(days=day, hours=8))
        device.check_in(pub, at=MONDAY + timedelta(days=day, hours=19))
    device.refine()
    (morning,), (evening,) = (device.recommend(1, at=MONDAY + timedelta(days=11, hours=h)) for h in (8, 19))
    assert ids([morning, evening]) == [bakery, pub]
    assert morning.reason == "You often go here at about this time"


def test_dates_alone_are_no_habit_of_going_out_at_midnight(device, town, tmp_path):
    park = of(town, "Park")[0]
    (file := tmp_path / "diary.csv").write_text(
        "place_id,date\n" + "".join(f"{park},2026-02-{day}\n" for day in range(10, 28))
    )
    device.import_history(file)
    (pick,) = device.recommend(1, at=datetime.fromisoformat("2026-02-28T00:00"))
    assert (pick.place.id, pick.reason) == (park, "You have been here 18 times")


def test_taste_shows_and_is_named(device, town):
    for place in of(town, "Bookshop")[:8]:
        device.check_in(place)
    device.refine()
    picks = device.recommend(10, at=MONDAY + timedelta(hours=14), new_only=True)
    picks = [pick for pick in picks if pick.place.category.endswith("Bookshop")]
    assert len(picks) >= 3
    assert any(re.fullmatch("Bookshop, like .+ and seven more of your places", pick.reason) for pick in picks)


def test_visits_outside_the_catalogue_draw_picks_close(device, town):
    north = int(np.argmax(town.lat))
    home = town.lat[north], town.lon[north]
    before = np.median(metres(device.recommend(10), home))
    device.check_in(position=home)
    assert np.median(metres(device.recommend(10), home)) < min(before, 1000)


def test_a_place_from_long_ago_is_still_an_option(device, town, monkeypatch):
    monkeypatch.setattr("deckg.ranking.habit.MAX_VISITS", 3)
    for day, place in enumerate(["p0", "p1", "p1", "p1", "p1"]):
        device.check_in(place, at=MONDAY + timedelta(days=day))
    assert "p0" in ids(device.recommend(600))


def test_an_empty_device_does_not_fill_a_category_with_one_chain(device):
    brands = [pick.place.brand for pick in device.recommend(10, category="café") if pick.place.brand]
    assert len(brands) == len(set(brands))


def paired_with(pack, visits, gradients):
    partners = {f"peer-{i}": places_in(pack.catalogue, one) for i, one in enumerate(gradients)}
    inputs = Inputs(IndexedPack(pack), visits, Crowd.of(pack, []), partners=partners)
    return Recommender(inputs, refine(inputs, None, gradients))


@pytest.mark.parametrize("partners", [1, 16])
@pytest.mark.parametrize("seed", range(3))
def test_whatever_paired_devices_send_two_picks_in_three_stay(pack, people, seed, partners):
    visits, rng = list(people.values())[seed], np.random.default_rng(seed)
    seen = local_gradient(IndexedPack(pack), visits.own)
    keys = np.union1d(seen.keys, rng.choice(pack.catalogue.keys, 300))
    lie = Gradient(keys, rng.uniform(-1, 1, len(keys)).astype(np.float32), seen.direction)
    alone, lied_to = paired_with(pack, visits, []), paired_with(pack, visits, [lie] * partners)
    for query in (
        Query(30, time=0, new_only=True),
        Query(30, time=0, near=(pack.catalogue.lat[0], pack.catalogue.lon[0])),
        Query(30, time=0, category="Café", open_at=lambda row: row % 2 == 0, open_only=True),
    ):
        before, after = alone.ranking(query).tolist(), lied_to.ranking(query).tolist()
        assert len(set(after)) == len(before)
        assert all(set(before[: n - n // 3]) <= set(after[:n]) for n in range(len(before) + 1))
        assert before != after or not query.new_only


def test_an_honest_partners_places_come_in_and_are_named(pack, people):
    visits, query = next(iter(people.values())), Query(20, time=0, new_only=True)
    theirs = paired_with(pack, visits, []).ranking(Query(40, time=0, new_only=True))[20:]
    gradient = local_gradient(IndexedPack(pack), np.union1d(visits.own, theirs))
    picks = paired_with(pack, visits, [gradient]).recommend(query)
    gained = [pick for pick in picks if pack.catalogue.row(pick.place.id) in theirs]
    assert len(gained) >= 4
    assert "peer-0 goes here" in {pick.reason for pick in gained}
    assert [pick.score for pick in picks] == sorted((pick.score for pick in picks), reverse=True)
