"""The signals of a place that is new to the owner. To add one, write a class and list it in SIGNALS."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.geography import kernel_sums, points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.crowd import Affinity, Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.visits import Visits

Exact = dict[str, Floats]  # by name, (n,); a signal that is left out is zero
Rough = dict[str, tuple[Edge | Ints | slice, Floats]]  # by name, (A,) along an edge, or (n,) at some rows
CLOSE, ALIKE = "Close to places that you go to", "Like places that you go to"


@dataclass(frozen=True, eq=False)
class Context:
    indexed: IndexedPack
    visits: Visits
    crowd: Crowd
    contributed: Mapping[bytes, Ints]
    scores: Scores

    @cached_property
    def paired_rows(self) -> Ints:
        return self.scores.lifted_places[positions(self.visits.own, self.scores.lifted_places) < 0]


class Signal:
    """One or more named numbers for each place, worked out together. Each is zero where data is missing."""

    reasons: ClassVar[dict[str, str]]  # each name, and what to say if it did the most for a pick
    weight = 0.0  # for a name that the starting weights lack

    def __init__(self, context: Context) -> None:
        self.context, self.catalogue, self.own = context, context.indexed.catalogue, context.visits.own

    def exact(self, rows: Ints) -> Exact:
        raise NotImplementedError

    def rough(self) -> Rough:
        """For the whole catalogue, to choose candidates by. A slow `exact` needs a quicker one."""
        return {name: (slice(None), of) for name, of in self.exact(np.arange(len(self.catalogue))).items()}

    def left_out(self) -> Exact:
        """At each own place, as if the owner had never been there. The head is trained on this."""
        return self.exact(self.own)


class AttributeSignal(Signal):
    """It follows from an attribute, so one table serves as both forms."""

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        """(A,) without `less` of the owner's places that have the attribute."""
        raise NotImplementedError

    def counts(self, edge: Edge) -> Floats:
        attributes = self.catalogue.edges[edge, self.own]
        return np.bincount(attributes, attributes != NOTHING, len(self.catalogue.attributes)).astype("f")

    @cached_property
    def _whole(self) -> dict[str, tuple[Edge, Floats]]:
        return self.tables(0)

    def exact(self, rows: Ints) -> Exact:
        return {name: of.take(self.catalogue.edges[e].take(rows)) for name, (e, of) in self._whole.items()}

    def rough(self) -> Rough:
        return dict(self._whole)

    def left_out(self) -> Exact:
        return {name: of[self.catalogue.edges[e, self.own]] for name, (e, of) in self.tables(1).items()}


class SharedSegments(AttributeSignal):
    reasons = {"segments": CLOSE}
    RINGS = np.array([0.3, 0.2, 0.3], np.float32)  # shares of outings: same, bordering and near segments

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        counts = self.counts(Edge.SEGMENT)
        total, around = max(counts.sum() - less, 0), np.maximum(self.catalogue.widened(counts) - less, 0)
        ratios = self.RINGS @ (around / self.context.crowd.segment_shares) + (1 - self.RINGS.sum()) * total
        ratios[NOTHING] = total
        return {"segments": (Edge.SEGMENT, np.log((ratios + 2) / (total + 2)))}


class Closeness(Signal):
    reasons = {"within_150m": CLOSE, "within_600m": CLOSE, "within_3km": "", "within_15km": ""}
    METRES = (150, 600, 3000, 15_000)

    def exact(self, rows: Ints) -> Exact:
        return self._around(self.context.indexed.points(rows), 1000)

    def rough(self) -> Rough:
        layout, tables = self.context.indexed.layout, np.zeros((4, len(self.catalogue.attributes)), "f")
        tables[:, layout.segments] = list(self._around(layout.segment_centres, 100).values())
        return {name: (Edge.SEGMENT, table) for name, table in zip(self.reasons, tables, strict=True)}

    def left_out(self) -> Exact:
        return self._around(self._anchors[: len(self.own)], 1000, less=1)

    @cached_property
    def _anchors(self) -> Floats:
        return np.vstack([self.context.indexed.points(self.own), points(*self.context.visits.spots.T)])

    def _around(self, at: Floats, most: int, less: int = 0) -> Exact:
        """Kernels around the owner's positions, of which an even sample of at `most` stands for all."""
        step = -(-len(self._anchors) // most) or 1
        sums = kernel_sums(at, self._anchors[::step], self.METRES)
        sums[:, ::step] -= less  # an own place is an anchor itself
        return dict(zip(self.reasons, np.arcsinh(step * np.maximum(sums, 0)), strict=True))


class Preference(AttributeSignal):
    """The owner's places with an attribute, against the number that anyone with as many would have."""

    reasons = {"category": "You like {0}", "category_group": "You like {1}", "top_category": "You like {2}"}
    reasons |= {"brand": "You go to {3} elsewhere", "link": ALIKE}
    # The figure is added to both, so that one visit to a rare kind of place is not a passion.
    DOUBTS = ((Edge.CATEGORY, 1.0), (Edge.GROUP, 1.0), (Edge.TOP, 1.0), (Edge.BRAND, 0.3), (Edge.EXTRA, 1.0))

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        indexed, crowd, found = self.context.indexed, self.context.crowd, {}
        # Without tallies, only the owner's visits can show that a kind with few places is much visited.
        rarity = np.maximum(1 - 0.3 * (1 - crowd.strength) * indexed.layout.log_sizes[Edge.CATEGORY], 0)
        scales = {Edge.CATEGORY: rarity, Edge.GROUP: indexed.has_groups}
        for name, (edge, doubt) in zip(self.reasons, self.DOUBTS, strict=True):
            expected = max((counts := self.counts(edge)).sum() - less, 0) * crowd.shares[edge]
            ratios = (np.maximum(counts - less, 0) + doubt) / (expected + doubt)
            found[name] = edge, np.log(ratios) * scales.get(edge, 1)
        return found


class Embeddings(Signal):
    reasons = {"pretrained": ALIKE, "propagated": ALIKE, "paired": "Someone you paired with goes here"}

    def exact(self, rows: Ints) -> Exact:
        pretrained, propagated, lifts = self.context.scores.parts(rows)
        return {"pretrained": pretrained, "propagated": np.arcsinh(propagated), "paired": self._paired(lifts)}

    def rough(self) -> Rough:
        rows = self.context.paired_rows
        return {"paired": (rows, self._paired(self.context.scores.place_lifts[rows]))}

    def _paired(self, lifts: Floats) -> Floats:
        """Against the average place: in a large city, one neighbour's visit already singles a place out."""
        usual = self.context.scores.place_lifts[self.context.paired_rows].clip(0).sum() / len(self.catalogue)
        return np.asarray(np.log1p(np.maximum(lifts, 0) / (4 * usual + np.float32(0.01))))


class Popularity(Signal):
    reasons = {
        "like_minded": "Popular with people who go where you go",
        "everyone": "Popular across the city",
    }

    @cached_property
    def _affinity(self) -> Affinity:
        return Affinity(self.context.crowd, self.own, self.context.contributed)

    def exact(self, rows: Ints) -> Exact:
        return self._affinity.at(rows)

    def rough(self) -> Rough:
        return {name: (self.context.crowd.busiest, of) for name, of in self._affinity.at_busiest().items()}

    def left_out(self) -> Exact:
        return self._affinity.at_own_places()


class Prominence(Signal):
    reasons = {"prominence": ""}

    def exact(self, rows: Ints) -> Exact:
        return {"prominence": self.catalogue.prominence.take(rows)}


class Commonness(AttributeSignal):
    reasons = {"category_size": "", "brand_size": "", "segment_size": ""}

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        edges = zip(self.reasons, (Edge.CATEGORY, Edge.BRAND, Edge.SEGMENT), strict=True)
        return {name: (edge, self.context.indexed.layout.log_sizes[edge]) for name, edge in edges}


SIGNALS = (SharedSegments, Closeness, Preference, Embeddings, Popularity, Prominence, Commonness)
