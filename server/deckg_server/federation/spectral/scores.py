"""The spectral model's scores. They are a recommendation by themselves, and the network's candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.ranking.crowd import credits_of, tally_weights
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.spectrum import SMOOTHING, unit_rows
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import BLOCK, COARSE
from deckg_server.federation.tally.districts import PLACES_PER_DISTRICT

POPULARITY = 0.4  # the power of its visitors by which a place's score is lifted
CROWD_WEIGHT = 2
SHARPNESS = 2  # the power that favours the districts which fit best
BANDS = np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2])  # where each octave of the spectrum begins
TOP = 20


@dataclass(frozen=True, eq=False)
class LowRankScorer:
    """A score of low rank: profiles · vectors, times lift."""

    profiles: Floats  # (U, r)
    vectors: Floats  # (N, r)
    lift: Floats  # (N,)
    weight: Floats  # (U,) in the blend of scorers

    def everywhere(self, people: Ints) -> Floats:
        """(B, N)"""
        scores = self.profiles[people] @ self.vectors.T
        scores *= self.lift
        return np.asarray(scores)

    def by_band(self, people: Ints, places: Ints) -> Floats:
        """(B, C, bands) parts that add up to the score of `places` (B, C)."""
        parts = self.vectors[places] @ (self.profiles[people][:, :, None] * self._bands)
        return np.asarray(parts * self.lift[places][..., None])

    def between_places(self, first: Ints, second: Ints) -> Floats:
        """Cosines (B, C, K) of (B, C) and (B, K)."""
        products = self.vectors[first] @ self.vectors[second].swapaxes(1, 2)
        return np.asarray(products / self._lengths[first][:, :, None] / self._lengths[second][:, None, :])

    def between_people(self, people: Ints) -> Floats:
        """Cosines (B, U) with everyone."""
        return np.asarray(self._directions[people] @ self._directions.T)

    @cached_property
    def _bands(self) -> Floats:
        rank = self.vectors.shape[1]
        band = np.digitize(np.arange(rank) / rank, BANDS) - 1
        return np.asarray(band[:, None] == np.arange(len(BANDS)), np.float32)

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("nr,nr->n", self.vectors, self.vectors)) + 1e-9)

    @cached_property
    def _directions(self) -> Floats:
        return unit_rows(self.profiles[:, :COARSE])


def scorers_of(visits: MemberVisits, statistics: PlaceStatistics) -> list[LowRankScorer]:
    """The spectrum's and, under noise, the other members'."""
    scorers = []
    if spectrum := statistics.spectrum:
        degrees = spectrum.visitors + SMOOTHING
        history = visits.matrix((degrees[visits.pairs.place] ** -0.5).astype(np.float32))
        profiles = history @ spectrum.vectors * np.sqrt(spectrum.eigenvalues)
        lift = (statistics.visitors + SMOOTHING) ** POPULARITY
        scorers.append(
            LowRankScorer(
                profiles, spectrum.vectors, lift.astype(np.float32), np.ones(len(profiles), np.float32)
            )
        )
    if statistics.crowd is not None:
        scorers.append(_crowd_scorer(visits, statistics.crowd, statistics.visitors))
    return scorers


def _crowd_scorer(visits: MemberVisits, crowd: Floats, visitors: Floats) -> LowRankScorer:
    """Districts count as a device's tallies do, and the crowd by how well it knows a person's places."""
    sizes = 1 + crowd.sum(axis=0)
    fit = tally_weights(visits.visited @ credits_of(crowd, sizes), sizes)
    known = visits.visited @ crowd.sum(axis=1) / np.maximum(visits.visited @ visitors, 1)
    detail = min(1, (crowd.shape[1] - 1) * PLACES_PER_DISTRICT / len(crowd))  # coarse districts say little
    weight = CROWD_WEIGHT * known * detail**0.5
    factors = unit_rows(fit**SHARPNESS), crowd, np.ones(len(crowd)), weight
    return LowRankScorer(*(factor.astype(np.float32) for factor in factors))


@dataclass(frozen=True, eq=False)
class Shortlist:
    places: Ints  # (U, C) best first; -1 past the last
    scales: Floats  # (scorers, U) the mean of each person's top scores


def shortlist(
    visits: MemberVisits,
    statistics: PlaceStatistics,
    scorers: list[LowRankScorer],
    related: Ints | None,
    count: int,
) -> Shortlist:
    """Each person's best new places. Without a spectrum, they are those `related` to the person's own."""
    everyone = np.arange(len(visits.people))
    places, scales = np.full((len(everyone), count), -1), np.ones((len(scorers), len(everyone)), np.float32)
    tie_break = (1e-4 * np.log1p(statistics.visitors)).astype(np.float32)
    tie_break[visits.fields.private] = -np.inf
    offsets, visited = visits.visited.indptr, visits.visited.indices
    for people in np.split(everyone, range(BLOCK, len(everyone), BLOCK)):
        blocks = [scorer.everywhere(people) for scorer in scorers]
        for row, person in enumerate(people):
            own, blend = visited[offsets[person] : offsets[person + 1]], tie_break.copy()
            for scorer, block, scale in zip(scorers, blocks, scales, strict=True):
                scores = block[row]
                scores[own] = 0
                scale[person] = max(scores[best(scores, TOP)].mean(), 1e-4)
                blend += scores * (scorer.weight[person] / scale[person])
            if not scorers and related is not None:
                blend += np.bincount(related[own].ravel() + 1, minlength=len(blend) + 1)[1:]
            blend[own] = -np.inf
            top = best(blend, count)
            places[person, : len(top)] = top
    return Shortlist(places, scales)
