"""What the tallies say about where other people go."""

from collections.abc import Mapping

import numpy as np

from deckg.arrays import Floats, Ints, best, offsets_of, positions, spans
from deckg.pack.catalogue import NOTHING
from deckg.pack.format import Pack
from deckg.protocol.counts import Counts

BUSIEST = 16_384  # places whose counts are kept dense, to find candidates with


class Crowd:
    """T tallies on a pack's rows. It is public data, so simulated devices share one."""

    def __init__(self, pack: Pack, tallies: Mapping[bytes, Counts]) -> None:
        catalogue = pack.catalogue
        self.ids = sorted(tallies)
        columns = []
        for tally in map(tallies.__getitem__, self.ids):
            rows = positions(catalogue.keys, tally.keys)
            columns.append((rows[rows >= 0].astype(np.int32), tally.counts[rows >= 0]))
        self.variances = np.array([tallies[i].variance for i in self.ids], np.float32)
        rows = np.concatenate([np.zeros(0, np.int32), *(rows for rows, _ in columns)])
        order = np.argsort(rows, kind="stable")
        self._offsets = offsets_of(rows[order], len(catalogue))
        self._tallies = np.repeat(np.arange(len(columns), dtype=np.int16), [len(r) for r, _ in columns])[
            order
        ]
        self._counts = np.concatenate([np.zeros(0, np.int16), *(counts for _, counts in columns)])[order]
        values = self.denoised(self._counts, self.variances[self._tallies])
        self.total = np.bincount(rows[order], values, len(catalogue)).astype(np.float32)
        self.sizes = np.bincount(self._tallies, values, len(columns)).astype(np.float32)
        self.attribute_totals = np.max(
            [np.bincount(e, self.total, len(catalogue.sizes)) for e in catalogue.edges], axis=0
        )
        self.attribute_totals[NOTHING] = 0
        self.busiest = np.sort(best(self.total, BUSIEST if columns else 1))
        self.busiest_counts = self.denoised(self.counts(self.busiest), self.variances)
        self.strength = float(bool(columns))

    def counts(self, rows: Ints) -> Floats:
        """(n, T)"""
        owners, entries = spans(self._offsets, rows)
        counts = np.zeros((len(rows), len(self.ids)), np.float32)
        counts[owners, self._tallies[entries]] = self._counts[entries]
        return counts

    @staticmethod
    def denoised(counts: Floats, variances: Floats) -> Floats:
        return counts * (counts / (counts + 8 * variances + 1e-9))


class CrowdView:
    def __init__(self, crowd: Crowd, places: Ints, contributed: Mapping[bytes, Ints]) -> None:
        self.crowd, self.places = crowd, places
        self.own = np.array([i in contributed for i in crowd.ids], np.float32)
        counts = crowd.counts(places)
        for column, tally in enumerate(crowd.ids):
            if tally in contributed:
                counts[np.isin(places, contributed[tally]), column] -= 1
        self.own_counts = crowd.denoised(np.maximum(counts, 0), crowd.variances)
        self.shares = self.own_counts / (self.own_counts.sum(axis=1, keepdims=True) + 1)
        self.affinity = self.shares.sum(axis=0)

    def signals(self, counts: Floats, affinity: Floats) -> dict[str, Floats]:
        weights = (affinity / (self.crowd.sizes + 1)) ** 2 + 1e-12
        weights /= weights.sum(axis=-1, keepdims=True)
        return {
            "own_circle": np.arcsinh(counts @ self.own),
            "like_minded": np.arcsinh(
                4 * (counts * weights).sum(axis=-1) if weights.ndim > 1 else 4 * counts @ weights
            ),
            "everyone": np.arcsinh(counts.sum(axis=1)),
        }

    def at(self, rows: Ints) -> dict[str, Floats]:
        return self.signals(self.crowd.denoised(self.crowd.counts(rows), self.crowd.variances), self.affinity)

    def at_own_places(self) -> dict[str, Floats]:
        return self.signals(self.own_counts, np.maximum(self.affinity - self.shares, 0))

    def at_busiest(self) -> dict[str, Floats]:
        return self.signals(self.crowd.busiest_counts, self.affinity)
