from dataclasses import replace

import numpy as np
import pytest

from deckg.pack.format import Prior
from deckg.protocol.disclosures import WHOLE_CITY, Counts
from deckg.protocol.noise import Budget
from deckg.ranking import refinement
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Affinity, Crowd
from deckg.ranking.embeddings import unrefined
from deckg.ranking.habit import Habit, Known
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.refinement import Inputs, refine
from deckg.ranking.visits import Visits
from deckg_server.simulation.tallies import unmasked_tally


def tally(pack, counts, members=200):
    total = np.zeros(len(pack.catalogue), np.int64)
    total[list(counts)] = list(counts.values())
    return Counts.of(pack.catalogue.keys, total, members, 0.0)


def crowd_of(pack, tallies):
    return Crowd.of(pack, tallies.items())


@pytest.fixture
def visits(people):
    return next(iter(people.values()))


def test_an_own_place_looks_as_it_would_had_it_never_been_visited(pack, visits):
    indexed, rng = IndexedPack(pack), np.random.default_rng(0)
    crowd = crowd_of(pack, {bytes([i]): tally(pack, dict(enumerate(rng.poisson(1, 600)))) for i in range(4)})
    taste = unrefined(indexed, visits.own[:0])
    left_out = Inputs(indexed, visits, crowd).discovery(taste).at_own_places()
    for signals, place in zip(left_out, visits.own, strict=True):
        without = Inputs(indexed, visits[visits.places != place], crowd).discovery(taste)
        assert signals == pytest.approx(
            without.at(PlaceBatch(pack.catalogue, np.array([place])))[0], abs=2e-3
        )


def test_the_tally_that_explains_the_history_counts_most(pack):
    crowd = crowd_of(
        pack, {b"kin": tally(pack, {1: 9, 2: 9, 3: 9}), b"other": tally(pack, {4: 9, 5: 9, 6: 9})}
    )
    signals = Affinity(crowd, np.array([1, 2]), {}).at(np.array([3, 6]))
    assert signals["like_minded"][0] > signals["like_minded"][1] > 0
    assert signals["everyone"][0] == signals["everyone"][1]


def test_the_owners_own_contribution_is_no_evidence(pack):
    crowd, own = crowd_of(pack, {b"round": tally(pack, {1: 1, 2: 5})}), np.array([1, 2])
    assert Affinity(crowd, own, {}).at_own_places()["everyone"][0] > 0
    assert Affinity(crowd, own, {b"round": own}).at_own_places()["everyone"][0] == 0


def test_one_tally_cannot_outshout_the_others(pack):
    honest = {bytes([i]): tally(pack, {1: 30, 2: 1}) for i in range(3)}
    crowd = crowd_of(pack, honest | {b"poisoned": tally(pack, {2: 256, 3: 256}, members=256)})
    assert crowd.total[[1, 2, 3]].tolist() == [90, 3 + 6, 3]


@pytest.mark.parametrize(("members", "others", "most"), [(36, 0, 4), (256, 0, 9), (256, 1, 5), (256, 7, 2)])
def test_a_falsified_count_is_bounded_from_the_first_tally(pack, members, others, most):
    honest = {bytes([i]): tally(pack, {1: 30}) for i in range(others)}
    crowd = crowd_of(pack, honest | {b"poisoned": tally(pack, {2: 1, 3: members}, members)})
    assert crowd.total[[2, 3]].tolist() == [1, most]


def epochs_of(pack, visits, count, district=WHOLE_CITY):
    """Tallies of 64 devices, each of `visits` under real noise."""
    rng, budget = np.random.default_rng(0), Budget().without_vote()
    made = (
        unmasked_tally(pack, [visits, *[visits[:0]] * 63], 64, budget, rng, district=district)
        for _ in range(count)
    )
    return {bytes([district, number]): counts for number, counts in enumerate(made)}


def test_a_districts_tallies_add_up_and_their_noise_does_not(pack):
    crowd = crowd_of(pack, epochs_of(pack, np.arange(100), 4))
    assert crowd.table.width == 1
    assert np.quantile(crowd.total[:100], 0.1) > 5 * crowd.total[100:].mean()
    assert np.median(crowd.total[100:]) == 0
    assert (
        crowd_of(pack, epochs_of(pack, np.arange(9), 3, 1) | epochs_of(pack, np.arange(9), 3, 2)).table.width
        == 2
    )


def test_tallies_of_pure_noise_count_for_next_to_nothing(pack):
    crowd = crowd_of(pack, epochs_of(pack, np.arange(0), 12))
    assert crowd.strength < 0.03
    assert crowd.total.max() < 0.5


def test_a_lie_that_is_told_in_every_epoch_is_bounded_as_one_lie_is(pack):
    lie = replace(tally(pack, {3: 36}, 36), district=WHOLE_CITY)
    assert crowd_of(pack, {bytes([epoch]): lie for epoch in range(10)}).total[3] == 4


def test_a_prior_serves_as_a_tally(pack):
    counts = np.zeros(600, np.float32)
    counts[[1, 2]] = 40, -3
    crowd = crowd_of(replace(pack, prior=Prior(counts, 2.0)), {})
    assert np.flatnonzero(crowd.total).tolist() == [1]
    assert crowd.strength > 0.9


def test_habit_trains_on_the_past_alone(pack, visits):
    history = Habit(IndexedPack(pack), visits)
    signals, options, chosen = history.choices(history.moments[-10:])
    earlier = Known(Habit(IndexedPack(pack), visits[:-10]), np.array([len(visits) - 10]))
    moment = visits.times[-10:-9], visits.offsets[-10:-9]
    assert signals[0][options[0]] == pytest.approx(earlier.signals(*moment)[0], abs=1e-4)
    assert (chosen.sum(axis=1) == 1).all()
    assert not chosen[~options].any()


def test_lumping_unlikely_places_together_hardly_changes_what_habit_learns(pack, monkeypatch):
    rng = np.random.default_rng(0)
    places, times = (200 * rng.random(500) ** 3).astype(int), np.cumsum(rng.exponential(30_000, 500))
    inputs = Inputs(IndexedPack(pack), Visits.at_places(pack.catalogue, places, times), crowd_of(pack, {}))
    lumped = refine(inputs).habit
    monkeypatch.setattr(refinement, "HABIT_OPTIONS", 1000)
    exact = refine(inputs).habit
    assert lumped != exact and max(map(abs, exact.values())) > 0.2
    assert lumped == pytest.approx(exact, abs=0.03)
