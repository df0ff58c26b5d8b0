"""Many lists of numbers in two arrays."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, offsets_of, spans


@dataclass(frozen=True, eq=False)
class Lists:
    offsets: Ints  # (n + 1,)
    values: Ints  # ascending within a list

    @classmethod
    def of(cls, owners: Ints, values: Ints, count: int) -> "Lists":
        """`count` lists, from the list that each value belongs to."""
        pairs = np.unique(owners.astype(np.int64) << 32 | values)
        return cls(offsets_of(pairs >> 32, count), pairs.astype(np.int32))

    def __getitem__(self, lists: int | slice) -> Ints:
        start, stop = (lists.start, lists.stop) if isinstance(lists, slice) else (lists, lists + 1)
        return self.values[self.offsets.item(start) : self.offsets.item(stop)]

    def joined(self, lists: Ints) -> Ints:
        return self.values.take(spans(self.offsets, lists)[1])
