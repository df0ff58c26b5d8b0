import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.errors import PrivacyError
from deckg_server.catalogue import CheckIns
from deckg_server.federation.fedgrec import with_noise
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.sums.accounting import Account, Noise
from deckg_server.federation.sums.contributions import Contribution, PrivacyCost, Total
from deckg_server.federation.tally.districts import TallyDistricts
from deckg_server.federation.tally.totals import noised_totals

NOISE, SECRET = Noise(4, 5), bytes(32)


def contributions(program):
    sent = [next(program)]
    with pytest.raises(StopIteration):
        while True:
            sent.append(program.send(Total(sent[-1].values)))
    return sent


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from([1, 2.5, 5])), max_size=20), st.integers(1, 90))
def test_given_the_votes_one_place_changes_each_sum_within_its_sensitivity(fields, history, rating):
    def sums(rows):
        others = [("other", f"p{n}", 3) for n in range(12)]
        people, places, ratings = zip(*others, ("u", "p99", 3), *rows, strict=True)
        visits = MemberVisits.of(
            fields, CheckIns(people, places, ratings=np.array(ratings)), stars=Stars(1, 5)
        )
        return contributions(noised_totals(visits, True, NOISE, SECRET))

    rows = [("u", f"p{place}", stars) for place, stars in history]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deckg_server.federation.tally.districts.vote", lambda *_: 1)
        pairs = zip(sums(rows), sums(rows + [("u", "p50", rating)] * 3), strict=True)
    for before, after in pairs:
        assert (after.values % 1 == 0).all()
        assert np.abs(after.values - before.values).sum() <= after.cost.sensitivity


def test_votes_are_as_noisy_as_their_cost_says(fields):
    people = [f"u{number}" for number in range(6000)]
    tally = next(
        noised_totals(MemberVisits.of(fields, CheckIns(people, ["p1"] * 6000)), False, NOISE, SECRET)
    )
    elsewhere, home = sorted(tally.values.sum(axis=0))
    assert math.log(home / elsewhere) == pytest.approx(tally.cost.votes, abs=0.1)


@pytest.mark.parametrize(("members", "honest"), [(3, 2), (5, 4), (7, 5)])
def test_the_honest_members_alone_make_discrete_laplace_noise(members, honest):
    zeros = Contribution("test", np.zeros(200_000), PrivacyCost(2, 1.5))
    seen = Counter(sum(Account(Noise(4, members), members).release(zeros).integers for _ in range(honest)))
    for step in (0, 1, 2):
        assert math.log(seen[step] / seen[step + 1]) == pytest.approx(1.5 / 2, abs=0.08)


def test_nothing_unbounded_or_past_the_budget_gets_out():
    account = Account(NOISE, 5)
    account.release(Contribution("tally", np.zeros(3), PrivacyCost(1, 2, votes=1)))
    for cost in (None, PrivacyCost(1, 1.5)):
        with pytest.raises(PrivacyError, match="does not cover"):
            account.release(Contribution("weights", np.zeros(3), cost))


@pytest.mark.parametrize("model", ModelKind)
@pytest.mark.parametrize("stars", [None, Stars(1, 5)])
def test_a_run_with_noise_spends_exactly_its_budget(visits, model, stars, monkeypatch):
    monkeypatch.setattr("deckg_server.federation.network.training.STEPS", (1, 1))
    account = Account(NOISE, 5)
    for contribution in contributions(
        with_noise(visits, ModelSettings(model, rounds=1), stars, NOISE, SECRET)
    ):
        account.release(contribution)
    assert account.spent == pytest.approx(NOISE.epsilon)


def test_denoising_brings_a_tally_nearer_to_the_truth(visits):
    rng, districts = np.random.default_rng(0), TallyDistricts.of(visits.fields, 4)
    truth = districts.tally(visits, districts.vote(visits, 1, rng))
    noised = truth + rng.laplace(0, 2, truth.shape)
    assert np.mean((districts.denoise(noised, 8) - truth) ** 2) < 0.6 * np.mean((noised - truth) ** 2)
