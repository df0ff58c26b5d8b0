"""Signals that depend on one attribute of a place alone, such as its category or its segment."""

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.crowd import Crowd
from deckg.ranking.indexed_pack import IndexedPack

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
