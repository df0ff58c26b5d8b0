"""The numbers in a tally."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, Keys, expect, expect_ascending

MIN_CIRCLE = 32
MAX_CIRCLE = 256
MAX_COUNTED_PLACES = 32_768


@dataclass(frozen=True, eq=False)
class Counts:
    """How many of a circle's members visit each place, with noise. Keyed, so it outlives its pack."""

    keys: Keys  # (n,) places, ascending
    counts: Ints  # (n,) from 1 to `members`
    members: int  # whose inputs are in the sum
    variance: float  # of the noise in each count

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect_ascending("keys", self.keys)
        expect("counts", self.counts, np.int16, len(self.keys))
        if len(self.keys) > MAX_COUNTED_PLACES or ((self.counts < 1) | (self.counts > self.members)).any():
            raise ValueError("a tally has too many places, or a count that its members cannot reach")
        if not 0 <= self.variance < np.inf:
            raise ValueError("a tally's variance is out of range")

    @classmethod
    def of(cls, keys: Keys, total: Ints, members: int, variance: float) -> "Counts":
        """From a private sum over a pack's (P,) places. In a large city only the higher counts fit."""
        least = 1
        while np.count_nonzero(total >= least) > MAX_COUNTED_PLACES and least <= members:
            least += 1
        rows = np.flatnonzero(total >= least)[:MAX_COUNTED_PLACES]
        return cls(keys[rows], np.minimum(total[rows], members).astype(np.int16), members, variance)
