"""The work on a total that the coordinator does once for all members."""

import numpy as np

from deckg.arrays import Floats, Ints, best

RELATED = 20
COARSE = 256  # the vectors that suffice for finding related places and people
BLOCK = 256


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
