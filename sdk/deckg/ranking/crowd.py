"""What the tallies say about where other people go."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Array, Floats, Ints, best, positions, spans, sums_by
from deckg.pack.catalogue import NOTHING, Catalogue, Edge
from deckg.pack.format import Pack
from deckg.protocol.disclosures import MAX_CIRCLE, Counts

BUSIEST = 16_384  # places whose counts are also kept dense, to find candidates with
MANY = 64  # with more tallies than this, only half as many places are kept dense
PRIOR = b"prior"  # a federation's counts serve as one more tally
SUPPORT = 3  # visitors that a tally may claim for each one in the next highest count of a place
TELLING = 250  # visits, for each unit of its noise's variance, at which a tally counts for half
DOUBT = 16  # times the noise's variance is the count that is half believed
HISTORY = 20  # visits that are worth one person's history
FEW = 30  # people; a crowd of so many has two thirds of its full strength
_BLOCK = 256  # places


@dataclass(frozen=True, eq=False)
class Crowd:
    """The tallies on a pack's rows, added up in T columns: one for each district, or tally without one.

    It is public data, so simulated devices share one.
    """

    ids: list[bytes]  # of the tallies
    columns: list[int]  # that each is in
    weights: list[float]  # with which it is
    variances: Floats  # (T,)
    sizes: Floats  # (T,) the sum of each column's denoised counts
    strength: float  # from 0 with nobody counted, to 1
    table: "_Table"
    total: Floats  # (P,) denoised
    busiest: Ints  # (n,) rows
    busiest_counts: Floats  # (n, T) denoised
    shares: Floats  # (edges, A) each attribute's share of everyone's places, or else of the catalogue's
    segment_shares: Floats  # (3, A) of each segment, of it and those it borders, of those and the near ones

    @classmethod
    def of(cls, pack: Pack, tallies: Iterable[tuple[bytes, Counts]]) -> "Crowd":
        """`tallies` is read once and no tally is kept, so a device never holds them all at once."""
        catalogue = pack.catalogue
        held = sorted((_Column.of(catalogue, *tally) for tally in tallies), key=lambda tally: tally.id)
        districts: dict[int | bytes, list[_Column]] = {}
        for tally in held:
            districts.setdefault(tally.id if tally.district is None else tally.district, []).append(tally)
        placed = [(one.id, at, one.weight) for at, some in enumerate(districts.values()) for one in some]
        second, count = _second_highest(held, len(catalogue)), len(held)
        del held
        columns = [_Column.sum(districts.pop(name), second, count) for name in list(districts)]
        if pack.prior:
            counted = pack.prior.counts > 0
            counts = pack.prior.counts[counted]
            columns.append(
                _Column(PRIOR, np.packbits(counted), counts, pack.prior.variance, MAX_CIRCLE, MAX_CIRCLE)
            )
        variances = np.array([column.variance for column in columns], np.float32)
        table, total, sizes = _tabulate(columns, len(catalogue))
        people = sum(column.people for column in columns)
        del columns
        width = table.width
        busiest = np.sort(best(total, 1 if not width else BUSIEST if width <= MANY else BUSIEST // 2))
        busiest_counts = np.empty((len(busiest), width), np.float32)
        for at in range(0, len(busiest), _BLOCK):
            busiest_counts[at : at + _BLOCK] = denoised(table.dense(busiest[at : at + _BLOCK]), variances)
        shares = _shares(catalogue, total + _floor_of_all(variances) / 4)
        return cls(
            [tally for tally, _, _ in placed],
            [column for _, column, _ in placed],
            [weight for _, _, weight in placed],
            variances,
            sizes,
            float(-np.expm1(-people / FEW)),
            table,
            total,
            busiest,
            busiest_counts,
            shares,
            catalogue.widened(np.arange(len(catalogue.attributes)), shares[Edge.SEGMENT]),
        )

    @cached_property
    def everyone_at_busiest(self) -> Floats:
        return self.everyone(self.total.take(self.busiest))

    def everyone(self, totals: Floats) -> Floats:
        return np.asarray(np.log1p(totals / self._floor))

    @cached_property
    def _floor(self) -> float:
        return _floor_of_all(self.variances)


@dataclass(frozen=True, eq=False)
class _Column:
    id: bytes
    bits: Array  # one for each place: whether it is counted
    counts: Array
    variance: float
    members: int
    people: float  # whose histories it is worth
    weight: float = 1.0
    district: int | None = None

    @classmethod
    def of(cls, catalogue: Catalogue, tag: bytes, tally: Counts) -> "_Column":
        rows = positions(catalogue.keys, tally.keys)
        counted = np.zeros(len(catalogue), bool)
        counted[rows[rows >= 0]] = True
        visits, weight = _sure_visits(tally, len(catalogue)), weight_of(tally, len(catalogue))
        people = min(tally.members, visits / HISTORY)
        counts = tally.counts[rows >= 0]
        return cls(
            tag, np.packbits(counted), counts, tally.variance, tally.members, people, weight, tally.district
        )

    @classmethod
    def sum(cls, some: Sequence["_Column"], second: Floats, tallies: int) -> "_Column":
        """Of `some` among so many `tallies`, whose `second` highest counts are (P,).

        Noise is rare, so a count below zero says nothing of the noise above zero. Leaving those out, and
        taking the mean of the rest off the sum, halves the variance of a sum with signs.
        """
        total = np.zeros(len(second), np.float32)
        for one in some:
            rows, counts = one.entries()
            total[rows] += one.weight * np.minimum(counts, _credible(one.members, tallies, second[rows]))
        total -= sum(one.weight * one.variance / 2 for one in some)
        variance = sum(one.weight**2 * one.variance for one in some)
        members, counted = max(one.members for one in some), total > 0
        people = min(members, sum(one.people for one in some))
        return cls(
            some[0].id, np.packbits(counted), total[counted].astype(np.float16), variance, members, people
        )

    def entries(self) -> tuple[Ints, Floats]:
        return np.flatnonzero(np.unpackbits(self.bits).view(bool)), self.counts.astype(np.float32)


def weight_of(tally: Counts, places: int) -> float:
    """From 0 for a tally of pure noise, to 1 for one whose visits drown it."""
    return 1 - TELLING * tally.variance / (_sure_visits(tally, places) + TELLING * tally.variance + 1e-9)


def _sure_visits(tally: Counts, places: int) -> float:
    """Less the noise in their sum. A tally that does not say is taken to hold whole histories."""
    return math.inf if tally.visits is None else max(tally.visits - math.sqrt(places * tally.variance), 0)


@dataclass(frozen=True, eq=False)
class _Table:
    """The counts, as CSR by place."""

    width: int
    offsets: Ints
    tallies: Ints
    counts: Floats

    def dense(self, rows: Ints) -> Floats:
        """(n, T)"""
        owners, entries = spans(self.offsets, rows)
        counts = np.zeros((len(rows), self.width), np.float32)
        counts[owners, self.tallies.take(entries)] = self.counts.take(entries)
        return counts


def _second_highest(columns: Sequence[_Column], places: int) -> Floats:
    highest, second = np.zeros((2, places), np.float32)
    for column in columns:
        rows, counts = column.entries()
        second[rows] = np.maximum(second[rows], np.minimum(highest[rows], counts))
        highest[rows] = np.maximum(highest[rows], counts)
    return np.asarray(second)


def _tabulate(columns: list[_Column], places: int) -> tuple[_Table, Floats, Floats]:
    """The table, and its denoised sums by place and by column. No temporary is larger than one column."""
    second, starts = _second_highest(columns, places), np.zeros(places + 1, np.int32)
    for column in columns:
        starts[column.entries()[0] + 1] += 1
    offsets = np.cumsum(starts, dtype=np.int32)
    tallies = np.zeros(offsets[-1], np.min_scalar_type(len(columns)))
    table = _Table(len(columns), offsets, tallies, np.zeros(offsets[-1], np.float16))
    total, sizes = np.zeros(places, np.float32), np.ones(len(columns), np.float32)
    free = offsets[:-1].copy()
    for number, column in enumerate(columns):
        rows, counts = column.entries()
        if column.id != PRIOR:
            counts = np.minimum(counts, _credible(column.members, len(columns), second[rows]))
        tallies[free[rows]], table.counts[free[rows]] = number, np.minimum(counts, np.finfo(np.float16).max)
        free[rows] += 1
        values = denoised(counts, np.float32(column.variance))
        total[rows] += values
        sizes[number] += values.sum()
    return table, total, sizes


def _credible(members: int, tallies: int, second: Floats) -> Floats:
    """The most that one tally counts for at each place, since any member can falsify its circle's counts.

    A place that no other tally supports gets less room the more tallies there are that could have.
    Support is the next highest count: the sum of the others would be no bound, as their noise adds up.
    """
    return np.asarray(np.float32(1 + members**0.5 / (2 * tallies)) + SUPPORT * second)


def _shares(catalogue: Catalogue, visitors: Floats) -> Floats:
    edges, size = catalogue.edges[: Edge.EXTRA + 1], len(catalogue.attributes)
    visits = np.array([np.bincount(edge, visitors, size) for edge in edges], np.float32)
    visits[:, NOTHING] = 0
    return np.asarray(visits / np.maximum(visits.sum(axis=1, keepdims=True), 1e-9) + np.float32(1e-9))


def _floor_of_all(variances: Floats) -> float:
    return float(floor(np.ones_like(variances), variances)) if len(variances) else 1.0


def denoised(counts: Floats, variances: Floats | np.float32) -> Floats:
    """Most places have no visitor in a circle, so a low count is mostly noise and a high one is not."""
    return shrunk(counts, counts, DOUBT * variances)


def shrunk(values: Floats, signal: Floats | float, noise: Floats | np.floating | float) -> Floats:
    """The best linear estimate from `values`, given the variances of their signal and of their noise."""
    return np.asarray(values * (signal / (signal + noise + 1e-9)))


def floor(weights: Floats, variances: Floats) -> Floats:
    """What a weighted sum of counts must pass to mean something: half a visitor, and part of the noise."""
    squares = np.square(weights)
    return np.asarray(0.5 * squares.sum(axis=-1) / weights.sum(axis=-1) + 0.3 * np.sqrt(squares @ variances))


def credits_of(counts: Floats, sizes: Floats) -> Floats:
    """(n, T) how well each tally explains a visit to each place, from their denoised `counts` (n, T)."""
    return np.asarray(counts / (counts.sum(axis=1, keepdims=True) + 1) / sizes)


def tally_weights(credit: Floats, sizes: Floats) -> Floats:
    """(..., T) from the sum of the credits of a person's places."""
    count = len(sizes)
    # Noise gives every tally some credit, so only what stands above the median counts.
    ordered = np.sort(credit)
    median = (ordered[..., (count - 1) // 2, None] + ordered[..., count // 2, None]) / 2
    weights = np.maximum(credit - median, 0)
    # A few places say little, so the fewer there are, the more evenly the tallies count.
    weights += (np.sqrt(credit.sum(axis=-1, keepdims=True) / sizes.sum()) + 1e-9) / count
    return np.asarray(weights)


class Affinity:
    """The crowd as one device sees it: each tally weighted by how well it explains the owner's places."""

    def __init__(self, crowd: Crowd, places: Ints, contributed: Mapping[bytes, Ints]) -> None:
        self._crowd = crowd
        counts = crowd.table.dense(places)
        for tag, column, weight in zip(crowd.ids, crowd.columns, crowd.weights, strict=True):
            if tag in contributed:  # the owner's own visit is no evidence of anyone else's
                counts[positions(np.sort(contributed[tag]), places) >= 0, column] -= weight
        self._own = denoised(np.maximum(counts, 0), crowd.variances)
        self._credits = credits_of(self._own, crowd.sizes)
        self._weights = self._weigh(self._credits.sum(axis=0))

    def at(self, rows: Ints) -> dict[str, Floats]:
        crowd, (owners, entries) = self._crowd, spans(self._crowd.table.offsets, rows)
        columns, counts = crowd.table.tallies.take(entries), crowd.table.counts.take(entries)
        terms = denoised(counts.astype(np.float32), crowd.variances.take(columns)) * self._weights.take(
            columns
        )
        return self._signals(sums_by(owners, terms, len(rows)), crowd.total.take(rows))

    def at_busiest(self) -> dict[str, Floats]:
        weighted = self._crowd.busiest_counts @ self._weights
        return {"like_minded": np.log1p(weighted), "everyone": self._crowd.everyone_at_busiest}

    def at_own_places(self) -> dict[str, Floats]:
        """Each as if the owner had never been there."""
        weights = self._weigh(np.maximum(self._credits.sum(axis=0) - self._credits, 0))
        return self._signals((self._own * weights).sum(axis=1), self._own.sum(axis=1))

    def _weigh(self, credit: Floats) -> Floats:
        """(..., T) each tally's weight, such that a weighted sum of counts means something from 1 on."""
        crowd, count = self._crowd, self._crowd.table.width
        if not count:
            return credit
        weights = tally_weights(credit, crowd.sizes)
        return np.asarray(weights / floor(weights, crowd.variances)[..., None])

    def _signals(self, weighted: Array, total: Floats) -> dict[str, Floats]:
        return {"like_minded": np.log1p(weighted), "everyone": self._crowd.everyone(total)}
