"""The two coarse attributes that survive a randomiser: a place's district and its theme."""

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
    clusters = [(np.arange(len(layout)), 0)]  # each with the split that began it
    whole: set[int] = set()  # splits whose cluster has one position only
    while len(clusters) < most and len(whole) < len(clusters):
        at = max(range(len(clusters)), key=lambda i: (clusters[i][1] not in whole, len(clusters[i][0])))
        rows, split = clusters[at]
        second = _halve(layout[rows])
        if second.all() or not second.any():
            whole.add(split)
        else:
            clusters[at : at + 1] = [(rows[~second], split), (rows[second], len(clusters))]
    labels = np.zeros(len(layout), np.uint8)
    for label, (rows, _) in enumerate(clusters):
        labels[rows] = label
    return labels, np.argsort([split for _, split in clusters])[1:].astype(np.uint8)


def _halve(layout: Floats) -> np.ndarray:
    """Two-means, started from a cut across the main axis."""
    centred = layout - layout.mean(axis=0)
    second = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(5):
        if second.all() or not second.any():
            break
        low, high = centred[~second].mean(axis=0), centred[second].mean(axis=0)
        second = centred @ (high - low) > (high @ high - low @ low) / 2
    return np.asarray(second)


def _steps_from_landmarks(catalogue: Catalogue) -> Floats:
    """(A, LANDMARKS) steps through the graph of segments, which stand in for coordinates."""
    pairs, count = np.hstack([catalogue.borders, catalogue.near]), len(catalogue.attributes)
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), pairs), shape=(count, count))
    linked = np.unique(pairs[0])
    steps = shortest_path(graph, unweighted=True, indices=linked[:: max(1, len(linked) // LANDMARKS)]).T
    return np.asarray(np.minimum(steps, steps[np.isfinite(steps)].max()), np.float32)
