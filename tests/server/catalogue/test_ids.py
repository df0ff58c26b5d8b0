import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg_server.catalogue.entries import Entry, collect, derived_id
from deckg_server.catalogue.ids import read_known_places
from deckg_server.catalogue.merging import merge

METRE = 1 / 111_195  # of latitude


def place(place_id, name, north=0, category="Café", **more):
    lat = 60.17 + north * METRE
    return Entry(place_id or derived_id(name, lat, 24.94), name, category, lat=lat, lon=24.94, **more)


def places(*entries):
    return collect("", entries)


@pytest.fixture(scope="module")
def ids_after(tmp_path_factory):
    """The ids that the last of several builds gives its places."""
    nothing = read_known_places(tmp_path_factory.mktemp("new") / "city.ids")

    def ids_after(*builds):
        known = nothing
        for version, entries in enumerate(builds, 1):
            identified, known = known.identify(places(*entries), version)
        return identified.ids

    return ids_after


def test_a_pin_that_moves_in_a_table_without_ids(ids_after):
    before, after = place(None, "Geheim"), place(None, "Geheim", 2)
    assert before.id != after.id
    assert ids_after([before], [after]) == [before.id]


def test_a_node_that_is_redrawn_as_a_way_and_then_renamed(ids_after):
    other = place("node/2", "Ateneum", 500)
    builds = [place("node/1", "Kappeli")], [place("way/9", "Kappeli", 30)], [place("way/9", "Espa", 30)]
    assert ids_after(*([*one, other] for one in builds)) == ["node/1", "node/2"]


def test_a_place_that_closes_and_returns_under_another_id(ids_after):
    stays = place("a", "Alfa")
    builds = [stays, place("b", "Kiosk", 300)], [stays], [stays], [stays, place("z", "Kiosk", 305)]
    assert ids_after(*builds) == ["a", "b"]


def test_an_id_that_the_source_gives_to_another_place(ids_after):
    clinic, pub = place("b", "Rehab Clinic"), place("b", "Pub", 900)
    assert ids_after([clinic], [pub]) == ["b~2"]
    assert ids_after([clinic], [place("c", "Park", 400)], [pub], [pub]) == ["b~2"]
    assert ids_after([clinic], [pub], [pub, clinic._replace(id="q")]) == ["b~2", "b"]


def test_a_neighbour_does_not_inherit_an_id_by_being_renumbered(ids_after):
    before = [place("1", "Alfa"), place("2", "Bravo", 400), place("3", "Rehab Clinic", 800)]
    after = [place("2", "Alfa"), place("1", "Bravo", 400), place("3", "Pub", 860)]
    assert ids_after(before, after) == ["1", "2", "3~2"]


NAMES = ["Alfa", "Bravo", "Charlie", "Delta", "Echo"]


@given(st.lists(st.lists(st.integers(0, 4), min_size=1, unique=True), min_size=2, max_size=5))
def test_an_id_and_a_place_stay_together_however_a_source_is_renumbered(ids_after, listings):
    builds = [[place(str(n), NAMES[p], 400 * p) for n, p in enumerate(listing)] for listing in listings]
    pairs = set()
    for count, listing in enumerate(listings, 1):
        pairs.update(zip(listing, ids_after(*builds[:count]), strict=True))
    assert len(pairs) == len({p for p, _ in pairs}) == len({place_id for _, place_id in pairs})


def test_a_second_source_fills_gaps_and_can_only_add_sensitivity():
    first = places(place("node/1", "Kappeli"), place("node/2", "Aava", 300, "Office"))
    second = places(
        place("x", "Ravintola Kappeli", 8, "Restaurant", opening_hours="24/7"),
        place("y", "Aava", 340, "Clinic"),
        place("z", "Ateneum", 900),
    )
    merged, ids = merge(first, second)
    assert ids == {"x": "node/1", "y": "node/2", "z": "z"}
    assert (merged.names, merged.opening_hours) == (["Kappeli", "Aava", "Ateneum"], ["24/7", "", ""])
    assert (merged.categories[0], merged.sensitive.tolist()) == ("Café", [False, True, False])


def test_branches_and_places_that_share_a_number_are_not_merged():
    first = places(place("1", "Kappeli"), place("2", "Starbucks", 300))
    merged, _ = merge(first, places(place("1", "Ateneum", 80), place("2", "Starbucks", 2000)))
    assert merged.ids == ["1", "2", "1~2", "2~2"]
