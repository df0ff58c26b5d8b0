import numpy as np
import pytest

from deckg_server.catalogue import Triples
from deckg_server.graph import links
from deckg_server.graph.knowledge import build_graph
from deckg_server.graph.links import HeldOutLinks
from deckg_server.graph.pretraining import Trainer, pretrain


@pytest.fixture(scope="module")
def graph(town):
    return build_graph(town, None, print)


def test_pretraining_predicts_held_out_links(graph):
    quality, untrained = pretrain(graph).quality, Trainer(graph)
    assert quality.mrr > 1.5 * quality.chance_mrr
    assert quality.mrr > 1.2 * untrained.split.quality(untrained.distances).mrr


def test_every_parameter_is_trained(graph):
    before, after = Trainer(graph).checkpoint().parameters, pretrain(graph).checkpoint.parameters
    assert all(np.abs(after[name] - values).max() > 0.01 for name, values in before.items())


def test_ranks_agree_with_counting_one_by_one(graph, monkeypatch):
    monkeypatch.setattr(links, "_SCORES_AT_ONCE", 50)
    split = HeldOutLinks(graph, np.random.default_rng(0))
    scores = np.random.default_rng(1).integers(6, size=(graph.entities, graph.entities))  # with many ties
    true, ranks, chances = {*map(tuple, graph.triples.T.tolist())}, [], []
    for head, relation, tail in split.held_out.T.tolist():
        rivals = {t for _, r, t in true if r == relation and (head, r, t) not in true}
        ranks.append(1 + sum((1 + np.sign(scores[head, tail] - scores[head, t])) / 2 for t in rivals))
        chances.append(np.mean(1 / np.arange(1, len(rivals) + 2)))
    quality = split.quality(lambda relation, heads, tails: scores[heads][:, tails])
    assert (quality.mrr, quality.chance_mrr) == pytest.approx(
        (np.mean(1 / np.array(ranks)), np.mean(chances))
    )
    assert not {*map(tuple, split.held_out.T.tolist())} & {*map(tuple, split.training.triples.T.tolist())}


def test_places_that_an_attribute_points_at_get_no_vectors_of_their_own(town):
    malls = Triples([f"mall:{i % 2}" for i in range(600)], ["holds"] * 600, [f"place:{p}" for p in town.ids])
    graph = build_graph(town, malls, print)
    assert not np.isin(Trainer(graph).checkpoint().keys, graph.catalogue.keys).any()
