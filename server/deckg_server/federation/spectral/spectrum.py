"""The linear algebra of the spectral model: leading eigenvectors of the co-visit matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deckg.arrays import Floats
from deckg_server.federation.inputs.visits import MemberVisits

SMOOTHING = 7  # visitors added to every place, so that two rare places do not look alike by chance
PEOPLE_PER_VECTOR = 20
RANKS = 16, 1536


@dataclass(frozen=True, eq=False)
class Spectrum:
    vectors: Floats  # (N, r) orthonormal
    eigenvalues: Floats  # (r,) falling
    visitors: Floats  # (N,) the counts that the matrix was normalised by


def rank_for(people: float) -> int:
    return int(np.clip(people // PEOPLE_PER_VECTOR, *RANKS))


def normalised(visits: MemberVisits, visitors: Floats) -> sparse.csr_array:
    """A, for which AᵀA is this member's part of the normalised co-visit matrix.

    With ratings a person has two rows, the cosine and sine of an angle that grows with the rating. A
    co-visit then counts cos(θ₁ - θ₂): 1 for the same rating, and 0 for opposite ends of the scale.
    """
    pairs = visits.pairs
    weight = (np.bincount(pairs.person)[pairs.person] * (visitors[pairs.place] + SMOOTHING)) ** -0.5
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
