"""Signals for places that are new to the owner: closeness, taste, crowd and prominence."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, spans
from deckg.geography import points, squared_distances
from deckg.learning.crowd import Crowd, CrowdView
from deckg.learning.embeddings import Scores, Taste
from deckg.learning.engine import Engine
from deckg.learning.visits import Visits
from deckg.pack.catalogue import NOTHING, Edge

# The owner's places that share an attribute with the candidate.
SHARED = {
    "same_category": Edge.CATEGORY,
    "same_group": Edge.GROUP,
    "same_top": Edge.TOP,
    "same_brand": Edge.BRAND,
    "same_segment": Edge.SEGMENT,
    "same_link": Edge.EXTRA,
}
# How many places of the catalogue do.
SIZES = {
    "category_size": Edge.CATEGORY,
    "top_size": Edge.TOP,
    "brand_size": Edge.BRAND,
    "segment_size": Edge.SEGMENT,
    "link_size": Edge.EXTRA,
}
KERNELS = {"within_150m": 150, "within_600m": 600, "within_3km": 3000, "within_15km": 15_000}
SIGNALS = (
    *SHARED,
    "bordering",
    "near",
    *KERNELS,
    *SIZES,
    "described",
    "own_circle",
    "like_minded",
    "everyone",
    "pretrained",
    "propagated",
    "paired",
)
CONDITIONS = ("always", "positions", "crowd", "paired")
MAX_ANCHORS = 1000


class Discovery:
    """The signals of one history. Each is zero where the catalogue, or the device, lacks the data for it."""

    def __init__(
        self, engine: Engine, visits: Visits, crowd: Crowd, contributed: Mapping[bytes, Ints], taste: Taste
    ) -> None:
        self.engine, self.own = engine, visits.own
        self._spots = visits.spots
        self._crowd = CrowdView(crowd, self.own, contributed)
        self.scores = Scores(engine, taste)
        catalogue = engine.catalogue
        size = len(catalogue.sizes)
        self._shared = {
            name: np.bincount(catalogue.edges[e, self.own], minlength=size).astype(np.float32)
            for name, e in SHARED.items()
        }
        for counts in self._shared.values():
            counts[NOTHING] = 0
        segments = catalogue.edges[Edge.SEGMENT, self.own]
        log_sizes = np.arcsinh(catalogue.sizes)
        self._tables: dict[str, tuple[Edge, Floats]] = {
            **{name: (SHARED[name], np.arcsinh(counts)) for name, counts in self._shared.items()},
            **{name: (edge, log_sizes) for name, edge in SIZES.items()},
        }
        for name, pairs, offsets in (
            ("bordering", catalogue.borders, engine.border_offsets),
            ("near", catalogue.near, engine.near_offsets),
        ):
            counts = np.bincount(pairs[1, spans(offsets, segments)[1]], minlength=size)
            self._tables[name] = (Edge.SEGMENT, np.arcsinh(counts, dtype=np.float32))
        paired = self.scores.place_lifts.copy()
        paired[self.own] = 0
        self.conditions = {
            "always": 1.0,
            "positions": float(engine.has_positions),
            "crowd": crowd.strength,
            "paired": float(paired.any()),
        }

    @cached_property
    def _anchors(self) -> Floats:
        return np.vstack([self.engine.points(self.own), points(*self._spots.T)])

    def _closeness(self, at: Floats, own: bool = False) -> dict[str, Floats]:
        squares = squared_distances(at, self._anchors)
        if own:
            np.fill_diagonal(squares, np.inf)
        distances = np.sqrt(squares)
        return {
            name: np.arcsinh(np.exp(distances * np.float32(-1 / width)).sum(axis=1))
            for name, width in KERNELS.items()
        }

    def at(self, rows: Ints) -> Floats:
        """(n, S)"""
        found = self._from_tables(rows) | self._crowd.at(rows)
        if self.engine.has_positions:
            found |= self._closeness(self.engine.points(rows))
        pretrained, propagated, paired = self.scores.parts(rows)
        found |= {
            "pretrained": pretrained,
            "propagated": np.arcsinh(propagated),
            "paired": np.arcsinh(100 * paired),
        }
        return _matrix(found, len(rows))

    def at_own_places(self) -> Floats:
        """(n, S) each own place as it would look had the owner never been there."""
        found = self._from_tables(self.own) | self._crowd.at_own_places()
        for name, counts in self._shared.items():
            found[name] = np.arcsinh(
                np.maximum(counts[self.engine.catalogue.edges[SHARED[name], self.own]] - 1, 0)
            )
        if self.engine.has_positions:
            found |= self._closeness(self.engine.points(self.own), own=True)
        return _matrix(found, len(self.own))

    def _from_tables(self, rows: Ints) -> dict[str, Floats]:
        edges = self.engine.catalogue.edges[:, rows]
        found = {name: table[edges[edge]] for name, (edge, table) in self._tables.items()}
        return found | {"described": edges.any(axis=0).astype(np.float32)}

    def sweep(self, weights: Floats) -> Floats:
        """(P,) a rough score of every place, good enough to choose candidates by."""
        catalogue, weight = self.engine.catalogue, dict(zip(SIGNALS, weights, strict=True))
        tables = np.zeros((Edge.EXTRA + 1, len(catalogue.sizes)), np.float32)
        for name, (edge, table) in self._tables.items():
            tables[edge] += weight[name] * table
        if self.engine.has_positions:
            segments, centres = self.engine.segment_centres
            tables[Edge.SEGMENT, segments] += sum(weight[n] * v for n, v in self._closeness(centres).items())
        scores = catalogue.prominence + weight["described"] * catalogue.edges.any(axis=0)
        for table, edge in zip(tables, catalogue.edges, strict=False):
            if table.any():
                scores += table.take(edge)
        scores[self._crowd.crowd.busiest] += sum(weight[n] * v for n, v in self._crowd.at_busiest().items())
        if self.conditions["paired"]:
            rows = np.flatnonzero(self.scores.place_lifts)
            scores[rows] += weight["paired"] * np.arcsinh(100 * self.scores.place_lifts[rows])
        return scores


def _matrix(found: Mapping[str, Floats], count: int) -> Floats:
    matrix = np.zeros((count, len(SIGNALS)), np.float32)
    for column, name in enumerate(SIGNALS):
        matrix[:, column] = found.get(name, 0)
    return matrix
