"""The three things that histories disclose: a sync's request, a circle's counts and a gradient."""

from dataclasses import dataclass

import msgspec
import numpy as np

from deckg.arrays import Floats, Ints, Keys, expect, expect_ascending
from deckg.pack.format import NO_CELL

SLOTS = 64


class SyncRequest(msgspec.Struct, frozen=True):
    """Fields of fixed width, so that even the length says nothing."""

    pack_version: int
    vote: bytes  # the voted district's first cell, and the first one after it
    decoys: bytes  # SLOTS place keys

    def __post_init__(self) -> None:
        if len(self.vote) != 2 or not self.vote[0] < self.vote[1] <= NO_CELL or len(self.decoys) != 8 * SLOTS:
            raise ValueError(f"a sync holds one district and {SLOTS} decoys")

    @classmethod
    def of(cls, pack_version: int, first_cell: int, end_cell: int, decoys: Keys) -> "SyncRequest":
        return cls(pack_version, bytes([first_cell, end_cell]), decoys.tobytes())

    @property
    def decoy_keys(self) -> Keys:
        return np.frombuffer(self.decoys, "<u8")


MIN_CIRCLE = 32
MAX_CIRCLE = 256
MAX_COUNTED_PLACES = 32_768
WHOLE_CITY = 0  # the district of a fleet that has only one


@dataclass(frozen=True, eq=False)
class Counts:
    """How many of a circle's members visit each place, with noise. Keyed, so it outlives its pack."""

    keys: Keys  # (n,) places, ascending
    counts: Ints  # (n,) from 1 to `members`
    members: int  # whose inputs are in the sum
    variance: float  # of the noise in each count
    visits: int | None = None  # the sum over all places, with its signs, in which the noise mostly cancels
    district: int | None = None  # the same for all tallies of one district; None if it is not known

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect_ascending("keys", self.keys)
        expect("counts", self.counts, np.int16, len(self.keys))
        if len(self.keys) > MAX_COUNTED_PLACES or ((self.counts < 1) | (self.counts > self.members)).any():
            raise ValueError("a tally has too many places, or a count that its members cannot reach")
        if not 0 <= self.variance < np.inf:
            raise ValueError("a tally's variance is out of range")

    @classmethod
    def of(
        cls, keys: Keys, total: Ints, members: int, variance: float, district: int | None = None
    ) -> "Counts":
        """From a private sum over a pack's (P,) places. In a large city only the higher counts fit."""
        least = 1
        while np.count_nonzero(total >= least) > MAX_COUNTED_PLACES and least <= members:
            least += 1
        rows = np.flatnonzero(total >= least)[:MAX_COUNTED_PLACES]
        counts = np.minimum(total[rows], members).astype(np.int16)
        return cls(keys[rows], counts, members, variance, int(total.sum(dtype=np.int64)), district)


USER_LENGTH = 2.0  # of a user vector where refinement starts, and so of a direction
SENT_ROWS = 4096  # at most, so that every gradient fits a reply of one size
GRADIENT_REPLY_BYTES = 12 * SENT_ROWS + (8 << 10)  # the rows, and room for the direction
MAX_ROWS = 100_000
MAX_GRADIENT_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class Gradient:
    """The gradient of the sender's local loss in its embeddings: row i is scales[i] * direction.

    The loss sees an embedding only through its product with the user vector, so this form is exact.
    """

    keys: Keys  # (n,) entities
    scales: Floats  # (n,)
    direction: Floats  # (d,)

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect("scales", self.scales, np.float32, len(self.keys))
        expect("direction", self.direction, np.float32, None)
        if len(self.keys) > MAX_ROWS:
            raise ValueError(f"a gradient has at most {MAX_ROWS:,} rows")
        if len(np.unique(self.keys)) < len(self.keys):  # repeats would add up past the bound on one row
            raise ValueError("a gradient names an entity twice")
