"""Signals for places that are new to the owner: closeness, taste, crowd and prominence.

Most are log-ratios: how much likelier the owner is to go to such a place than anyone is. Unlike
counts, those mean the same in a village and in a metropolis, so one head suits both.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.geography import kernel_sums, points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.crowd import Affinity, Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.head import starting_weights
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.visits import Visits

# The owner's places with the candidate's attribute, against the number that anyone with as many places
# would have. The figure is added to both, so that one visit to a rare kind of place is not a passion.
PREFERENCES = {
    "category": (Edge.CATEGORY, 1.0),
    "category_group": (Edge.GROUP, 1.0),
    "top_category": (Edge.TOP, 1.0),
    "brand": (Edge.BRAND, 0.3),
    "link": (Edge.EXTRA, 1.0),
}
SIZES = {"category_size": Edge.CATEGORY, "brand_size": Edge.BRAND, "segment_size": Edge.SEGMENT}
EDGES = {name: edge for name, (edge, _) in PREFERENCES.items()} | SIZES | {"segments": Edge.SEGMENT}
RARITY = 0.3
RINGS = np.array([0.3, 0.2, 0.3], np.float32)  # shares of outings: same, bordering and near segments


def attribute_signals(indexed: IndexedPack, crowd: Crowd, own: Ints, left_out: int = 0) -> dict[str, Floats]:
    """(A,) for each signal of EDGES, less `left_out` of the owner's places that have the attribute."""
    catalogue = indexed.catalogue
    counts = np.zeros(crowd.shares.shape, np.float32)
    np.add.at(counts, (np.arange(len(counts))[:, None], catalogue.edges[: len(counts), own]), 1)
    counts[:, NOTHING] = 0

    def less(amounts: Floats) -> Floats:
        return np.maximum(amounts - left_out, 0) if left_out else amounts

    totals = less(counts.sum(axis=1))
    found = {name: indexed.layout.log_sizes[edge] for name, edge in SIZES.items()}
    for name, (edge, doubt) in PREFERENCES.items():
        found[name] = np.log((less(counts[edge]) + doubt) / (totals[edge] * crowd.shares[edge] + doubt))
    # Without tallies, only the owner's visits can show that a kind with few places is much visited.
    found["category"] *= np.maximum(1 - RARITY * (1 - crowd.strength) * found["category_size"], 0)
    found["category_group"] *= indexed.has_groups

    total, around = totals[Edge.SEGMENT], less(catalogue.widened(counts[Edge.SEGMENT]))
    ratios = RINGS @ (around / crowd.segment_shares) + (1 - RINGS.sum()) * total
    found["segments"] = np.log((ratios + 2) / (total + 2))
    found["segments"][NOTHING] = 0
    return found


KERNELS = {"within_150m": 150, "within_600m": 600, "within_3km": 3000, "within_15km": 15_000}
SIGNALS = (
    *("segments", *KERNELS),  # closeness
    *(*PREFERENCES, "pretrained", "propagated"),  # taste
    *("like_minded", "everyone", "paired"),  # crowd
    *("prominence", *SIZES),  # prominence
)
CONDITIONS = ("always", "positions", "crowd", "paired")
LIKELIEST, SAMPLED = 250, 125
ANCHORS, ROUGH_ANCHORS = 1000, 100


class Discovery:
    """The signals of one history. Each is zero where the catalogue, or the device, lacks the data for it."""

    def __init__(
        self,
        indexed: IndexedPack,
        visits: Visits,
        crowd: Crowd,
        contributed: Mapping[bytes, Ints],
        scores: Scores,
    ) -> None:
        self.indexed, self.own = indexed, visits.own
        self._spots, self._crowd = visits.spots, crowd
        self._affinity = Affinity(crowd, self.own, contributed)
        self._scores = scores
        self._by_attribute = attribute_signals(indexed, crowd, self.own)
        lifted = self._scores.lifted_places
        self._paired_rows = lifted[positions(self.own, lifted) < 0]
        self._usual_lift = self._scores.place_lifts[self._paired_rows].clip(0).sum() / len(indexed.catalogue)
        self.conditions = {
            "always": 1.0,
            "positions": float(indexed.has_positions),
            "crowd": crowd.strength,
            "paired": float(-np.expm1(-len(self._paired_rows) / 200)),
        }

    def starting_weights(self) -> Floats:
        return starting_weights(self.indexed.pack.discovery_head, SIGNALS, self.conditions)

    def at(self, rows: Ints) -> Floats:
        """(n, S) for places that the owner has not been to."""
        pretrained, propagated, paired = self._scores.parts(rows)
        embedding = {
            "pretrained": pretrained,
            "propagated": np.arcsinh(propagated),
            "paired": self._paired(paired),
        }
        return self._matrix(rows, embedding | self._affinity.at(rows), left_out=0)

    def at_own_places(self) -> Floats:
        """(n, S) each as if the owner had never been there. Embeddings cannot unlearn, so theirs are 0."""
        return self._matrix(self.own, self._affinity.at_own_places(), left_out=1)

    def offsets(self, rows: Ints) -> Floats:
        """(n,) log-odds that no head weighs: the operator's word, and prominence until there is evidence."""
        catalogue = self.indexed.catalogue
        ignorance = (1 - self._crowd.strength) * 2 / (2 + len(self.own))
        return catalogue.featured[rows] + np.float32(ignorance) * catalogue.prominence[rows]

    def options(self, weights: Floats, besides: Ints) -> tuple[Ints, Floats]:
        """Rows for a softmax over the catalogue to train on, and the log of how many places each stands for.

        They are the likeliest places, and an even sample of the rest. Own places and `besides` are not in it.
        """
        rough = self.sweep(weights)
        rough[besides] = rough[self.indexed.layout.rows_on_request] = -np.inf
        likeliest = best(rough, LIKELIEST)
        rough[likeliest] = -np.inf
        step = max(1, len(rough) // SAMPLED)
        sample = np.arange(len(self.own) % step, len(rough), step)[: 2 * SAMPLED]
        sample = sample[np.isfinite(rough[sample])]
        stands_for = np.repeat(np.log([1, step], dtype=np.float32), [len(likeliest), len(sample)])
        return np.concatenate([likeliest, sample]), stands_for

    def sweep(self, weights: Floats) -> Floats:
        """(P,) a rough score of every place, good enough to choose candidates by."""
        catalogue, layout = self.indexed.catalogue, self.indexed.layout
        weight = dict(zip(SIGNALS, weights, strict=True))

        def weighted(signals: Mapping[str, Floats]) -> Floats:
            return np.asarray(sum(weight[name] * values for name, values in signals.items()))

        tables = np.zeros(self._crowd.shares.shape, np.float32)
        for name, edge in EDGES.items():
            tables[edge] += weight[name] * self._by_attribute[name]
        if len(layout.segments):
            closeness = self._closeness(layout.segment_centres, ROUGH_ANCHORS)
            tables[Edge.SEGMENT, layout.segments] += weighted(closeness)

        examples = layout.kinds.examples
        of_kinds = self.offsets(examples) + weight["prominence"] * catalogue.prominence.take(examples)
        scores = (of_kinds + layout.kinds.total(tables)).take(layout.kinds.of)
        scores += layout.sites.total(tables).take(layout.sites.of)
        scores[self._crowd.busiest] += weighted(self._affinity.at_busiest())
        scores[self._paired_rows] += weight["paired"] * self._paired(
            self._scores.place_lifts[self._paired_rows]
        )
        scores[self.own] = -np.inf
        return np.asarray(scores)

    def _matrix(self, rows: Ints, found: dict[str, Floats], left_out: int) -> Floats:
        indexed, tables = self.indexed, self._by_attribute
        if left_out:
            tables = attribute_signals(indexed, self._crowd, self.own, left_out)
        attributes = indexed.catalogue.edges.take(rows, axis=1).astype(np.intp)
        found |= {name: tables[name].take(attributes[edge]) for name, edge in EDGES.items()}
        found["prominence"] = indexed.catalogue.prominence.take(rows)
        if indexed.has_positions:
            found |= self._closeness(indexed.points(rows), ANCHORS, left_out)
        matrix = np.zeros((len(rows), len(SIGNALS)), np.float32)
        for name, values in found.items():
            matrix[:, SIGNALS.index(name)] = values
        return matrix

    def _paired(self, lifts: Floats) -> Floats:
        """Against the average place: in a large city, one neighbour's visit already singles a place out."""
        return np.asarray(np.log1p(np.maximum(lifts, 0) / (4 * self._usual_lift + np.float32(0.01))))

    @cached_property
    def _anchors(self) -> Floats:
        return np.vstack([self.indexed.points(self.own), points(*self._spots.T)])

    def _closeness(self, at: Floats, most: int, left_out: int = 0) -> dict[str, Floats]:
        """Kernels around the owner's positions, of which an even sample of at `most` stands for all."""
        step = -(-len(self._anchors) // most) or 1
        sums = kernel_sums(at, self._anchors[::step], KERNELS.values())
        sums[:, ::step] -= left_out  # an own place is an anchor itself
        return dict(zip(KERNELS, np.arcsinh(step * np.maximum(sums, 0)), strict=True))
