from dataclasses import dataclass, replace

import numpy as np
import pytest

from deckg.pack.subgraph import read_subgraph
from deckg.ranking.embeddings import Scores, Training
from deckg.ranking.indexed_pack import IndexedPack
from deckg_server.simulation.exchanges import BaselineDevice, Distillation, Gradients, Parameters
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.randomised_response import flip_bits

ALL = np.arange(600)
PAPER = METHODS["paper"]
every_kind = pytest.mark.parametrize("exchange", [Gradients(), Parameters(), Distillation(ALL[::2])])


@pytest.fixture
def indexed(pack):
    return IndexedPack(pack)


def lifts(indexed, exchange, own, *neighbours):
    received = [exchange.send(indexed, places) for places in neighbours]
    return Scores(
        indexed, exchange.learn(BaselineDevice(indexed, own, None, Training()), received)
    ).place_lifts


@every_kind
def test_a_neighbours_places_rise(indexed, exchange):
    new = lifts(indexed, exchange, ALL[10:30:2], ALL[10:50:2])
    assert new[30:50:2].mean() > 10 * np.delete(new, ALL[10:50:2]).mean() >= 0


@every_kind
def test_a_neighbour_with_places_in_common_counts_for_more(indexed, exchange):
    new = lifts(indexed, exchange, ALL[10:30:2], ALL[10:50:2], ALL[200:240:2])
    assert new[30:50:2].mean() > 2 * new[200:240:2].mean()


@every_kind
def test_with_no_neighbour_a_device_learns_as_it_would_alone(indexed, exchange):
    alone = Scores(indexed, BaselineDevice(indexed, ALL[:9], None, Training()).refine(())).place_lifts
    assert (lifts(indexed, exchange, ALL[:9]) == alone).all()


@every_kind
def test_an_empty_history_can_send_and_learn(indexed, exchange):
    assert np.isfinite(lifts(indexed, exchange, ALL[:0], ALL[:0], ALL[:9])).all()
    assert (lifts(indexed, exchange, ALL[:9], ALL[:0])[:9] > 0).all()


def test_parameters_are_averaged_in_the_share_mu(indexed):
    own, theirs = ALL[:9], ALL[:20]
    model = Parameters().send(indexed, theirs)
    learner = BaselineDevice(indexed, own, None, Training(user_rate=0, mu=0.3))

    class Whole(BaselineDevice):
        def refine(self, gradients):
            return learner.refine(gradients, weights=np.ones(1))

    taste = Parameters().learn(Whole(**vars(learner)), [model])
    along = taste.user @ model.user / (model.user @ model.user)
    expected = 0.3 * along * Scores(indexed, model).place_lifts[9:20]
    # The median, because the local loss also pushes down the few that it samples as unvisited.
    assert np.median(Scores(indexed, taste).place_lifts[9:20] / expected) == pytest.approx(1, rel=1e-3)


def test_distillation_lifts_no_place_outside_the_references(indexed):
    new = lifts(indexed, Distillation(ALL[::2]), ALL[10:30:2], ALL[10:50])
    assert new[30:50:2].any()
    assert not new[1::2].any()


def test_gradients_behind_the_interface_rank_as_real_devices_do(built, people):
    real, plugged = (
        Fleet(built, people, m).rankings(range(3)) for m in (PAPER, replace(PAPER, exchange=Gradients()))
    )
    assert plugged == real


def test_a_fleet_runs_a_researchers_own_exchange(built, people):
    heard = []

    @dataclass(frozen=True)
    class Counts:
        def send(self, indexed, places):
            return len(places)

        def learn(self, learner, received):
            heard.append(received)
            return learner.refine(())

    fleet, silent = (Fleet(built, people, replace(PAPER, exchange=kind)) for kind in (Counts(), "none"))
    assert (fleet.ranking(0) == silent.ranking(0)).all()
    assert heard == [[len(fleet.eligible[peer]) for peer in fleet.paired(0)]] != [[]]


def test_without_meta_paths_a_subgraph_has_the_decoys_own_edges_only(built, people):
    def heads(meta_paths):
        fleet = Fleet(built, people, replace(PAPER, meta_paths=meta_paths))
        subgraph = read_subgraph(fleet.subgraph(0))
        found = built.pack.catalogue.entities(subgraph.keys)[subgraph.triples[0]]
        return set(found), set(fleet.evidence[0].decoys)

    (one_hop, decoys), (paths, _) = heads(False), heads(True)
    assert one_hop == decoys < paths


def test_randomised_response_flips_visited_and_unvisited_bits_alike():
    reported = flip_bits(np.arange(50_000), 100_000, 1, np.random.default_rng(0))
    shares = np.bincount(reported // 50_000) / 50_000
    assert shares == pytest.approx([np.e / (1 + np.e), 1 / (1 + np.e)], abs=0.01)
    assert len(set(reported)) == len(reported)
    assert (reported[-1000:] < 50_000).mean() == pytest.approx(shares[0], abs=0.05)


def test_a_fleet_that_flips_almost_no_bit_reports_its_true_places(built, people):
    fleet = Fleet(built, people, replace(PAPER, decoys="flipped", literal_epsilon=40))
    assert set(fleet.evidence[0].decoys) == set(fleet.eligible[0])
