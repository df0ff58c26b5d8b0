from dataclasses import replace

import numpy as np
import pytest

from deckg.pack.catalogue import Edge
from deckg.pack.subgraph import read_subgraph
from deckg.protocol.disclosures import Gradient
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.embeddings import Scores, Training, local_gradient, refine_taste, unrefined
from deckg.ranking.indexed_pack import IndexedPack
from deckg_server.graph.subgraph import Cutter

ALL = np.arange(600)


@pytest.fixture
def indexed(pack):
    return IndexedPack(pack)


def scores(indexed, places, subgraph=None, gradients=(), **training):
    taste = refine_taste(indexed, places, subgraph, gradients, Training(**training))
    return Scores(indexed, taste).without_tags(PlaceBatch(indexed.catalogue, ALL))


def test_refining_ranks_own_places_higher(indexed):
    own = ALL[5::40]
    before = Scores(indexed, unrefined(indexed, own)).without_tags(PlaceBatch(indexed.catalogue, ALL))
    after = scores(indexed, own)
    assert set(np.argsort(-after)[: len(own)]) == set(own) != set(np.argsort(-before)[: len(own)])


def test_a_change_travels_over_the_subgraphs_triples(indexed, built):
    catalogue, own = indexed.catalogue, np.array([7])
    segments = catalogue.edges[Edge.SEGMENT]
    bordering = np.isin(segments, catalogue.borders[1, catalogue.borders[0] == segments[7]])
    subgraph = read_subgraph(Cutter(built.pack, built.graph).cut(own))
    gain = scores(indexed, own, subgraph) - scores(indexed, own)
    assert gain[bordering].mean() > gain[~bordering].mean()


def test_a_neighbours_places_rise_whether_or_not_the_local_loss_touches_them(indexed):
    own, theirs = ALL[10:30], ALL[10:60]
    gradient = local_gradient(indexed, theirs)
    taste = refine_taste(indexed, own, None, [gradient], Training())
    assert set(ALL[30:60]) <= set(Scores(indexed, taste).lifted_places)


def test_rows_outside_the_table_move_as_they_would_inside(indexed, built):
    own = ALL[:5]
    key = indexed.catalogue.attribute_keys[-1:]
    (entity,) = indexed.catalogue.entities(key)
    gradient = Gradient(key, np.array([-0.5], np.float32), unrefined(indexed, own).user)
    empty = read_subgraph(Cutter(built.pack, built.graph).cut(own[:0]))
    lifts = []
    for keys in (key[:0], key):
        subgraph = replace(empty, keys=keys, embeddings=indexed.pack.vectors(np.full(len(keys), entity)))
        with_ = refine_taste(indexed, own, subgraph, [gradient], Training(rate=0.01))
        without = refine_taste(
            indexed, own, subgraph, [replace(gradient, scales=0 * gradient.scales)], Training(rate=0.01)
        )
        lifts.append(with_.lifts[with_.keys == key].sum() - without.lifts[without.keys == key].sum())
    assert lifts[0] > 0
    assert lifts[0] == pytest.approx(lifts[1], rel=0.01)


def test_an_empty_device_learns_from_its_household(indexed):
    theirs = ALL[100:110]
    taste = refine_taste(indexed, ALL[:0], None, [local_gradient(indexed, theirs)], Training())
    assert set(Scores(indexed, taste).lifted_places) == set(theirs)


def test_a_catalogue_of_bare_ids_can_still_exchange(pack):
    indexed = IndexedPack(replace(pack, embeddings=np.zeros_like(pack.embeddings)))
    gain = scores(indexed, ALL[:5], gradients=[local_gradient(indexed, ALL[:8])]) - scores(indexed, ALL[:5])
    assert (gain[5:8] > np.median(gain)).all()


def test_a_long_history_sends_its_strongest_rows(indexed, monkeypatch):
    whole = local_gradient(indexed, ALL[:50])
    monkeypatch.setattr("deckg.ranking.embeddings.SENT_ROWS", 20)
    assert sorted(local_gradient(indexed, ALL[:50]).scales) == sorted(whole.scales)[:20]


def test_a_huge_gradient_does_no_more_than_an_honest_one_could(indexed):
    honest = local_gradient(indexed, ALL[:8])
    at_limit = replace(honest, scales=np.full_like(honest.scales, -1))
    huge = replace(
        honest, scales=np.full_like(honest.scales, -3e38), direction=honest.direction * np.float32(1e37)
    )
    assert scores(indexed, ALL[:5], gradients=[huge]) == pytest.approx(
        scores(indexed, ALL[:5], gradients=[at_limit]), abs=1e-2
    )
