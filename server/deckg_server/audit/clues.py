"""What an attacker can work out about one person. Each clue is a (P,) array with a value for every place."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints, positions
from deckg.geography import points, squared_distances
from deckg.pack.catalogue import Edge
from deckg.pack.format import Pack
from deckg.protocol.disclosures import Counts, Gradient
from deckg_server.graph.neighbours import Evidence

Clues = list[Floats]

KERNELS = (150.0, 600.0, 3000.0)  # metres
_SAMPLE = 64  # places that stand for a larger set


class Background:
    """The pack, and the whole histories of the *insiders*: people whom the attacker knows or controls."""

    def __init__(self, pack: Pack, insiders: Sequence[Ints]) -> None:
        self.pack, self.size = pack, len(pack.catalogue)
        catalogue = pack.catalogue
        starts = np.cumsum([0, *map(len, insiders)])
        self._visited = sparse.csr_array(
            (np.ones(starts[-1], np.float32), np.concatenate(insiders), starts), (len(insiders), self.size)
        )
        self._lengths = np.sqrt(np.diff(starts) + 1)
        self._vectors = pack.vectors(np.arange(self.size))
        self._points = points(catalogue.lat, catalogue.lon)
        self._edges = catalogue.edges[[Edge.CATEGORY, Edge.BRAND, Edge.SEGMENT]]
        self._normalisers: dict[float, Floats] = {}
        self.popularity = self._visited.sum(axis=0)

    def public(self) -> Clues:
        """What is the same for everyone: how popular a place is, and places like it."""
        catalogue = self.pack.catalogue
        sizes = [catalogue.sizes[edge] for edge in self._edges]
        return [self.popularity, catalogue.prominence, *sizes, *self._shares(self.popularity)]

    def around(self, places: Ints) -> Clues:
        """What goes with `places`: the places near them, like them, and visited by the same people."""
        weights = self.counted(places)
        sample = places[:: len(places) // _SAMPLE + 1]
        squares = squared_distances(self._points, self._points[sample])
        return [
            *((1 / (1 + squares / np.float32(width**2))).sum(axis=1) for width in KERNELS),
            *self._shares(weights),
            self._vectors @ (weights @ self._vectors) / (len(places) + 1),
            self._co_visits(weights),
        ]

    def sync(self, evidence: Evidence, literal_epsilon: float) -> Clues:
        """From a vote and decoys, of either kind.

        Private decoys depend on the history through their themes alone, so the count of each says all.
        """
        cells, themes, decoys = self.pack.districts.cells, self.pack.themes, evidence.decoys
        first, end = evidence.votes[-1]
        drawn = np.bincount(themes[decoys], minlength=themes.max() + 1)
        origins = self._origins(decoys, literal_epsilon)
        return [
            ((cells >= first) & (cells < end)).astype(np.float32),
            (drawn - drawn.mean())[themes],
            self.counted(decoys),
            origins,
            self._co_visits(origins),
            *self.around(decoys),
        ]

    def gradient(self, gradient: Gradient) -> Clues:
        rows = positions(self.pack.catalogue.keys, gradient.keys)
        return [self.counted(rows[rows >= 0]), self._vectors @ gradient.direction]

    def totals(self, counts: Floats, people: int) -> Clues:
        """From the noisy number of visitors to each place among `people`, the person perhaps one of them."""
        return [counts, np.minimum(counts, 1), 100 * counts / people, *self._shares(counts)]

    def counted(self, rows: Ints) -> Floats:
        """How often each place is among `rows`."""
        return np.bincount(rows, minlength=self.size).astype(np.float32)

    def spread(self, tally: Counts) -> Floats:
        counts = np.zeros(self.size, np.float32)
        counts[positions(self.pack.catalogue.keys, tally.keys)] = tally.counts
        return counts

    def _shares(self, weights: Floats) -> Clues:
        """The mean of `weights` over each place's category, brand and segment."""
        sizes = self.pack.catalogue.sizes
        return [
            10 * (np.bincount(edge, weights, len(sizes)) * (sizes > 0) / np.maximum(sizes, 1))[edge]
            for edge in self._edges
        ]

    def _co_visits(self, weights: Floats) -> Floats:
        likeness = (self._visited @ (weights / np.sqrt(self.popularity + 1)) / self._lengths) ** 2
        return np.asarray(20 * (likeness / (likeness.sum() + 1e-9)) @ self._visited)

    def _origins(self, decoys: Ints, epsilon: float) -> Floats:
        """Bayes' rule on DecKG Eq. 4: how many of the decoys each place is expected to have caused."""
        categories, origins = self._edges[0], np.zeros(self.size, np.float32)
        prior = (self.popularity + self.popularity.mean() / 2) / self._normaliser(epsilon)
        for category in np.unique(categories[decoys]):
            members, drawn = np.flatnonzero(categories == category), decoys[categories[decoys] == category]
            odds = np.exp(epsilon * self._vectors[members] @ self._vectors[drawn].T) * prior[members, None]
            odds[members[:, None] == drawn] = 0  # a decoy is never its own origin
            origins[members] = (odds / (odds.sum(axis=0) + 1e-30)).sum(axis=1)
        return 10 * origins

    def _normaliser(self, epsilon: float) -> Floats:
        """Eq. 4's denominator for each place, up to a factor for its category."""
        if epsilon not in self._normalisers:
            self._normalisers[epsilon] = found = np.ones(self.size, np.float32)
            for category in np.unique(self._edges[0]):
                members = np.flatnonzero(self._edges[0] == category)
                sample = members[:: len(members) // (8 * _SAMPLE) + 1]
                weights = np.exp(epsilon * self._vectors[members] @ self._vectors[sample].T)
                found[members] = (weights * (members[:, None] != sample)).sum(axis=1) + 1e-9
        return self._normalisers[epsilon]
