"""A pack, ready to compute with."""

from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import points
from deckg.learning.layout import Layout
from deckg.pack.catalogue import Edge
from deckg.pack.format import Pack


class Engine:
    """Everything here comes from the pack alone, so simulated devices share one."""

    def __init__(self, pack: Pack, layout: Layout | None = None, digest: bytes = b"") -> None:
        self.pack = pack
        self.catalogue = pack.catalogue
        self.layout = layout or Layout.of(pack.catalogue)
        self.catalogue.restore_verdicts(self.layout.verdicts)
        self.digest = digest  # of the file that the pack came from, if any

    @cached_property
    def has_positions(self) -> bool:
        return bool(self.catalogue.located.any())

    @cached_property
    def has_groups(self) -> bool:
        """Whether the category tree has a middle level. If not, a group only repeats its category."""
        return bool((self.catalogue.edges[Edge.GROUP] != self.catalogue.edges[Edge.CATEGORY]).any())

    @cached_property
    def mean_vector(self) -> Floats:
        """(d,) the average place."""
        step = max(1, len(self.catalogue) // 8192)
        return np.asarray(self.pack.vectors(np.arange(0, len(self.catalogue), step)).mean(axis=0))

    def points(self, rows: Ints) -> Floats:
        return points(self.catalogue.lat[rows], self.catalogue.lon[rows])
