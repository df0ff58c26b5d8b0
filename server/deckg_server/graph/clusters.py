"""The two coarse attributes that survive a randomiser: a place's district and its theme."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from deckg.arrays import Floats, Ints, Mask
from deckg.geography import points
from deckg.pack.catalogue import NOTHING, Catalogue, Edge
from deckg.pack.format import NO_CELL, Districts

THEMES = 8
MIN_CELL_PLACES = 20
LANDMARKS = 48
SAMPLE = 1 << 16  # rows that are enough to find where to cut


def find_districts(catalogue: Catalogue, vectors: Floats) -> Districts:
    """By position; without positions, by how segments adjoin; without segments, by (P, d) embeddings."""
    segments = catalogue.edges[Edge.SEGMENT]
    if catalogue.located.any():
        known = catalogue.located
        layout = points(catalogue.lat[known], catalogue.lon[known])
    elif catalogue.borders.size or catalogue.near.size:
        known = segments != NOTHING
        layout = _steps_from_landmarks(catalogue)[segments[known]]
    else:
        known = np.asarray(vectors.any(axis=1))
        layout = vectors[known]
    return cut_into_districts(layout, known, NO_CELL)


def cut_into_districts(layout: Floats, known: Mask, most: int) -> Districts:
    """`layout` has a row for each place that is `known` (P,)."""
    cells = np.full(len(known), NO_CELL, np.uint8)
    cells[known], splits = bisect(layout, min(most, len(layout) // MIN_CELL_PLACES))
    return Districts(cells, splits)


def find_themes(vectors: Floats) -> Ints:
    return bisect(vectors, THEMES)[0]


def bisect(layout: Floats, most: int) -> tuple[Ints, Ints]:
    """Split the fullest cluster in two until there are `most`.

    Returns each row's cluster, numbered so that the halves of a split stay side by side, and the
    first cluster of each split's second half, in the order of the splits.
    """
    cuts, order = _find_cuts(layout[:: max(1, len(layout) // SAMPLE)], most)
    clusters = np.zeros(len(layout), np.uint8)
    for start in range(0, len(layout), SAMPLE):
        part, found = layout[start : start + SAMPLE], clusters[start : start + SAMPLE]
        for new, (old, cut) in enumerate(cuts, 1):
            rows = np.flatnonzero(found == old)
            found[rows[cut.beyond(part[rows])]] = new
    labels = np.argsort(order).astype(np.uint8)
    return labels[clusters], labels[1:]


class _Cut(NamedTuple):
    normal: Floats
    offset: float

    def beyond(self, layout: Floats) -> Mask:
        return np.asarray(layout @ self.normal > self.offset)


def _find_cuts(layout: Floats, most: int) -> tuple[list[tuple[int, _Cut]], list[int]]:
    """Each cut, with the cluster from which it splits the next one off; and the clusters side by side."""
    cuts: list[tuple[int, _Cut]] = []
    order, divisible = [0], {0: layout} if len(layout) else {}
    while len(order) < most and divisible:
        old = max(filter(divisible.__contains__, order), key=lambda cluster: len(divisible[cluster]))
        rows = divisible.pop(old)
        cut = _halve(rows)
        second = cut.beyond(rows)
        if second.any() and not second.all():
            cuts.append((old, cut))
            order.insert(order.index(old) + 1, len(cuts))
            divisible |= {old: rows[~second], len(cuts): rows[second]}
    return cuts, order


def _halve(layout: Floats) -> _Cut:
    """Two-means, started from a cut across the main axis."""
    centre = layout.mean(axis=0)
    centred = layout - centre
    cut = _Cut(np.linalg.eigh(centred.T @ centred)[1][:, -1], 0)
    for _ in range(5):
        second = cut.beyond(centred)
        if second.all() or not second.any():
            break
        low, high = (half @ centred / int(half.sum()) for half in (~second, second))
        cut = _Cut(high - low, (high @ high - low @ low) / 2)
    return _Cut(cut.normal, cut.offset + centre @ cut.normal)


def _steps_from_landmarks(catalogue: Catalogue) -> Floats:
    """(A, LANDMARKS) steps through the graph of segments, which stand in for coordinates."""
    pairs, count = np.hstack([catalogue.borders, catalogue.near]), len(catalogue.attributes)
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), pairs), shape=(count, count))
    linked = np.unique(pairs[0])
    steps = shortest_path(graph, unweighted=True, indices=linked[:: max(1, len(linked) // LANDMARKS)]).T
    return np.asarray(np.minimum(steps, steps[np.isfinite(steps)].max()), np.float32)
