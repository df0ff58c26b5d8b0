"""What the tallies say about where other people go."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best, positions, spans
from deckg.pack.catalogue import NOTHING, Edge
from deckg.pack.format import Pack
from deckg.protocol.counts import MAX_CIRCLE, Counts

BUSIEST = 16_384  # places whose counts are also kept dense, to find candidates with
PRIOR = b"prior"  # a federation's counts serve as one more tally
# Once there are a few tallies, one of them counts for at most this much more than the others together.
# That bounds what a poisoned input can do, and leaves room for a place that only one district knows.
UNSUPPORTED, SUPPORT = 8, 4


class Crowd:
    """T tallies on a pack's rows. It is public data, so simulated devices share one."""

    def __init__(self, pack: Pack, tallies: Mapping[bytes, Counts]) -> None:
        self._catalogue = catalogue = pack.catalogue
        self.ids = sorted(tallies)
        columns = [_on_rows(pack, tallies[tag]) for tag in self.ids]
        variances = [tallies[tag].variance for tag in self.ids]
        members = sum(tally.members for tally in tallies.values())
        if pack.prior:
            counted = np.flatnonzero(pack.prior.counts > 0).astype(np.int32)
            self.ids.append(PRIOR)
            columns.append((counted, pack.prior.counts[counted]))
            variances.append(pack.prior.variance)
            members += MAX_CIRCLE
        self.variances = np.array(variances, np.float32)
        self.strength = float(-np.expm1(-members / 100))

        counted = np.zeros(len(catalogue), np.float32)
        starts = np.zeros(len(catalogue) + 1, np.int32)
        for rows, counts in columns:
            np.add.at(counted, rows, counts)
            starts[rows + 1] += 1
        # CSR by place, filled a tally at a time so that no temporary is larger than one tally.
        self._offsets = np.cumsum(starts, dtype=np.int32)
        self._tallies = np.zeros(self._offsets[-1], np.uint16)
        self._counts = np.zeros(self._offsets[-1], np.float16)
        self.total = np.zeros(len(catalogue), np.float32)
        self.sizes = np.ones(len(columns), np.float32)
        free = self._offsets[:-1].copy()
        for column, (rows, counts) in enumerate(columns):
            if len(columns) >= 3 and self.ids[column] != PRIOR:
                counts = np.minimum(counts, UNSUPPORTED + SUPPORT * (counted[rows] - counts))
            self._tallies[free[rows]], self._counts[free[rows]] = column, np.minimum(counts, 60_000)
            free[rows] += 1
            values = denoised(counts, self.variances[column])
            self.total[rows] += values
            self.sizes[column] += values.sum()
        self.floor = float(floor(np.ones_like(self.variances), self.variances)) if columns else 1.0

    def counts(self, rows: Ints) -> Floats:
        """(n, T)"""
        owners, entries = spans(self._offsets, rows)
        counts = np.zeros((len(rows), len(self.ids)), np.float32)
        counts[owners, self._tallies[entries]] = self._counts[entries]
        return counts

    @cached_property
    def busiest(self) -> tuple[Ints, Floats]:
        """Rows, and their (n, T) denoised counts."""
        rows = np.sort(best(self.total, BUSIEST if self.ids else 1))
        return rows, denoised(self.counts(rows), self.variances)

    @cached_property
    def shares(self) -> Floats:
        """(edges, A) each attribute's share of everyone's places; without tallies, of the catalogue's."""
        edges, size = self._catalogue.edges[: Edge.EXTRA + 1], len(self._catalogue.sizes)
        visits = np.array(
            [np.bincount(edge, self.total + self.floor / 4, size) for edge in edges], np.float32
        )
        visits[:, NOTHING] = 0
        return np.asarray(visits / np.maximum(visits.sum(axis=1, keepdims=True), 1e-9) + np.float32(1e-9))

    @cached_property
    def segment_shares(self) -> Floats:
        """(3, A) the share of each segment, of it and those it borders, and of those and the ones near it."""
        return self._catalogue.widened(self.shares[Edge.SEGMENT])


def _on_rows(pack: Pack, tally: Counts) -> tuple[Ints, Floats]:
    rows = positions(pack.catalogue.keys, tally.keys).astype(np.int32)
    return rows[rows >= 0], tally.counts[rows >= 0].astype(np.float32)


def denoised(counts: Floats, variances: Floats | float) -> Floats:
    """Most places have no visitor in a circle, so a low count is mostly noise and a high one is not."""
    return np.asarray(counts * (counts / (counts + 8 * variances + 1e-9)))


def floor(weights: Floats, variances: Floats) -> Floats:
    """What a weighted sum of counts must pass to mean something: half a visitor, and part of the noise."""
    squares = np.square(weights)
    return np.asarray(0.5 * squares.sum(axis=-1) / weights.sum(axis=-1) + 0.3 * np.sqrt(squares @ variances))


class Affinity:
    """The crowd as one device sees it: each tally weighted by how well it explains the owner's places."""

    def __init__(self, crowd: Crowd, places: Ints, contributed: Mapping[bytes, Ints]) -> None:
        self._crowd = crowd
        counts = crowd.counts(places)
        for column, tag in enumerate(crowd.ids):
            if tag in contributed:  # the owner's own visit is no evidence of anyone else's
                counts[np.isin(places, contributed[tag]), column] -= 1
        self._own = denoised(np.maximum(counts, 0), crowd.variances)
        self._credits = self._own / (self._own.sum(axis=1, keepdims=True) + 1) / crowd.sizes
        self._credit = self._credits.sum(axis=0)

    def at(self, rows: Ints) -> dict[str, Floats]:
        return self._signals(denoised(self._crowd.counts(rows), self._crowd.variances), self._credit)

    def at_busiest(self) -> dict[str, Floats]:
        return self._signals(self._crowd.busiest[1], self._credit)

    def at_own_places(self) -> dict[str, Floats]:
        """Each as if the owner had never been there."""
        return self._signals(self._own, np.maximum(self._credit - self._credits, 0))

    def _signals(self, counts: Floats, credit: Floats) -> dict[str, Floats]:
        crowd = self._crowd
        if not crowd.ids:
            return {}
        # Noise gives every tally some credit, so only what stands above the usual counts.
        weights = np.maximum(credit - np.median(credit, axis=-1, keepdims=True), 0)
        # A few places say little, so the fewer there are, the more evenly the tallies count.
        weights += (np.sqrt(credit.mean(axis=-1, keepdims=True) / crowd.sizes.mean()) + 1e-9) / len(crowd.ids)
        weighted = counts @ weights if weights.ndim == 1 else (counts * weights).sum(axis=1)
        return {
            "like_minded": np.log1p(weighted / floor(weights, crowd.variances)),
            "everyone": np.log1p(counts @ np.ones_like(crowd.variances) / crowd.floor),
        }
