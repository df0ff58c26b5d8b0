from dataclasses import replace

import numpy as np
import pytest

from deckg.learning.embeddings import Scores, Training, local_gradient, refine_taste, unrefined
from deckg.learning.engine import Engine
from deckg.pack.catalogue import Edge
from deckg.pack.subgraph import read_subgraph
from deckg.protocol.gradient import Gradient
from deckg_server.graph.subgraph import Cutter

ALL = np.arange(600)


@pytest.fixture
def engine(pack):
    return Engine(pack)


def scores(engine, places, subgraph=None, gradients=(), **training):
    return sum(
        Scores(engine, refine_taste(engine, places, subgraph, gradients, Training(**training))).parts(ALL)
    )


def test_refining_ranks_own_places_higher(engine):
    own = ALL[5::40]
    before, after = sum(Scores(engine, unrefined(engine, own)).parts(ALL)), scores(engine, own)
    assert set(np.argsort(-after)[: len(own)]) == set(own) != set(np.argsort(-before)[: len(own)])


def test_a_change_travels_over_the_subgraphs_triples(engine, built):
    catalogue, own = engine.catalogue, np.array([7])
    segments = catalogue.edges[Edge.SEGMENT]
    bordering = np.isin(segments, catalogue.borders[1, catalogue.borders[0] == segments[7]])
    subgraph = read_subgraph(Cutter(built.pack, built.graph).cut(own))
    gain = scores(engine, own, subgraph) - scores(engine, own)
    assert gain[bordering].mean() > gain[~bordering].mean()


def test_a_neighbours_places_rise_whether_or_not_the_local_loss_touches_them(engine):
    own, theirs = ALL[10:30], ALL[10:60]
    gradient = local_gradient(engine, theirs)
    taste = refine_taste(engine, own, None, [gradient], Training())
    assert set(ALL[30:60]) <= set(Scores(engine, taste).lifted_places)


def test_rows_outside_the_table_move_as_they_would_inside(engine, built):
    own = ALL[:5]
    key = engine.catalogue.attribute_keys[-1:]
    (entity,) = engine.catalogue.entities(key)
    gradient = Gradient(key, np.array([-0.5], np.float32), unrefined(engine, own).user)
    empty = read_subgraph(Cutter(built.pack, built.graph).cut(own[:0]))
    lifts = []
    for keys in (key[:0], key):
        subgraph = replace(empty, keys=keys, embeddings=engine.pack.vectors(np.full(len(keys), entity)))
        with_ = refine_taste(engine, own, subgraph, [gradient], Training(rate=0.01))
        without = refine_taste(
            engine, own, subgraph, [replace(gradient, scales=0 * gradient.scales)], Training(rate=0.01)
        )
        lifts.append(with_.lifts[with_.keys == key].sum() - without.lifts[without.keys == key].sum())
    assert lifts[0] > 0
    assert lifts[0] == pytest.approx(lifts[1], rel=0.01)


def test_an_empty_device_learns_from_its_household(engine):
    theirs = ALL[100:110]
    taste = refine_taste(engine, ALL[:0], None, [local_gradient(engine, theirs)], Training())
    assert set(Scores(engine, taste).lifted_places) == set(theirs)


def test_a_catalogue_of_bare_ids_can_still_exchange(pack):
    engine = Engine(replace(pack, embeddings=np.zeros_like(pack.embeddings)))
    gain = scores(engine, ALL[:5], gradients=[local_gradient(engine, ALL[:8])]) - scores(engine, ALL[:5])
    assert (gain[5:8] > np.median(gain)).all()


def test_a_long_history_sends_its_strongest_rows(engine, monkeypatch):
    whole = local_gradient(engine, ALL[:50])
    monkeypatch.setattr("deckg.learning.embeddings.SENT_ROWS", 20)
    assert sorted(local_gradient(engine, ALL[:50]).scales) == sorted(whole.scales)[:20]


def test_a_huge_gradient_does_no_more_than_an_honest_one_could(engine):
    honest = local_gradient(engine, ALL[:8])
    at_limit = replace(honest, scales=np.full_like(honest.scales, -1))
    huge = replace(
        honest, scales=np.full_like(honest.scales, -3e38), direction=honest.direction * np.float32(1e37)
    )
    assert scores(engine, ALL[:5], gradients=[huge]) == pytest.approx(
        scores(engine, ALL[:5], gradients=[at_limit]), abs=1e-2
    )
