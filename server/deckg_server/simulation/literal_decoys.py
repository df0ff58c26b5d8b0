"""DecKG Eq. 4 as the paper writes it. It has no finite ε, so real devices cannot run it."""

import numpy as np

from deckg.arrays import Ints, offsets_of
from deckg.pack.catalogue import Edge
from deckg.pack.format import Pack

_PROPOSALS = 16


class LiteralDecoys:
    def __init__(self, pack: Pack, epsilon: float) -> None:
        self._pack, self._epsilon = pack, epsilon
        self._categories = pack.catalogue.edges[Edge.CATEGORY]
        self._members = np.argsort(self._categories, kind="stable")
        self._starts = offsets_of(self._categories[self._members], len(pack.catalogue.sizes))

    def draw(self, places: Ints, rng: np.random.Generator) -> Ints:
        """For each place another of its category, with probability ∝ exp(ε cos), by rejection sampling."""
        starts, ends = self._starts[self._categories[places]], self._starts[self._categories[places] + 1]
        decoys, waiting = np.full(len(places), -1), np.flatnonzero(ends - starts > 1)
        while len(waiting):
            offers = self._members[rng.integers(starts[waiting], ends[waiting], (_PROPOSALS, len(waiting)))]
            true = self._pack.vectors(places[waiting])
            shortfall = (self._pack.vectors(offers) * true).sum(axis=2) - true.any(axis=1)
            taken = (np.log1p(-rng.random(offers.shape)) <= self._epsilon * shortfall) & (
                offers != places[waiting]
            )
            done = taken.any(axis=0)
            decoys[waiting[done]] = offers[taken.argmax(axis=0), np.arange(len(waiting))][done]
            waiting = waiting[~done]
        return decoys[decoys >= 0]
