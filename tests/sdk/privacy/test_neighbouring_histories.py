"""Measures the privacy loss between histories that differ by one place.

Each measure picks an event for which the stated ε is exactly reached, so the real mechanism must land
on it, and the same measure must catch every weakened one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from deckg.arrays import positions
from deckg.privacy import mechanisms
from deckg.protocol import circle
from deckg.protocol.disclosures import MAX_CIRCLE, MIN_CIRCLE, SLOTS
from deckg.protocol.noise import Budget, Jumps, keyed_generator

BUDGET = Budget()
SIGMAS = 4
ENTRIES = 300_000


@dataclass
class Loss:
    value: float
    error: float

    @classmethod
    def between(cls, likelier, rarer):
        """From whether the event happened, in each trial on each history."""
        shares = np.mean(likelier), max(np.mean(rarer), 1 / len(rarer))
        error = math.sqrt(sum((1 - p) / (p * len(rarer)) for p in shares))
        return cls(math.log(shares[0] / shares[1]), error)

    def exceeds(self, epsilon):
        return self.value - SIGMAS * self.error > epsilon

    def meets(self, epsilon):
        return abs(self.value - epsilon) < SIGMAS * self.error


@pytest.fixture
def rng():
    return keyed_generator(bytes(range(32)))


@pytest.fixture(scope="module")
def two_themes(pack):
    return replace(pack, themes=(np.arange(len(pack.themes)) % 2).astype(np.uint8))


def swing(with_place, without):
    """The largest log-ratio of two outcomes less the smallest, which no single one can exceed."""
    up, down = Loss.between(with_place, without), Loss.between(~without, ~with_place)
    return Loss(up.value + down.value, up.error + down.error)


def weaken(monkeypatch, name, factor):
    """Run a randomiser at a higher ε than it is told."""
    real = getattr(mechanisms, name)
    monkeypatch.setattr(mechanisms, name, lambda values, n, eps, rng: real(values, n, eps * factor, rng))


def vote_loss(rng):
    trials = range(int(15_000 / BUDGET.vote**2))
    histories = np.array([0, 1, 0]), np.array([0, 1])
    return swing(
        *(np.array([mechanisms.vote(h, 2, BUDGET.vote, rng) == 0 for _ in trials]) for h in histories)
    )


def test_the_vote_loses_its_epsilon_and_no_more(rng):
    assert vote_loss(rng).meets(BUDGET.vote)


def test_a_weakened_vote_is_caught(rng, monkeypatch):
    weaken(monkeypatch, "vote", 1.25)
    assert vote_loss(rng).exceeds(BUDGET.vote)


def sync_vote_loss(pack, rng):
    """Whole requests are slow to make, so this measures a chain of neighbouring histories end to end."""
    steps = math.ceil(3 / BUDGET.vote)
    first, second = (np.flatnonzero(pack.districts.of(slice(None), 2) == district) for district in (0, 1))
    histories = np.concatenate([second[: steps // 2], first[:steps]]), second[: steps // 2]
    votes = (
        np.array([mechanisms.sync_request(pack, h, 2, BUDGET, rng).vote[0] == 0 for _ in range(1500)])
        for h in histories
    )
    loss = swing(*votes)
    return Loss(loss.value / steps, loss.error / steps)


def test_a_sync_votes_at_the_votes_epsilon(two_themes, rng, monkeypatch):
    assert sync_vote_loss(two_themes, rng).meets(BUDGET.vote)
    weaken(monkeypatch, "vote", 1.25)
    assert sync_vote_loss(two_themes, rng).exceeds(BUDGET.vote)


def decoy_loss(pack, rng):
    """At worst a place takes a slot from one of another theme. With every slot filled, each is a trial."""

    def shows_first_theme(theme):
        places = np.tile(np.flatnonzero(pack.themes == theme), 2)
        trials = range(int(6_000 / BUDGET.decoys**2 / SLOTS) + 100)
        keys = np.concatenate(
            [mechanisms.sync_request(pack, places, 1, BUDGET, rng).decoy_keys for _ in trials]
        )
        return pack.themes[positions(pack.catalogue.keys, keys)] == 0

    return Loss.between(shows_first_theme(0), shows_first_theme(1))


def test_a_slot_loses_its_epsilon_and_no_more(two_themes, rng):
    assert decoy_loss(two_themes, rng).meets(BUDGET.decoys)


def test_weakened_decoys_are_caught(two_themes, rng, monkeypatch):
    weaken(monkeypatch, "randomise", 1.25)
    assert decoy_loss(two_themes, rng).exceeds(BUDGET.decoys)


def test_an_empty_slot_is_no_easier_to_tell_from_a_filled_one(rng):
    filled, empty = (mechanisms.randomise(np.full(ENTRIES, v), 16, BUDGET.decoys, rng) for v in (3, -1))
    for theme in (0, 3):
        assert not Loss.between(filled == theme, empty == theme).exceeds(BUDGET.decoys)
        assert not Loss.between(empty == theme, filled == theme).exceeds(BUDGET.decoys)


@pytest.mark.parametrize("others", [0, 40, 200])
def test_a_place_takes_one_slot_at_most_and_crowds_out_no_other(rng, others):
    slots = np.array([mechanisms.fill_slots(np.arange(others + 1), rng) for _ in range(2000)])
    assert (slots == others).sum(axis=1).max() == 1
    # Slots are drawn independently, so their filling follows the law of balls thrown into bins.
    filled = 1 - (1 - 1 / SLOTS) ** (others + 1)
    assert (slots >= 0).mean() == pytest.approx(filled, abs=0.005)
    assert (slots == others).any(axis=1).mean() == pytest.approx(SLOTS * filled / (others + 1), abs=0.04)


def test_a_decoy_shows_nothing_of_a_place_beyond_its_theme(two_themes):
    requests = [
        mechanisms.sync_request(two_themes, np.array(places), 1, BUDGET, keyed_generator(bytes(32)))
        for places in ([0, 1, 2], [10, 21, 30])
    ]
    assert requests[0] == requests[1]


def tally_loss(size, budget, rng, survivors=None, price=None):
    """Each entry is a trial. All who may collude add no noise, and the collector takes off every surplus.

    Unless so many `survivors` are proved, all who may drop out do.
    """
    survivors = survivors or math.ceil(2 * size / 3)

    def total(places):
        found = np.bincount(
            mechanisms.contribution(places, price or budget.tally, budget, rng), minlength=ENTRIES
        )
        for _ in range(survivors - (math.ceil(size / 3) - 1)):
            noise = circle.noise(ENTRIES, size, budget.tally_noise, rng)
            found += noise.total(ENTRIES)
            circle.Surplus.of(noise, ENTRIES, size, survivors).take_from(found)
        return found

    return Loss.between(total(np.arange(ENTRIES)) >= 1, total(np.arange(0)) >= 1)


@pytest.mark.parametrize("one_district", [True, False])
@pytest.mark.parametrize(("size", "survivors"), [(3, 3), (MIN_CIRCLE, 26), (MIN_CIRCLE, MIN_CIRCLE)])
def test_a_tally_without_its_surplus_noise_loses_its_epsilon_and_no_more(size, survivors, one_district, rng):
    budget = BUDGET.without_vote() if one_district else BUDGET
    assert budget.tally_noise == circle.EPSILONS[one_district]
    assert tally_loss(size, budget, rng, survivors).meets(budget.tally)


def test_too_large_a_surplus_is_caught(rng, monkeypatch):
    real = circle.Surplus.of
    monkeypatch.setattr(
        circle.Surplus, "of", lambda noise, places, size, proved: real(noise, places, size, proved + 4)
    )
    assert tally_loss(MIN_CIRCLE, BUDGET, rng, 26).exceeds(BUDGET.tally)


def test_the_surplus_says_nothing_of_the_noise_that_stays(rng):
    noise, surplus = circle.noise(10 * ENTRIES, 3, BUDGET.tally_noise, rng), np.zeros(10 * ENTRIES, np.int64)
    circle.Surplus.of(noise, len(surplus), 3, 3).take_from(surplus)
    stays = noise.total(len(surplus)) + surplus
    for seen in (surplus > 0, surplus < 0):
        share = np.mean(stays > 0)
        assert np.mean(stays[seen] > 0) == pytest.approx(share, abs=SIGMAS * math.sqrt(share / seen.sum()))


def test_a_place_that_has_voted_loses_only_what_it_has_left_in_a_tally_of_one_district(rng):
    budget, paid = (
        BUDGET.without_vote(),
        {"sync": np.array([BUDGET.vote + BUDGET.decoys]), "tally": np.zeros(1)},
    )
    (price,) = mechanisms.prices("tally", paid, budget)
    assert tally_loss(MIN_CIRCLE, budget, rng, price=price).meets(BUDGET.tally)


@pytest.mark.parametrize("size", [3, MIN_CIRCLE, MIN_CIRCLE + 1, MIN_CIRCLE + 2, MAX_CIRCLE])
def test_a_tally_of_the_fewest_honest_members_loses_its_epsilon_and_no_more(size, rng):
    assert tally_loss(size, BUDGET, rng).meets(BUDGET.tally)


@pytest.mark.parametrize(
    ("name", "weakened"),
    [
        ("colluders", lambda size: 0),
        ("threshold", lambda size: size),
        ("colluders", lambda size: math.ceil(size / 3) - 3),
        ("noise", lambda n, size, epsilon, rng: Jumps.draw(n, epsilon, 0.85 * circle.dose(size), rng)),
        ("noise", lambda n, size, epsilon, rng: Jumps.draw(n, 1.05 * epsilon, circle.dose(size), rng)),
    ],
    ids=["no colluders", "no drop-outs", "two colluders fewer", "smaller doses", "higher epsilon"],
)
def test_weakened_tally_noise_is_caught(name, weakened, rng, monkeypatch):
    monkeypatch.setattr(circle, name, weakened)
    assert tally_loss(MIN_CIRCLE, BUDGET, rng).exceeds(BUDGET.tally)


@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_the_coin_lowers_a_tallys_loss_to_the_owners_epsilon(share, rng):
    budget = BUDGET.lowered(share * BUDGET.total)
    assert tally_loss(MIN_CIRCLE, budget, rng).meets(budget.tally)


def test_a_weakened_coin_is_caught(rng, monkeypatch):
    budget = BUDGET.lowered(BUDGET.total / 2)
    likelier = 1.2 * budget.inclusion(budget.tally)
    monkeypatch.setattr(Budget, "inclusion", lambda *_: likelier)
    assert tally_loss(MIN_CIRCLE, budget, rng).exceeds(budget.tally)


@pytest.mark.parametrize("one_district", [True, False])
def test_the_shares_add_up_to_the_promise(one_district):
    budget = BUDGET.without_vote() if one_district else BUDGET
    assert budget.vote + budget.decoys + budget.tally <= 4
