"""Hold some of a graph's triples out of training, and judge a model by how it ranks them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from deckg.arrays import Floats, Ints, Mask, offsets_of, positions, spans
from deckg_server.graph.knowledge import KnowledgeGraph

HELD_OUT = 0.02
MAX_HELD_OUT = 2000
_SCORES_AT_ONCE = 1 << 24

# A relation, n heads and m tails give (n, m) scores; lower is likelier.
Distances = Callable[[int, Ints, Ints], Floats]


class Links:
    """(3, T) triples, sorted by head, for looking up."""

    def __init__(self, triples: Ints, entities: int) -> None:
        self.triples, self._offsets = triples, offsets_of(triples[0], entities)

    def absent(self, relation: int, heads: Ints, tails: Ints) -> Mask:
        """(n, m) the pairs of a head and a tail that are no triple."""
        distinct, back = np.unique(tails, return_inverse=True)
        rows, entries = spans(self._offsets, heads)
        related = np.flatnonzero(self.triples[1][entries] == relation)
        # The spare last column takes the tails that nobody asked about.
        absent = np.ones((len(heads), len(distinct) + 1), bool)
        absent[rows[related], positions(distinct, self.triples[2][entries[related]])] = False
        return absent[:, back]


@dataclass(frozen=True)
class LinkQuality:
    """Filtered ranks of held-out tails, among all tails of their relation. A tie counts half."""

    triples: int
    mrr: float
    hits_at_10: float
    chance_mrr: float


class HeldOutLinks:
    """Triples from an attribute to a place are turned round, so that a mall's shops need no vectors."""

    def __init__(self, graph: KnowledgeGraph, rng: np.random.Generator) -> None:
        triples, places = graph.triples, len(graph.catalogue)
        if (inward := (triples[0] >= places) & (triples[2] < places)).any():
            triples = np.where(inward, triples[::-1], triples)
            triples = triples[:, np.argsort(triples[0], kind="stable")]
        total = triples.shape[1]
        held_out = np.zeros(total, bool)
        held_out[rng.choice(total, min(int(HELD_OUT * total), MAX_HELD_OUT), replace=False)] = True
        self.entities = graph.entities
        self.every = Links(triples, self.entities)
        self.training = Links(triples[:, ~held_out], self.entities)
        self.held_out = triples[:, held_out]
        self.tails = {int(r): np.unique(triples[2, triples[1] == r]) for r in np.unique(triples[1])}

    def quality(self, distances: Distances) -> LinkQuality | None:
        """None for a graph too small to hold triples out."""
        if not self.held_out.size:
            return None
        ranked = []
        for relation in np.unique(self.held_out[1]).tolist():
            pairs = self.held_out[::2, self.held_out[1] == relation]
            size = max(1, _SCORES_AT_ONCE // len(self.tails[relation]))
            for start in range(0, pairs.shape[1], size):
                ranked.append(self._ranks(distances, relation, *pairs[:, start : start + size]))
        rank, among = np.hstack(ranked)
        chance = (digamma(among + 1) + np.euler_gamma) / among  # the harmonic number, over the count
        return LinkQuality(
            len(rank), float((1 / rank).mean()), float((rank <= 10).mean()), float(chance.mean())
        )

    def _ranks(self, distances: Distances, relation: int, heads: Ints, tails: Ints) -> Floats:
        """(2, n) each tail's rank, and among how many."""
        options = self.tails[relation]
        scores, false = distances(relation, heads, options), self.every.absent(relation, heads, options)
        own = scores[np.arange(len(heads)), positions(options, tails)][:, None]
        ahead = (false & (scores < own)).sum(axis=1) + (false & (scores == own)).sum(axis=1) / 2
        return np.array([1 + ahead, 1 + false.sum(axis=1)])
