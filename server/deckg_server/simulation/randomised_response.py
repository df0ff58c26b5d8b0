"""The alternative to Eq. 4 that DecKG §4.3 turns down: flip the visited bit of every place."""

import numpy as np
from scipy.special import expit

from deckg.arrays import Ints


def flip_bits(places: Ints, count: int, epsilon: float, rng: np.random.Generator) -> Ints:
    """The rows, among `count`, that are reported as visited. Each bit flips with probability 1/(1 + e^ε)."""
    flipped = rng.choice(count, rng.binomial(count, expit(-epsilon)), replace=False, shuffle=False)
    # The server cuts a sub-graph from the last rows only, so their order must favour none.
    return rng.permutation(np.setxor1d(places, flipped, assume_unique=True))
