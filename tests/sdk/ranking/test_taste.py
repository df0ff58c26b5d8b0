from dataclasses import replace

import numpy as np
import pytest

from deckg.pack.catalogue import Edge
from deckg.pack.tags import Tags
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import IndexedPack, Layout
from deckg.ranking.reasons import like_own
from deckg.ranking.recommender import Query, Recommender
from deckg.ranking.refinement import Inputs, refine
from deckg.ranking.visits import Visits


@pytest.fixture(scope="module")
def places(pack):
    return [pack.catalogue.place(row) for row in range(600)]


def rows_of(places, category, tag=None):
    return np.array(
        [r for r, p in enumerate(places) if category in p.category and (not tag or tag in p.tags)]
    )


def inputs_of(pack, rows, **said):
    visits = Visits.at_places(pack.catalogue, np.array(rows, np.int64))
    return Inputs(IndexedPack(pack), visits, Crowd.of(pack, []), **said)


def picks_of(inputs, count=10, **asked):
    return Recommender(inputs, refine(inputs)).recommend(Query(count, None, new_only=True, **asked))


def test_a_vegan_history_brings_vegan_restaurants_and_says_so(pack, places):
    own = rows_of(places, "Food", "Vegan options")[:16]
    picks = picks_of(inputs_of(pack, own), category="restaurant")
    assert sum("Vegan options" in pick.place.tags for pick in picks) >= 7
    because = next(pick.because for pick in picks if pick.because.kind == "tag")
    assert (because.label, because.count) == ("Vegan options", 16)
    assert because.place in [places[row] for row in own]
    assert because.text == f"Vegan options, like {because.place.name} and 15 more of your places"


@pytest.mark.parametrize("person", range(6))
def test_every_reason_is_true(pack, people, places, person):
    visits = list(people.values())[person]
    own = [places[row] for row in visits.own]
    for pick in picks_of(replace(inputs_of(pack, []), visits=visits), 40):
        because = pick.because
        shares = {
            "tag": lambda place, label: label in place.tags,
            "category": lambda place, label: label in place.category.split(" > ")[1:],
            "brand": lambda place, label: label == place.brand,
        }.get(because.kind)
        assert because.place is None or (because.place in own and "Clinic" not in because.place.category)
        if shares:
            assert shares(pick.place, because.label)
            assert because.count == sum(shares(place, because.label) for place in own) > 0


def test_a_reason_counts_in_words(places):
    name = places[0].name
    assert like_own("tag", "Vegan", places[0], 1).text == f"Vegan, like {name}"
    assert like_own("tag", "Vegan", places[0], 3).text == f"Vegan, like {name} and two more of your places"
    assert like_own("tag", "Vegan", None, 3).text == "Vegan, like three of your places"


def test_refinement_lifts_the_tags_of_own_places(pack, places):
    vegan, food = rows_of(places, "Food", "Vegan options"), rows_of(places, "Food")
    inputs = inputs_of(pack, vegan[:16])
    lifts = (
        Scores(inputs.indexed, refine(inputs).taste)
        .along_tags(PlaceBatch(pack.catalogue, np.arange(600)))
        .take
    )
    assert lifts(vegan[16:]).mean() > 0.1 > lifts(np.setdiff1d(food, vegan)).mean()


def test_likes_dislikes_and_places_elsewhere_teach_taste(pack, places):
    gyms, own = rows_of(places, "Gym"), rows_of(places, "Food")[:6]

    def gyms_offered(visited=own, **said):
        picks = picks_of(inputs_of(pack, visited, **said), 100)
        return len({pack.catalogue.row(pick.place.id) for pick in picks} & set(gyms[4:]))

    plain, regular = gyms_offered(), [*own, *gyms[:4]]
    assert gyms_offered(liked=gyms[:4]) > plain + 2
    assert gyms_offered(elsewhere=pack.catalogue.edges[Edge.CATEGORY, gyms[:4]]) > plain + 2
    assert gyms_offered(regular) > plain + 2
    assert gyms_offered(regular, disliked=gyms[:4]) <= plain


def test_a_dislike_counts_against_its_kind(pack, places):
    cafes = rows_of(places, "Café")

    def cafes_offered(**said):
        picks = picks_of(inputs_of(pack, cafes[:3], **said), 30)
        return len({pack.catalogue.row(pick.place.id) for pick in picks} & set(cafes[20:]))

    assert cafes_offered(disliked=cafes[3:20]) < cafes_offered() / 2


def test_two_tags_that_always_go_together_count_as_one(pack):
    first, second, other = sorted(pack.catalogue.tag_labels)[:3]
    lists = [[first, second] * (row % 5 == 0) + [other] * (row % 7 == 0) for row in range(600)]
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    tags = Tags(offsets, np.array([tag for tags in lists for tag in tags], np.int32))
    overlaps = Layout.of(replace(pack.catalogue, tags=tags), None).tag_overlaps
    assert overlaps[[first, second, other]] == pytest.approx([2, 2, 1], abs=0.01)
