"""A member's heterogeneous graph (§3.3, §3.4), as tables of each node's neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints, offsets_of
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.spectrum import normalised
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import BLOCK, RELATED

SHARED_FOLLOWERS = 2  # τ in Eq. 3


@dataclass(frozen=True, eq=False)
class Relations:
    """Rows are filled up with -1. Sequences hold rows of `MemberVisits.pairs`, the latest first."""

    shown: Ints  # (U, 2) the public end of a person's behaviour sequence
    visitors: Ints  # (N, K) a place's behaviour sequence
    friends: Ints  # (U, K)
    implicit: Ints  # (U, K)
    related: Ints  # (N, K)

    @classmethod
    def of(
        cls, visits: MemberVisits, statistics: PlaceStatistics, neighbours: int, rng: np.random.Generator
    ) -> Self:
        pairs, people, places = visits.pairs, len(visits.people), len(visits.fields)
        rows = rng.permutation(len(pairs))  # without times, a long sequence is sampled
        public = rows[pairs.public[rows]]
        related = (
            own_related(visits.shown, statistics.visitors)
            if statistics.related is None
            else statistics.related
        )
        return cls(
            table(pairs.person[public], public, pairs.last[public], people, 2),
            table(pairs.place[public], public, pairs.last[public], places, neighbours),
            strongest(visits.follows + visits.follows.T, neighbours),
            implicit_people(visits.follows, neighbours),
            related[:, :neighbours],
        )


def table(owners: Ints, values: Ints, priority: Floats, count: int, width: int) -> Ints:
    """(count, width): for each owner, its values of the highest priority."""
    order = np.lexsort((-priority, owners))
    owners, values = owners[order], values[order]
    column = np.arange(len(owners)) - offsets_of(owners, count)[owners]
    rows, fits = np.full((count, width), -1), column < width
    rows[owners[fits], column[fits]] = values[fits]
    return rows


def follow(neighbours: Ints, nodes: Ints) -> Ints:
    """`neighbours[nodes]`, where -1 leads to -1."""
    found = neighbours[nodes]
    found[nodes < 0] = -1
    return found


def strongest(edges: sparse.sparray, width: int) -> Ints:
    edges = edges.tocoo()
    return table(edges.row, edges.col, edges.data, edges.shape[0], width)


def implicit_people(follows: sparse.csr_array, width: int) -> Ints:
    """Eq. 3: those who share at least τ followers with a person, most first."""
    return _most_shared(follows, SHARED_FOLLOWERS, width)


def own_related(visits: MemberVisits, visitors: Floats) -> Ints:
    """The implicit place relations where there is no spectrum: from this member's co-visits alone."""
    return _most_shared(normalised(visits, visitors), 1e-9, RELATED)


def _most_shared(matrix: sparse.csr_array, floor: float, width: int) -> Ints:
    """For each column, the other columns whose product with it is highest and at least `floor`."""
    columns, tables = matrix.T.tocsr(), []
    for start in range(0, columns.shape[0], BLOCK):
        shared = (columns[start : start + BLOCK] @ matrix).tocoo()
        keep = (shared.data >= floor) & (shared.row + start != shared.col)
        tables.append(table(shared.row[keep], shared.col[keep], shared.data[keep], shared.shape[0], width))
    return np.concatenate(tables)
