"""The linear algebra of the spectral model: leading eigenvectors of the co-visit matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deckg.arrays import Floats
from deckg_server.federation.inputs.visits import MemberVisits

SMOOTHING = 7  # added to every count of visitors or of places, so that rare ones do not look alike by chance
FADING = 12  # how quickly a place's later entries fade, once its earlier ones describe it
EMPHASIS = 0.3  # the power of its eigenvalue with which each eigenvector counts in a score
PEOPLE_PER_VECTOR = 20
RANKS = 16, 1536


@dataclass(frozen=True, eq=False)
class Spectrum:
    vectors: Floats  # (N, r) orthonormal
    eigenvalues: Floats  # (r,) falling
    visitors: Floats  # (N,) the counts that the matrix was normalised by

    def place_vectors(self) -> Floats:
        """(N, r) vectors whose products say how alike two places are.

        No single rank suits all places. The leading eigenvectors describe some places well, and the later
        ones add only noise to those, while other places first appear far down the spectrum. So each entry
        fades with the sum of the squares of its place's entries up to there.
        """
        vectors = np.square(self.vectors)
        np.cumsum(vectors, axis=1, out=vectors)
        vectors *= -FADING
        np.exp(vectors, out=vectors)
        vectors *= self.vectors
        vectors *= self.eigenvalues ** (EMPHASIS / 2)
        return np.asarray(vectors)


def rank_for(people: float) -> int:
    return int(np.clip(people // PEOPLE_PER_VECTOR, *RANKS))


def normalised(visits: MemberVisits, visitors: Floats) -> sparse.csr_array:
    """A, for which AᵀA is this member's part of the normalised co-visit matrix.

    With ratings a person has two rows, the cosine and sine of an angle that grows with the rating. A
    co-visit then counts cos(θ₁ - θ₂): 1 for the same rating, and 0 for opposite ends of the scale.
    """
    pairs = visits.pairs
    places = np.bincount(pairs.person)[pairs.person]
    weight = ((places + SMOOTHING) * (visitors[pairs.place] + SMOOTHING)) ** -0.5
    if np.isnan(pairs.rating).all():
        return visits.matrix(weight.astype(np.float32))
    angle = np.nan_to_num(pairs.rating).clip(-1, 1) * np.pi / 4
    parts = [visits.matrix((weight * part(angle)).astype(np.float32)) for part in (np.cos, np.sin)]
    return sparse.vstack(parts, format="csr")


def random_basis(places: int, rank: int, seed: int) -> Floats:
    """(N, r), with columns of about unit length."""
    basis = np.random.default_rng(seed).random((places, rank), np.float32)
    basis -= 0.5
    basis *= (12 / places) ** 0.5
    return basis


def unit_rows(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
