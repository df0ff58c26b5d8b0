"""What members share under noise: a tally of the places that each district's people visit.

It is one round of subspace iteration in which a person's profile is a single district, chosen by a
noisy vote. One place then changes one count by one, which takes far less noise than a dense profile.
"""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.privacy.mechanisms import vote
from deckg.ranking.crowd import shrunk
from deckg_server.federation.inputs.fields import PlaceMap
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.graph.clusters import cut_into_districts

PLACES_PER_DISTRICT = 100
MAX_DISTRICTS = 64
SKEW = 4  # places differ far more in their visitors than a Poisson count does


@dataclass(frozen=True, eq=False)
class TallyDistricts:
    of_place: Ints  # (N,) `count` without a position
    count: int

    @classmethod
    def of(cls, fields: PlaceMap, epsilon: float) -> "TallyDistricts":
        """From the public catalogue alone. Finer districts need a larger ε; no positions, one district."""
        if not fields.mostly_located:
            return cls(np.zeros(len(fields), np.int64), 1)
        located = np.isfinite(fields.points[:, 0])
        most = min(int(located.sum()) // PLACES_PER_DISTRICT, int(3 * epsilon**2), MAX_DISTRICTS)
        districts = cut_into_districts(fields.points[located], located, most)
        count = districts.most
        of_place = districts.of(slice(None), count)
        # Numbered by their first places, which does not depend on the signs that a machine's LAPACK picks.
        first = np.unique(of_place, return_index=True)[1][:count]
        return cls(np.append(first.argsort().argsort(), count)[of_place], count)

    def vote(self, visits: MemberVisits, epsilon: float, rng: np.random.Generator) -> Ints:
        """(U,) the district with the most of each person's places, after Gumbel noise."""
        histories = np.split(self.of_place[visits.visited.indices], visits.visited.indptr[1:-1])
        return np.array([vote(history, self.count, epsilon, rng) for history in histories])

    def tally(self, visits: MemberVisits, votes: Ints) -> Floats:
        """(N, districts) how many of each district's voters visited each place."""
        return np.asarray(visits.visited.T @ np.eye(self.count)[votes])

    def denoise(self, tally: Floats, variance: float) -> Floats:
        """Shrink each count towards its place's visitors times its district's usual mix of voters.

        A device shrinks towards zero, since it does not know which district a tally is from.
        """
        estimate = np.zeros_like(tally)
        for district in np.unique(self.of_place):
            counts = tally[self.of_place == district]
            flows = np.maximum(counts.sum(axis=0) - np.sqrt(variance * len(counts)), 0) + 1e-3
            mix = flows / flows.sum()
            mean = flows.sum() / len(counts)
            visitors = _towards(counts @ mix / (mix @ mix), mean, variance / (mix @ mix), SKEW)
            estimate[self.of_place == district] = _towards(counts, np.outer(visitors, mix), variance, 1)
        return estimate


def _towards(noised: Floats, expected: Floats | float, variance: float, dispersion: float) -> Floats:
    """The estimate of a count whose rate varies around `expected`, but never below zero."""
    spread = expected * (1 + dispersion * expected)
    return np.asarray(np.maximum(expected + shrunk(noised - expected, spread, variance), 0))
