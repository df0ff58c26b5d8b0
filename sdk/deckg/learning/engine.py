"""A pack, ready to compute with."""

from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import points
from deckg.learning.layout import Layout
from deckg.pack.catalogue import Edge
from deckg.pack.format import Pack
from deckg.runtime import Session


class Engine:
    """Everything here comes from the pack alone, so simulated devices share one."""

    def __init__(self, pack: Pack, layout: Layout | None = None, digest: bytes = b"") -> None:
        self.pack = pack
        self.catalogue = pack.catalogue
        self.layout = layout or Layout.of(pack.catalogue)
        self.catalogue.restore_verdicts(self.layout.verdicts)
        self.digest = digest  # of the file that the pack came from, if any

    @cached_property
    def match(self) -> Session:
        return Session(self.pack.models.match)

    @cached_property
    def rank(self) -> Session:
        return Session(self.pack.models.rank)

    @cached_property
    def embedding_step(self) -> Session:
        return Session(self.pack.models.embedding_step)

    @cached_property
    def head_step(self) -> Session:
        return Session(self.pack.models.head_step)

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
