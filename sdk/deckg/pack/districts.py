"""Districts that get finer as the fleet grows.

The city is cut into cells, numbered so that neighbouring numbers are neighbours on the ground. A
district is a run of cells, and each further district splits one run in two. So votes cast when
there were few districts still mean something when there are many.
"""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, expect

NO_CELL = 255


@dataclass(frozen=True, eq=False)
class Districts:
    cells: Ints  # (P,) each place's cell, or NO_CELL
    splits: Ints  # the first cell of each new district, in the order in which they are split off

    def __post_init__(self) -> None:
        expect("splits", self.splits, np.uint8, None)
        if sorted(self.splits.tolist()) != list(range(1, len(self.splits) + 1)) or self.most > NO_CELL:
            raise ValueError("splits do not cut the city into its cells")

    @property
    def most(self) -> int:
        """The number of cells, and so the largest number of districts."""
        return len(self.splits) + 1

    def bounds(self, count: int) -> Ints:
        """(count + 1,) district i of `count` is the cells from bounds[i] up to bounds[i + 1]."""
        return np.concatenate([[0], np.sort(self.splits[: count - 1]), [self.most]])

    def of(self, places: Ints | slice, count: int) -> Ints:
        """Each place's district among `count`; `count` itself for a place that has none."""
        return np.searchsorted(self.bounds(count)[1:], self.cells[places], side="right")
