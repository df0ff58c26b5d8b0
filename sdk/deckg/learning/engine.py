"""A pack, ready to compute with."""

from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.pack.format import Pack
from deckg.runtime import Session


class Engine:
    """Everything here comes from the pack alone and is made on first use, so simulated devices share one."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.catalogue = pack.catalogue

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

    @cached_property
    def segment_centres(self) -> tuple[Ints, Floats]:
        """The segments that have a position, and their (n, 3) centres."""
        rows = np.flatnonzero(self.catalogue.located & (self.catalogue.edges[Edge.SEGMENT] != NOTHING))
        segments, members = np.unique(self.catalogue.edges[Edge.SEGMENT, rows], return_inverse=True)
        sums = np.column_stack([np.bincount(members, axis, len(segments)) for axis in self.points(rows).T])
        return segments, sums / np.bincount(members)[:, None]

    @cached_property
    def log_sizes(self) -> Floats:
        """(edges, A) how many places have each attribute, as a log-ratio to the usual; 0 for NOTHING."""
        sizes = np.log(np.maximum(self.catalogue.sizes, 1))
        usual = [sizes[edge].sum() / max(np.count_nonzero(edge), 1) for edge in self.catalogue.edges]
        return np.asarray((sizes - np.array(usual, np.float32)[:, None]) * (self.catalogue.sizes > 0))

    @cached_property
    def all_points(self) -> Floats:
        return points(self.catalogue.lat, self.catalogue.lon)

    @cached_property
    def attributes_of(self) -> list[Ints]:
        """For each row of the edges, the attributes that occur in it."""
        return [np.flatnonzero(np.bincount(edge)[1:]) + 1 for edge in self.catalogue.edges]
