"""The spectral model's scores. They are a recommendation by themselves, and the network's candidates.

A member's model stores `PlaceStatistics`, and makes its scorers from that alone. A person's scores depend
only on a scorer and their own history, so a scorer serves people whom the run never saw.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.ranking.crowd import credits_of, tally_weights
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.spectrum import SMOOTHING, Spectrum, unit_rows
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import BLOCK
from deckg_server.federation.tally.districts import PLACES_PER_DISTRICT

POPULARITY = 0.45  # the power of its visitors by which a place's score is lifted
CROWD_WEIGHT = 2
SHARPNESS = 2  # the power that favours the districts which fit best
BANDS = np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2])  # where each octave of the spectrum begins
TOP = 20


@dataclass(frozen=True, eq=False)
class Profiles:
    """What a scorer makes of some people's histories."""

    vectors: Floats  # (U, r)
    weight: Floats  # (U,) of the scorer, in each person's blend of scorers


class LowRankScorer(ABC):
    """A score of low rank: a person's profile · a place's vector, times the place's lift."""

    def __init__(self, vectors: Floats, lift: Floats) -> None:
        self.vectors = vectors.astype(np.float32, copy=False)  # (N, r)
        self.lift = lift.astype(np.float32)  # (N,)

    @abstractmethod
    def profiles(self, visits: MemberVisits) -> Profiles:
        """It runs on each request, so it works on the places of `visits` and not on the whole catalogue."""

    def everywhere(self, profiles: Floats) -> Floats:
        """(B, r) to (B, N)."""
        scores = profiles @ self.vectors.T
        scores *= self.lift
        return np.asarray(scores)

    def by_band(self, profiles: Floats, places: Ints) -> Floats:
        """(B, C, bands) parts that add up to the score of `places` (B, C)."""
        parts = self.vectors[places] @ (profiles[:, :, None] * self._bands)
        return np.asarray(parts * self.lift[places][..., None])

    def between_places(self, first: Ints, second: Ints) -> Floats:
        """Cosines (B, C, K) of (B, C) and (B, K)."""
        products = self.vectors[first] @ self.vectors[second].swapaxes(1, 2)
        return np.asarray(products / self._lengths[first][:, :, None] / self._lengths[second][:, None, :])

    @cached_property
    def _bands(self) -> Floats:
        rank = self.vectors.shape[1]
        band = np.digitize(np.arange(rank) / rank, BANDS) - 1
        return np.asarray(band[:, None] == np.arange(len(BANDS)), np.float32)

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("nr,nr->n", self.vectors, self.vectors)) + 1e-9)


class SpectrumScorer(LowRankScorer):
    def __init__(self, spectrum: Spectrum, visitors: Floats) -> None:
        super().__init__(spectrum.place_vectors(), (visitors + SMOOTHING) ** POPULARITY)
        self._weights = ((spectrum.visitors + SMOOTHING) ** -0.5).astype(np.float32)

    def profiles(self, visits: MemberVisits) -> Profiles:
        vectors = visits.matrix(self._weights[visits.pairs.place]) @ self.vectors
        return Profiles(vectors, np.ones(len(vectors), np.float32))


class CrowdScorer(LowRankScorer):
    """Districts count as a device's tallies do, and the crowd by how well it knows a person's places."""

    def __init__(self, crowd: Floats, visitors: Floats) -> None:
        super().__init__(crowd, np.ones(len(crowd)))
        self._sizes, self._strangers, self._visitors = 1 + crowd.sum(axis=0), crowd.sum(axis=1), visitors
        self._credits = credits_of(crowd, self._sizes)
        # Coarse districts say little.
        self._detail = min(1, (crowd.shape[1] - 1) * PLACES_PER_DISTRICT / len(crowd))

    def profiles(self, visits: MemberVisits) -> Profiles:
        fit = tally_weights(visits.visited @ self._credits, self._sizes)
        known = visits.visited @ self._strangers / np.maximum(visits.visited @ self._visitors, 1)
        weight = CROWD_WEIGHT * known * self._detail**0.5
        return Profiles(unit_rows(fit**SHARPNESS).astype(np.float32), weight.astype(np.float32))


def scorers_of(statistics: PlaceStatistics) -> list[LowRankScorer]:
    """The spectrum's and, under noise, the other members'."""
    scorers: list[LowRankScorer] = []
    if statistics.spectrum:
        scorers.append(SpectrumScorer(statistics.spectrum, statistics.visitors))
    if statistics.crowd is not None:
        scorers.append(CrowdScorer(statistics.crowd, statistics.visitors))
    return scorers


@dataclass(frozen=True, eq=False)
class Shortlist:
    places: Ints  # (U, C) best first; -1 past the last
    scores: Floats  # (U, C) the blend that they are ordered by
    profiles: list[Profiles]  # one for each scorer
    scales: Floats  # (scorers, U) the mean of each person's top scores


def shortlist(
    visits: MemberVisits,
    statistics: PlaceStatistics,
    scorers: list[LowRankScorer],
    related: Ints | None,
    count: int,
) -> Shortlist:
    """Each person's best new places. Without a spectrum, they are those `related` to the person's own."""
    everyone, profiles = np.arange(len(visits.people)), [scorer.profiles(visits) for scorer in scorers]
    places, blends = np.full((len(everyone), count), -1), np.zeros((len(everyone), count), np.float32)
    scales = np.ones((len(scorers), len(everyone)), np.float32)
    tie_break = (1e-4 * np.log1p(statistics.visitors)).astype(np.float32)
    tie_break[visits.fields.private] = -np.inf
    offsets, visited = visits.visited.indptr, visits.visited.indices
    for people in np.split(everyone, range(BLOCK, len(everyone), BLOCK)):
        blocks = [one.everywhere(their.vectors[people]) for one, their in zip(scorers, profiles, strict=True)]
        for row, person in enumerate(people):
            own, blend = visited[offsets[person] : offsets[person + 1]], tie_break.copy()
            for their, block, scale in zip(profiles, blocks, scales, strict=True):
                scores = block[row]
                scores[own] = 0
                scale[person] = max(scores[best(scores, TOP)].mean(), 1e-4)
                blend += scores * (their.weight[person] / scale[person])
            if not scorers and related is not None:
                blend += np.bincount(related[own].ravel() + 1, minlength=len(blend) + 1)[1:]
            blend[own] = -np.inf
            top = best(blend, count)
            places[person, : len(top)], blends[person, : len(top)] = top, blend[top]
    return Shortlist(places, blends, profiles, scales)
