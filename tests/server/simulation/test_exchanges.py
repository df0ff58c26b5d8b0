from dataclasses import dataclass, replace

import numpy as np
import pytest

from deckg.learning.embeddings import Scores, Training
from deckg.learning.engine import Engine
from deckg.pack.subgraph import read_subgraph
from deckg_server.simulation.exchanges import Distillation, Gradients, Learner, Parameters
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.randomised_response import flip_bits

ALL = np.arange(600)
PAPER = METHODS["paper"]
every_kind = pytest.mark.parametrize("exchange", [Gradients(), Parameters(), Distillation(ALL[::2])])


@pytest.fixture
def engine(pack):
    return Engine(pack)


def lifts(engine, exchange, own, *neighbours):
    received = [exchange.send(engine, places) for places in neighbours]
    return Scores(engine, exchange.learn(Learner(engine, own, None, Training()), received)).place_lifts


@every_kind
def test_a_neighbours_places_rise(engine, exchange):
    new = lifts(engine, exchange, ALL[10:30:2], ALL[10:50:2])
    assert new[30:50:2].mean() > 10 * np.delete(new, ALL[10:50:2]).mean() >= 0


@every_kind
def test_a_neighbour_with_places_in_common_counts_for_more(engine, exchange):
    new = lifts(engine, exchange, ALL[10:30:2], ALL[10:50:2], ALL[200:240:2])
    assert new[30:50:2].mean() > 2 * new[200:240:2].mean()


@every_kind
def test_with_no_neighbour_a_device_learns_as_it_would_alone(engine, exchange):
    alone = Scores(engine, Learner(engine, ALL[:9], None, Training()).refine(())).place_lifts
    assert (lifts(engine, exchange, ALL[:9]) == alone).all()


@every_kind
def test_an_empty_history_can_send_and_learn(engine, exchange):
    assert np.isfinite(lifts(engine, exchange, ALL[:0], ALL[:0], ALL[:9])).all()
    assert (lifts(engine, exchange, ALL[:9], ALL[:0])[:9] > 0).all()


def test_parameters_are_averaged_in_the_share_mu(engine):
    own, theirs = ALL[:9], ALL[:20]
    model = Parameters().send(engine, theirs)
    learner = Learner(engine, own, None, Training(user_rate=0, mu=0.3))

    class Whole(Learner):
        def refine(self, gradients):
            return learner.refine(gradients, weights=np.ones(1))

    taste = Parameters().learn(Whole(**vars(learner)), [model])
    along = taste.user @ model.user / (model.user @ model.user)
    expected = 0.3 * along * Scores(engine, model).place_lifts[9:20]
    # The median, because the local loss also pushes down the few that it samples as unvisited.
    assert np.median(Scores(engine, taste).place_lifts[9:20] / expected) == pytest.approx(1, rel=1e-3)


def test_distillation_lifts_no_place_outside_the_references(engine):
    new = lifts(engine, Distillation(ALL[::2]), ALL[10:30:2], ALL[10:50])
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
        def send(self, engine, places):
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
