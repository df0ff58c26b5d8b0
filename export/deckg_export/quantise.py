"""Embeddings as a pack stores them."""

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.pack.format import EMBEDDING_SCALE


def quantise(unit_vectors: Floats) -> Ints:
    return np.asarray(np.rint(unit_vectors / EMBEDDING_SCALE).clip(-127, 127), np.int8)
