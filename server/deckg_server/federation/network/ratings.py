"""What ratings say before any learning: who rates high, and which places are rated high."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.statistics import PlaceStatistics

PERSON_PRIOR = 12  # ratings at the member's mean that each estimate starts with
PLACE_PRIOR = 5


@dataclass(frozen=True, eq=False)
class Raters:
    """How some people rate."""

    bias: Floats  # (U,) includes the member's mean
    spread: Floats  # (U,) how widely a person rates
    surprise: Floats  # (E,) each pair's rating less its expectation; 0 where there is none


class Biases:
    def __init__(self, visits: MemberVisits, statistics: PlaceStatistics) -> None:
        self.place = statistics.praise / (statistics.raters + PLACE_PRIOR)  # (N,)
        pairs, self._mean_spread = visits.pairs, 0.0
        rated = ~np.isnan(pairs.rating)
        self._mean_bias = (pairs.rating - self.place[pairs.place])[rated].sum() / max(rated.sum(), 1)
        self._mean_spread = np.abs(self.raters(visits).surprise).sum() / max(rated.sum(), 1)

    def raters(self, visits: MemberVisits) -> Raters:
        """`visits` may be anyone's."""
        pairs, people = visits.pairs, len(visits.people)
        rated = ~np.isnan(pairs.rating)
        evidence = np.bincount(pairs.person, rated, people) + PERSON_PRIOR

        def per_person(values: Floats, mean: float) -> Floats:
            excess = np.bincount(pairs.person[rated], values[rated] - mean, people)
            return np.asarray(mean + excess / evidence)

        above_place = pairs.rating - self.place[pairs.place]
        bias = per_person(above_place, self._mean_bias)
        surprise = np.nan_to_num(above_place - bias[pairs.person]).clip(-1, 1)
        return Raters(bias, per_person(np.abs(surprise), self._mean_spread), surprise.astype(np.float32))
