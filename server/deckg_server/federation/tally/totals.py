"""The sums of a run with noise. One place changes one entry of each, and they spend the whole budget."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats
from deckg.protocol.noise import keyed_generator
from deckg_server.federation.inputs.fields import PlaceMap
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.sums.contributions import Contribution, PrivacyCost, Program
from deckg_server.federation.tally.districts import TallyDistricts

RATINGS_SHARE = 0.2  # of ε, where there are ratings
VOTE_SHARE = 0.3  # of the rest, where there are districts
RATING_STEPS = 16  # from the middle of the scale to either end


@dataclass(frozen=True, eq=False)
class OthersTotals:
    """The noised totals, less what this member put in."""

    crowd: Floats  # (N, districts)
    ratings: Floats | None = None  # (N,) the sum of a place's ratings
    ratings_noise: float = 0.0  # its variance


def tally_cost(districts: TallyDistricts, rated: bool, noise: Noise) -> PrivacyCost:
    epsilon = noise.epsilon * (1 - RATINGS_SHARE * rated)
    votes = VOTE_SHARE * epsilon * (districts.count > 1)
    return PrivacyCost(1, epsilon - votes, votes)


def noised_totals(visits: MemberVisits, rated: bool, noise: Noise, secret: bytes) -> Program[OthersTotals]:
    """`secret` keys the votes, so that a member that is started again knows what it sent."""
    visits = visits.sendable
    districts = TallyDistricts.of(visits.fields, noise.epsilon)
    cost = tally_cost(districts, rated, noise)
    own = districts.tally(visits, districts.vote(visits, cost.votes, keyed_generator(secret)))
    total = yield Contribution("tally", own, cost)
    crowd = districts.denoise(total.values - own, noise.variance(cost))
    if not rated:
        return OthersTotals(crowd)
    steps = np.rint(np.nan_to_num(visits.pairs.rating).clip(-1, 1) * RATING_STEPS)
    own = np.bincount(visits.pairs.place, steps, len(visits.fields)).astype(np.float64)
    cost = PrivacyCost(RATING_STEPS, RATINGS_SHARE * noise.epsilon)
    total = yield Contribution("ratings", own, cost)
    return OthersTotals(crowd, (total.values - own) / RATING_STEPS, noise.variance(cost) / RATING_STEPS**2)


def public_visitors(fields: PlaceMap, tally: Floats, rated: bool, noise: Noise) -> Floats:
    """(N,) what anyone who has the noised tally can tell of each place's visitors."""
    districts = TallyDistricts.of(fields, noise.epsilon)
    variance = noise.variance(tally_cost(districts, rated, noise))
    return np.asarray(districts.denoise(tally, variance).sum(axis=1))
