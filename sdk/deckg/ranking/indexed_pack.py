"""A pack, with its places grouped so that a recommendation need not look at each of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, Mask, best, offsets_of
from deckg.geography import metres_from, points
from deckg.pack.catalogue import CATEGORY_SEPARATOR, NOTHING, Catalogue, Edge
from deckg.pack.format import Pack
from deckg.ranking.weights import Weights, read_weights

TILE = 32  # places
TAG_PAIRS = 500_000


@dataclass(frozen=True, eq=False)
class Groups:
    """Places that agree in some columns, so that what follows from those is worked out once for each."""

    of: Ints  # (P,) each place's group
    examples: Ints  # (G,) a row of each
    cells: Ints  # (edges, G) where their attributes stand in a flattened (edges, A) table

    @classmethod
    def by(cls, catalogue: Catalogue, edges: list[Edge], *columns: Floats) -> "Groups":
        groups: Ints = np.zeros(1, np.int64)
        for column in (*(catalogue.edges[edge] for edge in edges), *columns):
            _, examples, groups = np.unique(groups << 32 | column.view(np.uint32), True, True)
        cells = [catalogue.edges[edge, examples] + edge * len(catalogue.attributes) for edge in edges]
        return cls(groups.astype(np.min_scalar_type(len(examples))), examples, np.array(cells, np.intp))

    def total(self, tables: Floats) -> Floats:
        """(G,) the sum of (edges, A) `tables` over each group's attributes."""
        return np.asarray(tables.take(self.cells).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Tiles:
    """Small boxes on the map, with equally many places in each."""

    rows: Ints  # (B, TILE); the last place fills up the last tile
    tile: Ints  # (P,) each place's
    lats: Floats  # (2, B) from south to north; NaN if no place has a position
    lons: Floats

    @classmethod
    def of(cls, lat: Floats, lon: Floats) -> "Tiles":
        strip = TILE * int(np.sqrt(len(lat) / TILE) + 1)
        northwards = np.argsort(lat, kind="stable").astype(np.int32)
        rows = northwards[np.lexsort([lon[northwards], np.arange(len(lat)) // strip])]
        rows = np.pad(rows, (0, -len(rows) % TILE), "edge").reshape(-1, TILE)
        lats, lons = (
            np.array([edge.reduce(d[rows], axis=1) for edge in (np.fmin, np.fmax)]) for d in (lat, lon)
        )
        tile = np.empty(len(lat), np.min_scalar_type(len(rows)))
        tile[rows] = np.arange(len(rows))[:, None]
        return cls(rows, tile, lats, lons)

    def metres_from(self, lat: float, lon: float) -> Floats:
        """(B,) no place of a tile is nearer than this."""
        # In a city that straddles the date line, the nearest side of a box may be the other way round.
        sides = np.array([np.clip(lon, *self.lons), *self.lons])
        return np.asarray(metres_from(lat, lon, np.clip(lat, *self.lats), sides).min(axis=0))

    def best(self, ceilings: Floats, score: Callable[[Ints], Floats], count: int) -> Ints:
        """The `count` rows that score highest, given (B,) what no place of each tile can beat."""
        rows = self._rows_of(best(ceilings, max(count // 4, 1) + 1))
        scores = score(rows)
        top = best(scores, count)
        rows = self._rows_of(np.flatnonzero(ceilings >= (scores[top[-1]] if len(top) == count else -np.inf)))
        return rows[best(score(rows), count)]

    def _rows_of(self, tiles: Ints) -> Ints:
        rows = self.rows[tiles].ravel()
        return rows.compress(np.diff(rows, prepend=-1))


@dataclass(frozen=True, eq=False)
class TagShares:
    """The share of a top category's places that have a tag, for the n pairs that occur."""

    edge: int  # by which places are grouped; -1 if the categories have no levels, so all form one group
    pairs: Ints  # (n,) group << 32 | tag, ascending
    shares: Floats

    @classmethod
    def of(cls, catalogue: Catalogue) -> "TagShares":
        edge = Edge.TOP if (catalogue.edges[Edge.TOP] != catalogue.edges[Edge.CATEGORY]).any() else -1
        groups, tags = catalogue.edges[edge].astype(np.int64) * (edge >= 0), catalogue.tags
        pairs, counts = np.unique(groups[tags.rows()] << 32 | tags.attributes, return_counts=True)
        return cls(int(edge), pairs, (counts / np.bincount(groups)[pairs >> 32]).astype(np.float32))

    def at(self, catalogue: Catalogue, rows: Ints, tags: Ints) -> Floats:
        """For places, and a tag that each has."""
        return self.shares[self.pairs.searchsorted(self._groups(catalogue, rows) << 32 | tags)]

    def expected(self, catalogue: Catalogue, rows: Ints, weights: Floats) -> Floats:
        """(A,) how many of some places would have each tag, were they typical of their groups."""
        size, (groups, tags) = len(catalogue.attributes), np.divmod(self.pairs, 1 << 32)
        in_group = np.bincount(self._groups(catalogue, rows), weights, size)
        return np.bincount(tags, in_group[groups] * self.shares, size).astype(np.float32)

    def _groups(self, catalogue: Catalogue, rows: Ints) -> Ints:
        return np.asarray(catalogue.edges[self.edge, rows].astype(np.int64) * (self.edge >= 0))


@dataclass(frozen=True, eq=False)
class Layout:
    kinds: Groups  # the same categories, brand, prominence and weight
    sites: Groups  # the same segment and first further link
    tag_sets: Groups  # the same tags
    tag_shares: TagShares
    tag_overlaps: Floats  # (A,) from 1: how many tags say what each one says
    said_by_tags: Mask  # (A,) the categories that are tags as well
    tiles: Tiles
    on_request: Mask  # (P,) recommended only when asked for, or to those who already go there
    without_hours: Mask  # (P,)
    by_category: Ints  # (P,) CSR by attribute
    category_offsets: Ints
    segments: Ints  # (n,) those that have a position
    segment_centres: Floats  # (n, 3)
    log_sizes: Floats  # (edges, A) how many places have each attribute, as a log-ratio to the usual

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Layout":
        edges, kind = catalogue.edges, [Edge.CATEGORY, Edge.GROUP, Edge.TOP, Edge.BRAND]
        by_category = np.argsort(edges[Edge.CATEGORY], kind="stable").astype(np.int32)
        return cls(
            Groups.by(catalogue, kind, catalogue.prominence, catalogue.featured),
            Groups.by(catalogue, [Edge.SEGMENT, Edge.EXTRA]),
            Groups.by(catalogue, [], catalogue.tags.sums(np.sin(np.arange(len(catalogue.attributes))))),
            TagShares.of(catalogue),
            _tag_overlaps(catalogue),
            _said_by_tags(catalogue),
            Tiles.of(catalogue.lat, catalogue.lon),
            catalogue.sensitive | catalogue.offices,
            catalogue.opening_hours.blanks(),
            by_category,
            offsets_of(edges[Edge.CATEGORY, by_category], len(catalogue.attributes)),
            *_segment_centres(catalogue),
            _log_sizes(catalogue),
        )

    @cached_property
    def rows_on_request(self) -> Ints:
        return np.flatnonzero(self.on_request)

    def by_segment(self, values: Floats) -> Floats:
        """(A,) from a value for each of `segments`."""
        table = np.zeros(self.log_sizes.shape[1], np.float32)
        table[self.segments] = values
        return table

    def offered_in(self, categories: Sequence[int]) -> Ints:
        """Rows, ascending. Offices and sensitive places are among them only if most of the rows are such."""
        offsets = self.category_offsets
        runs = [self.by_category[offsets[a] : offsets[a + 1]] for a in categories]
        rows = (np.sort(np.concatenate(runs)) if len(runs) > 1 else runs[0]).astype(np.intp)
        ordinary = rows[~self.on_request.take(rows)]
        return ordinary if 2 * len(ordinary) > len(rows) else rows


def _tag_overlaps(catalogue: Catalogue) -> Floats:
    """The sum of a tag's squared correlations with the tags that it occurs with, in a sample of places."""
    tags, size = catalogue.tags, len(catalogue.attributes)
    rows = np.arange(0, len(catalogue), 1 + int(np.square(np.diff(tags.offsets)).sum()) // TAG_PAIRS)
    owners, first = tags.of(rows)
    entries, second = tags.of(rows[owners])
    pairs, both = np.unique(first[entries].astype(np.int64) << 32 | second, return_counts=True)
    shares, (first, second) = np.bincount(first, minlength=size) / (len(rows) + 1), np.divmod(pairs, 1 << 32)
    covariances, variances = both / (len(rows) + 1) - shares[first] * shares[second], shares * (1 - shares)
    sums = np.bincount(first, np.square(covariances) / (variances[first] * variances[second]), size)
    return np.maximum(sums, 1, dtype=np.float32)


def _said_by_tags(catalogue: Catalogue) -> Mask:
    labels, said = set(catalogue.tag_labels.values()), np.zeros(len(catalogue.attributes), bool)
    said[[a for a, path in catalogue.categories.items() if path.split(CATEGORY_SEPARATOR)[-1] in labels]] = (
        True
    )
    return said


def _segment_centres(catalogue: Catalogue) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(catalogue.located & (catalogue.edges[Edge.SEGMENT] != NOTHING))
    segments, members = np.unique(catalogue.edges[Edge.SEGMENT, rows], return_inverse=True)
    where = points(catalogue.lat[rows], catalogue.lon[rows])
    sums = np.column_stack([np.bincount(members, axis, len(segments)) for axis in where.T])
    return segments, sums / np.bincount(members)[:, None]


def _log_sizes(catalogue: Catalogue) -> Floats:
    sizes = np.log(np.maximum(catalogue.sizes, 1))
    usual = [sizes[edge].sum() / max(np.count_nonzero(edge), 1) for edge in catalogue.edges]
    return np.asarray((sizes - np.array(usual, np.float32)[:, None]) * (catalogue.sizes > 0))


class IndexedPack:
    """Everything here comes from the pack and the SDK alone, so simulated devices share one."""

    def __init__(
        self, pack: Pack, layout: Layout | None = None, digest: bytes = b"", weights: Weights | None = None
    ) -> None:
        self.pack, self.weights = pack, weights or read_weights()
        self.catalogue = pack.catalogue
        self.layout = layout or Layout.of(pack.catalogue)
        self.digest = digest  # of the file that the pack came from, if any

    @cached_property
    def kinds(self) -> Ints:
        """(A,) where each category stands in the patterns."""
        return self.weights.patterns.kinds(self.catalogue.categories, len(self.catalogue.attributes))

    @cached_property
    def has_positions(self) -> bool:
        return bool(self.catalogue.located.any())

    @cached_property
    def has_groups(self) -> bool:
        """Whether the category tree has a middle level. If not, a group only repeats its category."""
        return bool((self.catalogue.edges[Edge.GROUP] != self.catalogue.edges[Edge.CATEGORY]).any())

    @cached_property
    def mean_vector(self) -> Floats:
        """(d,) the average place."""
        step = max(1, len(self.catalogue) // 8192)
        return np.asarray(self.pack.vectors(np.arange(0, len(self.catalogue), step)).mean(axis=0))

    def points(self, rows: Ints) -> Floats:
        return points(self.catalogue.lat[rows], self.catalogue.lon[rows])
