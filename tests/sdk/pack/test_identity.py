import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.geography import METRES_A_DEGREE
from deckg.pack.identity import TWINS, PlaceList, has_twin, successors

NOWHERE = np.nan


def listing(*places):
    """Each place is an id, a name, and metres north of one spot."""
    north = np.array([metres for _, _, metres in places], float)
    ids, names = [place[0] for place in places], [place[1] for place in places]
    return PlaceList(ids, names, 60 + north / METRES_A_DEGREE, 25 + 0 * north)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param([("a", "Stamm", 0)], [("b", "STAMM", 2)], [0], id="a moved pin with a new id"),
        pytest.param([("a", "", 0)], [("b", "", 2), ("c", "", 90)], [0], id="the same without a name"),
        pytest.param([("node/1", "Aula", 0)], [("way/7", "Aula", 90), ("x", "Aula", 900)], [0], id="redrawn"),
        pytest.param([("1", "A", 0), ("2", "B", 9)], [("1", "B", 9), ("2", "A", 0)], [1, 0], id="renumbered"),
        pytest.param([("1", "A", 0), ("2", "A", 99)], [("1", "A", 99), ("2", "A", 0)], [1, 0], id="a chain"),
        pytest.param([("1", "A", NOWHERE), ("2", "B", NOWHERE)], [("1", "B", NOWHERE)], [-1, 0], id="no map"),
        pytest.param([("1", "Old name", 0)], [("1", "New name", 5)], [0], id="renamed"),
        pytest.param([("1", "Kappeli", 0)], [("2", "Ravintola Kappeli", 5)], [0], id="renamed, new id"),
        pytest.param([("1", "Stamm", 0)], [("2", "Stamm", 3000)], [0], id="moved across town"),
        pytest.param([("1", "Clinic", 0)], [("1", "Bakery", 900)], [-1], id="an id that is reused"),
        pytest.param([("1", "Clinic", 0)], [("2", "Bakery", 0)], [-1], id="a new tenant"),
        pytest.param(
            [("1", "A", 0), ("2", "A", 900)], [("2", "A", 900), ("3", "A", 5000)], [-1, 0], id="branch"
        ),
        pytest.param([("1", "", NOWHERE)], [("2", "", NOWHERE), ("1", "", NOWHERE)], [1], id="ids alone"),
        pytest.param([("1", "A", 0)], [], [-1], id="nothing left"),
    ],
)
def test_a_place_is_followed(old, new, expected):
    assert successors(listing(*old), listing(*new)).tolist() == expected


places = st.lists(st.tuples(st.sampled_from(["", "A", "a!", "B"]), st.integers(0, 60) | st.just(NOWHERE)))


@given(places, places)
def test_no_two_places_get_one_successor_and_an_unchanged_list_keeps_its_rows(first, second):
    old, new = (listing(*((str(i), name, 7 * at) for i, (name, at) in enumerate(p))) for p in (first, second))
    rows = successors(old, new)
    assert len(set(rows[rows >= 0])) == np.count_nonzero(rows >= 0)
    assert successors(old, old).tolist() == list(range(len(first)))


@given(places)
def test_twins_are_namesakes_that_no_position_tells_apart(found):
    city = listing(*(("", name, 7 * at) for name, at in found))
    expected = [
        any(
            j != i and name and other[:1].lower() == name[:1].lower() and not 7 * abs(at - there) > TWINS
            for j, (other, there) in enumerate(found)
        )
        for i, (name, at) in enumerate(found)
    ]
    assert has_twin(city.names, city.latitude, city.longitude).tolist() == expected
