"""A pack, with its places grouped so that a recommendation need not look at each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, Mask, offsets_of, sums_by
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue, Edge
from deckg.pack.format import Pack, UsualHours
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.tiles import Tiles
from deckg.ranking.weights import Weights, read_weights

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
        size, groups, tags = len(catalogue.attributes), self.pairs >> 32, self.pairs & 0xFFFFFFFF
        in_group = np.bincount(self._groups(catalogue, rows), weights, size)
        return sums_by(tags, in_group.take(groups) * self.shares, size)

    def _groups(self, catalogue: Catalogue, rows: Ints) -> Ints:
        return np.asarray(catalogue.edges[self.edge].take(rows) * np.int64(self.edge >= 0))


@dataclass(frozen=True, eq=False)
class Layout:
    kinds: Groups  # the same categories, brand, prominence and weight
    sites: Groups  # the same segment and first further link
    tag_sets: Groups  # the same tags
    tag_shares: TagShares
    tag_overlaps: Floats  # (A,) from 1: how many tags say what each one says
    telling: Mask  # (edges, A) the attributes that say something that no tag and no other level says
    tiles: Tiles
    on_request: Mask  # (P,) recommended only when asked for, or to those who already go there
    hours_unknown: Mask  # (P,) the places that list no hours, or none that can be read
    by_category: Ints  # (P,) CSR by attribute
    category_offsets: Ints
    log_sizes: Floats  # (edges, A) how many places have each attribute, as a log-ratio to the usual

    @classmethod
    def of(cls, catalogue: Catalogue, usual_hours: UsualHours | None) -> "Layout":
        edges, kind = catalogue.edges, [Edge.CATEGORY, Edge.GROUP, Edge.TOP, Edge.BRAND]
        by_category = np.argsort(edges[Edge.CATEGORY], kind="stable").astype(np.int32)
        return cls(
            Groups.by(catalogue, kind, catalogue.prominence, catalogue.featured),
            Groups.by(catalogue, [Edge.SEGMENT, Edge.EXTRA]),
            Groups.by(catalogue, [], catalogue.tags.sums(np.sin(np.arange(len(catalogue.attributes))))),
            TagShares.of(catalogue),
            _tag_overlaps(catalogue),
            _telling(catalogue),
            Tiles.around(catalogue.lat, catalogue.lon),
            catalogue.sensitive | catalogue.offices,
            _hours_unknown(catalogue, usual_hours),
            by_category,
            offsets_of(edges[Edge.CATEGORY, by_category], len(catalogue.attributes)),
            _log_sizes(catalogue),
        )

    @cached_property
    def rows_on_request(self) -> Ints:
        return np.flatnonzero(self.on_request)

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


def _telling(catalogue: Catalogue) -> Mask:
    edges, tags = catalogue.edges, set(catalogue.tag_labels.values())
    telling = np.ones((len(Edge), len(catalogue.attributes)), bool)
    for attribute, path in catalogue.categories.items():
        telling[:, attribute] = path.rpartition(CATEGORY_SEPARATOR)[2] not in tags
    telling[Edge.GROUP] &= (edges[Edge.GROUP] != edges[Edge.CATEGORY]).any()  # or there is no middle level
    return telling


def _hours_unknown(catalogue: Catalogue, usual: UsualHours | None) -> Mask:
    unknown: Mask = catalogue.hours_numbers == 0
    if usual and usual.unreadable is not None:
        unknown |= np.isin(np.arange(len(unknown)), usual.unreadable)
    return unknown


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
        self.layout = layout or Layout.of(pack.catalogue, pack.usual_hours)
        self.digest = digest  # of the file that the pack came from, if any
        self._examples: dict[Groups, PlaceBatch] = {}

    @cached_property
    def kinds(self) -> Ints:
        """(A,) where each category stands in the patterns."""
        return self.weights.patterns.kinds(self.catalogue.categories, len(self.catalogue.attributes))

    @cached_property
    def has_positions(self) -> bool:
        return bool(self.catalogue.located.any())

    def examples(self, groups: Groups) -> PlaceBatch:
        """A place of each group."""
        if groups not in self._examples:
            self._examples[groups] = PlaceBatch(self.catalogue, groups.examples)
        return self._examples[groups]

    @cached_property
    def kinds_of_places(self) -> Ints:
        """(P,)"""
        return np.asarray(self.kinds.astype(np.uint16)[self.catalogue.edges[Edge.CATEGORY]])

    @cached_property
    def kinds_by_tile(self) -> Ints:
        """(B, n)"""
        return self.kinds_of_places.take(self.layout.tiles.rows, mode="clip")

    @cached_property
    def mean_vector(self) -> Floats:
        """(d,) the average place."""
        step = max(1, len(self.catalogue) // 8192)
        return np.asarray(self.pack.vectors(np.arange(0, len(self.catalogue), step)).mean(axis=0))
