"""The scorers: each turns a history into a score for every place.

A member's model stores `PlaceStatistics`, and makes its scorers from that and the catalogue. A person's
scores depend only on a scorer and their own history, so a scorer serves people whom the run never saw.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from deckg.arrays import Floats, Ints
from deckg.ranking.crowd import credits_of, tally_weights
from deckg_server.federation.inputs.fields import PlaceMap
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.spectrum import SMOOTHING, Spectrum, unit_rows
from deckg_server.federation.tally.districts import PLACES_PER_DISTRICT

POPULARITY = 0.45  # the power of its visitors by which a place's spectral score is lifted
BANDS = np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2])  # where each octave of the spectrum begins

CROWD_WEIGHT = 2
SHARPNESS = 2  # the power that favours the districts which fit best

CELLS = 1024
NEAR_METRES = 400  # the distance at which a visit counts for half
NEAR_POPULARITY = 0.6
NEAR_WEIGHT = 2.5


@dataclass(frozen=True, eq=False)
class Profiles:
    """What a scorer makes of some people's histories."""

    vectors: Floats  # (U, r)
    weight: Floats  # (U,) of the scorer, in each person's blend of scorers


class Scorer(ABC):
    @abstractmethod
    def profiles(self, visits: MemberVisits) -> Profiles:
        """It runs on each request, so it works on the places of `visits` and not on the whole catalogue."""

    @abstractmethod
    def everywhere(self, profiles: Floats) -> Floats:
        """(B, r) to (B, N)."""

    @abstractmethod
    def by_band(self, profiles: Floats, places: Ints) -> Floats:
        """(B, C, bands) parts that add up to the score of `places` (B, C)."""


class LowRankScorer(Scorer):
    """A score of low rank: a person's profile · a place's vector, times the place's lift."""

    def __init__(self, vectors: Floats, lift: Floats) -> None:
        self.vectors = vectors.astype(np.float32, copy=False)  # (N, r)
        self.lift = lift.astype(np.float32)  # (N,)

    def everywhere(self, profiles: Floats) -> Floats:
        scores = profiles @ self.vectors.T
        scores *= self.lift
        return np.asarray(scores)

    def by_band(self, profiles: Floats, places: Ints) -> Floats:
        parts = self.vectors[places] @ (profiles[:, :, None] * self._bands)
        return np.asarray(parts * self.lift[places][..., None])

    def between_places(self, first: Ints, second: Ints) -> Floats:
        """Cosines (B, C, K) of (B, C) and (B, K)."""
        products = self.vectors[first] @ self.vectors[second].swapaxes(1, 2)
        return np.asarray(products / self.lengths[first][:, :, None] / self.lengths[second][:, None, :])

    @cached_property
    def lengths(self) -> Floats:
        """(N,) of the places' vectors."""
        return np.asarray(np.sqrt(np.einsum("nr,nr->n", self.vectors, self.vectors)) + 1e-9)

    @cached_property
    def _bands(self) -> Floats:
        rank = self.vectors.shape[1]
        band = np.digitize(np.arange(rank) / rank, BANDS) - 1
        return np.asarray(band[:, None] == np.arange(len(BANDS)), np.float32)


class SpectrumScorer(LowRankScorer):
    """Places that have visitors in common with a person's own."""

    def __init__(self, spectrum: Spectrum, visitors: Floats) -> None:
        super().__init__(spectrum.place_vectors(), (visitors + SMOOTHING) ** POPULARITY)
        self._weights = ((spectrum.visitors + SMOOTHING) ** -0.5).astype(np.float32)

    def profiles(self, visits: MemberVisits) -> Profiles:
        vectors = visits.matrix(self._weights[visits.pairs.place]) @ self.vectors
        return Profiles(vectors, np.ones(len(vectors), np.float32))


class CrowdScorer(LowRankScorer):
    """Where the other members' people go, from the districts whose tallies fit a person's places.

    Districts count as a device's tallies do, and the whole by how well it knows the person's places.
    """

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


class NearnessScorer(Scorer):
    """Much-visited places near a person's own. It needs only counts of visitors, which survive noise well.

    Each visit shares one unit among the places around it, so a visit in a quiet area says more about each
    of its neighbours than one in the centre. Distances are taken between cells of places.
    """

    def __init__(self, fields: PlaceMap, spectrum: Spectrum, visitors: Floats) -> None:
        # Rows follow a hash, so the centres are a random sample, and cells are small where places are dense.
        centres = fields.points[fields.located[:CELLS]]
        self._cells = np.full(len(fields), len(centres))  # the last cell holds the places without a position
        self._cells[fields.located] = KDTree(centres).query(fields.points[fields.located])[1]
        near = np.eye(len(centres) + 1)
        near[:-1, :-1] = 1 / (1 + cdist(centres, centres, "sqeuclidean") / NEAR_METRES**2)
        around = near @ np.bincount(self._cells, minlength=len(near))
        self._shares = (near / (around[:, None] + SMOOTHING)).astype(np.float32)
        self._lift = ((visitors + 1) ** NEAR_POPULARITY).astype(np.float32)
        self._in_spectrum, self._visitors = spectrum.visitors, visitors

    def profiles(self, visits: MemberVisits) -> Profiles:
        """The fewer visitors the spectrum has seen at a person's places, the more nearness counts."""
        visited = visits.visited
        by_cell = visited.data, self._cells[visited.indices], visited.indptr
        vectors = sparse.csr_array(by_cell, shape=(visited.shape[0], len(self._shares))) @ self._shares
        places = np.diff(visited.indptr) + 1
        seen, counted = (1 + visited @ counts / places for counts in (self._in_spectrum, self._visitors))
        return Profiles(vectors, (NEAR_WEIGHT * seen**-0.5 * (counted / seen) ** 0.3).astype(np.float32))

    def everywhere(self, profiles: Floats) -> Floats:
        scores = profiles.take(self._cells, axis=1)
        scores *= self._lift
        return scores

    def by_band(self, profiles: Floats, places: Ints) -> Floats:
        scores = np.take_along_axis(profiles, self._cells[places], axis=1) * self._lift[places]
        return np.asarray(scores[..., None])
