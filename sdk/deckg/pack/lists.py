"""Many lists of numbers in two arrays, and sets of numbers as ascending arrays."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, Mask, spans

NO_ROWS: Ints = np.zeros(0, np.int32)
_SEARCH_COST = 16  # a binary search for one number takes about as long as marking so many in a table


@dataclass(frozen=True, eq=False)
class Lists:
    offsets: Ints  # (n + 1,)
    values: Ints  # ascending within a list

    @classmethod
    def of(cls, owners: Ints, values: Ints, count: int) -> "Lists":
        """`count` lists, from the list that each value belongs to."""
        pairs: Ints = owners.astype(np.int64)  # changed in place, to keep an install small in memory
        pairs <<= 32
        pairs |= values
        pairs = _distinct(pairs)
        offsets = pairs.searchsorted(np.arange(count + 1) << 32)
        return cls(offsets.astype(np.int32), pairs.astype(np.int32))

    def __getitem__(self, number: int | None) -> Ints:
        """One of the lists, or an empty one for None."""
        if number is None:
            return NO_ROWS
        return self.values[self.offsets.item(number) : self.offsets.item(number + 1)]

    def union(self, numbers: Ints | slice) -> Ints:
        """What is in any of some lists."""
        if isinstance(numbers, slice):
            return union(self.values[self.offsets.item(numbers.start) : self.offsets.item(numbers.stop)])
        return union(self.values.take(spans(self.offsets, numbers)[1]))


def union(*parts: Ints) -> Ints:
    """The distinct numbers of any arrays, ascending. It is several times quicker than `np.unique`."""
    return _distinct(np.concatenate(parts))


def _distinct(numbers: Ints) -> Ints:
    """It may sort `numbers` in place."""
    if len(numbers) < 2 or (numbers[1:] > numbers[:-1]).all():
        return numbers
    numbers.sort()
    return np.asarray(numbers[np.concatenate([[True], numbers[1:] != numbers[:-1]])])


def intersection(*sets: Ints) -> Ints:
    common, *others = sorted(sets, key=len)
    for other in others:
        common = common.compress(are_in(common, other))
    return common


def are_in(rows: Ints, others: Ints) -> Mask:
    """(n,) whether each of `rows` is among `others`. Both are ascending."""
    if not len(rows) or not len(others):
        return np.zeros(len(rows), bool)
    if len(rows) * _SEARCH_COST < len(others):
        found = others.searchsorted(rows.astype(others.dtype, copy=False))
        return np.asarray(others.take(found, mode="clip") == rows)
    table = np.zeros(max(rows.item(-1), others.item(-1)) + 1, bool)
    table[others.astype(np.intp)] = True  # numpy's own conversion of the indices takes twice as long
    return table.take(rows)
