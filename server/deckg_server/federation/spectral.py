"""The linear algebra of the spectral model: leading eigenvectors of the co-visit matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints, best
from deckg_server.federation.visits import Visits

SMOOTHING = 7  # visitors added to every place, so that two rare places do not look alike by chance
PEOPLE_PER_VECTOR = 20
RANKS = 16, 1536
RELATED = 20
COARSE = 256  # the vectors that suffice for finding related places and people
BLOCK = 256


@dataclass(frozen=True, eq=False)
class Spectrum:
    vectors: Floats  # (N, r) orthonormal
    eigenvalues: Floats  # (r,) falling
    visitors: Floats  # (N,) the counts that the matrix was normalised by


def rank_for(people: float) -> int:
    return int(np.clip(people // PEOPLE_PER_VECTOR, *RANKS))


def normalised(visits: Visits, visitors: Floats) -> sparse.csr_array:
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


def decompose(product: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors (N, r) and values (r,). Vectors past the matrix's own rank are zero."""
    squares, rotation = np.linalg.eigh((product.T @ product).astype(np.float64))
    squares, rotation = squares[::-1], rotation[:, ::-1]
    values = np.sqrt(np.where(squares > 1e-6 * squares[0], squares, 0))
    inverse = np.divide(rotation, values, out=np.zeros_like(rotation), where=values > 0)
    return product @ inverse.astype(np.float32), values.astype(np.float32)


def relate(vectors: Floats, eigenvalues: Floats) -> Ints:
    """The implicit place relations (§3.3.2): (N, RELATED) by estimated co-visits, -1 past the last.

    The estimate grows with the number of people who went to both places and with their agreement.
    """
    factors = vectors[:, :COARSE] * np.sqrt(eigenvalues[:COARSE])
    known = np.flatnonzero(factors.any(axis=1))
    factors = factors[known]
    related = np.full((len(vectors), RELATED), -1, np.int32)
    for start in range(0, len(known), BLOCK):
        for row, estimate in enumerate(factors[start : start + BLOCK] @ factors.T, start):
            estimate[row] = 0
            top = best(estimate, RELATED)
            top = top[estimate[top] > 0]
            related[known[row], : len(top)] = known[top]
    return related


def unit_rows(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
