import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, skellam

from deckg.errors import PrivacyError
from deckg_server.catalogue import CheckIns
from deckg_server.federation import crowd
from deckg_server.federation.accounting import SKELLAM_EXCESS, Account, Noise, concentration
from deckg_server.federation.fedgrec import fedgrec
from deckg_server.federation.plan import Model, Privacy, Settings, Stars
from deckg_server.federation.sums import Contribution, Cost, Total
from deckg_server.federation.survey import RATINGS_SENSITIVITY, count_visitors, sum_praise
from deckg_server.federation.visits import Visits

NOISE = Noise(Privacy(), 5)


@pytest.mark.parametrize("privacy", [Privacy(0.1), Privacy(1), Privacy(), Privacy(16, 1e-9)])
def test_the_budget_is_safe_and_near_the_gaussian_mechanisms_own(privacy):
    def delta(epsilon):
        shift = math.sqrt(2 * concentration(privacy))
        return norm.cdf(shift / 2 - epsilon / shift) - math.exp(epsilon) * norm.cdf(
            -shift / 2 - epsilon / shift
        )

    assert delta(privacy.epsilon) < privacy.delta < delta(0.8 * privacy.epsilon)


@pytest.mark.parametrize(("shift", "order"), [(1, 2), (3, 2), (3, 8), (10, 4)])
def test_skellam_noise_keeps_its_renyi_bound(shift, order):
    rho = 0.05
    half = (shift**2 / (2 * rho) + SKELLAM_EXCESS) / 2
    outcomes = np.arange(-50 * shift, 50 * shift)
    with_place, without = skellam.pmf(outcomes - shift, half, half), skellam.pmf(outcomes, half, half)
    divergence = np.log(np.sum(without * (with_place / without) ** order)) / (order - 1)
    assert 0.7 * order * rho < divergence <= order * rho


def one_more_place(fields, ratings):
    """A person with and without their last place, beside someone else."""
    places = [f"p{number}" for number in range(len(ratings))]
    return [
        Visits.of(
            fields,
            CheckIns(
                ["other", *"u" * count],
                ["p0", *places[:count]],
                ratings=np.array([3, *ratings[:count]], float),
            ),
            stars=Stars(-100, 100),
        )
        for count in (len(ratings) - 1, len(ratings))
    ]


@given(st.lists(st.sampled_from([-100, 0, 100]), min_size=1, max_size=40))
def test_one_place_moves_counts_and_ratings_within_their_bounds(fields, ratings):
    before, after = one_more_place(fields, ratings)
    assert np.linalg.norm(count_visitors(after) - count_visitors(before)) == 1
    assert np.linalg.norm(sum_praise(after) - sum_praise(before)) <= RATINGS_SENSITIVITY


@given(
    st.integers(0, 60),
    st.floats(0, 2 * math.pi),
    st.floats(0, 1.5),
    st.sampled_from([1, 1e9, np.nan, np.inf]),
)
def test_one_place_moves_profiles_within_their_bound_for_any_basis(fields, others, angle, length, last):
    before, after = one_more_place(fields, [0] * (others + 1))
    basis = np.tile([length, 0], (len(fields), 1)).astype(float)
    basis[fields.ids.index(f"p{others}")] = last * math.cos(angle), last * math.sin(angle)
    assert np.linalg.norm(crowd.product(after, basis) - crowd.product(before, basis)) <= crowd.SENSITIVITY


def test_the_profile_bound_holds_for_every_size_of_history():
    d = np.arange(1, 10**6)
    moved = np.sqrt(d) * (1 / (crowd.DAMPING * np.sqrt(d + 1)) + 1 - np.sqrt(d / (d + 1)))
    assert 0.99 * crowd.SENSITIVITY < np.hypot(1, moved).max() <= crowd.SENSITIVITY


@pytest.mark.parametrize(("members", "honest"), [(3, 2), (5, 4), (7, 5)])
def test_the_honest_members_alone_make_a_full_dose(members, honest):
    zeros = Contribution("test", np.zeros(50_000), Cost(2, 0.5))
    shares = [Account(Noise(Privacy(), members), members).release(zeros) for _ in range(honest)]
    total = sum(share.integers / share.scale for share in shares)
    assert total.var() == pytest.approx((2 * 1.01) ** 2 / concentration(Privacy()), rel=0.04)


def test_nothing_unbounded_or_past_the_budget_gets_out():
    account = Account(NOISE, 5)
    account.release(Contribution("visitors", np.zeros(3), Cost(1, 0.6)))
    for cost in (None, Cost(1, 0.6)):
        with pytest.raises(PrivacyError, match="does not cover"):
            account.release(Contribution("weights", np.zeros(3), cost))


@pytest.mark.parametrize("model", Model)
@pytest.mark.parametrize("stars", [None, Stars(1, 5)])
def test_a_run_with_noise_spends_exactly_its_budget(visits, model, stars):
    program, account = fedgrec(visits, Settings(model, rounds=1), stars, NOISE), Account(NOISE, 5)
    contribution = next(program)
    while account.release(contribution) and account.spent < 1 - 1e-9:
        contribution = program.send(Total(contribution.values))
    assert account.spent == pytest.approx(1)
    if model is Model.SPECTRAL:
        with pytest.raises(StopIteration):
            program.send(Total(contribution.values))
