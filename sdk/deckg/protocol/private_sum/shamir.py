"""Shamir's secret sharing over GF(65521), on whole arrays.

A secret is 16 random field elements, each shared by a polynomial of its own. Member i holds the value
at i + 1. Products stay below 2^32, so int64 sums them exactly.
"""

import math
from collections.abc import Sequence

import numpy as np

from deckg.arrays import Ints

PRIME = 65521
ELEMENTS = 16
ELEMENT = np.dtype("<u2")
SHARE_BYTES = ELEMENTS * ELEMENT.itemsize


def split(coefficients: Ints, count: int) -> Ints:
    """Shares (count, ...) of the secret `coefficients[0]`; the other rows must be uniformly random.

    Any `len(coefficients)` shares give the secret back, and fewer say nothing about it.
    """
    points = np.arange(1, count + 1)
    powers = np.ones((len(coefficients), count), np.int64)
    for degree in range(1, len(coefficients)):
        powers[degree] = powers[degree - 1] * points % PRIME
    return _weigh(powers.T, coefficients)


def combine(holders: Sequence[int], shares: Ints) -> Ints:
    """The secret behind `shares` (len(holders), ...), by Lagrange interpolation at zero."""
    weights = [
        math.prod(other + 1 for other in holders if other != holder)
        * pow(math.prod(other - holder for other in holders if other != holder), -1, PRIME)
        % PRIME
        for holder in holders
    ]
    return _weigh(np.array(weights, np.int64), shares)


def _weigh(weights: Ints, rows: Ints) -> Ints:
    # einsum widens `rows` piece by piece, where tensordot would copy them whole.
    sums = np.einsum("...i,ij->...j", weights, rows.reshape(len(rows), -1), dtype=np.int64)
    return np.asarray(sums % PRIME, ELEMENT).reshape(*weights.shape[:-1], *rows.shape[1:])
