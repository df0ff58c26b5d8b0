"""The sums of a run with noise. One place changes one entry of each, and they spend the whole budget."""

from dataclasses import dataclass, replace

import numpy as np

from deckg.arrays import Floats
from deckg.privacy.noise import keyed_generator
from deckg_server.federation.accounting import Noise
from deckg_server.federation.crowd import Districts
from deckg_server.federation.fields import Fields
from deckg_server.federation.plan import Settings
from deckg_server.federation.sums import Contribution, Cost, Program, alone
from deckg_server.federation.survey import Survey, exact_survey
from deckg_server.federation.visits import Visits

RATINGS_SHARE = 0.2  # of ε, where there are ratings
VOTE_SHARE = 0.3  # of the rest, where there are districts
RATING_STEPS = 16  # from the middle of the scale to either end
RATING_VARIANCE = 0.2  # of one rating, on the scale of -1 to 1


@dataclass(frozen=True, eq=False)
class Others:
    """The noised totals, less what this member put in."""

    crowd: Floats  # (N, districts)
    ratings: Floats | None = None  # (N,) the sum of a place's ratings
    ratings_noise: float = 0.0  # its variance


def tally_cost(districts: Districts, rated: bool, noise: Noise) -> Cost:
    epsilon = noise.epsilon * (1 - RATINGS_SHARE * rated)
    votes = VOTE_SHARE * epsilon * (districts.count > 1)
    return Cost(1, epsilon - votes, votes)


def noised_survey(visits: Visits, rated: bool, noise: Noise, secret: bytes) -> Program[Others]:
    """`secret` keys the votes, so that a member that is started again knows what it sent."""
    districts = Districts.of(visits.fields, noise.epsilon)
    cost = tally_cost(districts, rated, noise)
    own = districts.tally(visits, districts.vote(visits, cost.votes, keyed_generator(secret)))
    total = yield Contribution("tally", own, cost)
    crowd = districts.denoise(total.values - own, noise.variance(cost))
    if not rated:
        return Others(crowd)
    steps = np.rint(np.nan_to_num(visits.pairs.rating).clip(-1, 1) * RATING_STEPS)
    own = np.bincount(visits.pairs.place, steps, len(visits.fields)).astype(np.float64)
    cost = Cost(RATING_STEPS, RATINGS_SHARE * noise.epsilon)
    total = yield Contribution("ratings", own, cost)
    return Others(crowd, (total.values - own) / RATING_STEPS, noise.variance(cost) / RATING_STEPS**2)


def with_others(visits: Visits, others: Others, settings: Settings) -> Survey:
    """A member's survey of its own check-ins, with what the noised totals add to it."""
    own, strangers = alone(exact_survey(visits, settings, rated=True)), others.crowd.sum(axis=1)
    survey = replace(own, visitors=own.visitors + strangers, crowd=others.crowd)
    if others.ratings is None:
        return survey
    trust = strangers * RATING_VARIANCE / (strangers * RATING_VARIANCE + others.ratings_noise + 1e-9)
    praise = others.ratings - strangers * others.ratings.sum() / max(strangers.sum(), 1)
    return replace(survey, praise=own.praise + trust * praise, raters=own.raters + trust * strangers)


def public_visitors(fields: Fields, tally: Floats, rated: bool, noise: Noise) -> Floats:
    """(N,) what anyone who has the noised tally can tell of each place's visitors."""
    districts = Districts.of(fields, noise.epsilon)
    variance = noise.variance(tally_cost(districts, rated, noise))
    return np.asarray(districts.denoise(tally, variance).sum(axis=1))
