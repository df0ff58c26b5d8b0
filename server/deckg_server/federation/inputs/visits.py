"""One member's own data: who went where, when, how they rated it, and who their friends are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints, Mask, offsets_of, spans
from deckg.errors import InputError
from deckg_server.catalogue import CheckIns
from deckg_server.federation.inputs.fields import Fields, lookup
from deckg_server.federation.inputs.plan import Stars

HELD_OUT = 0.2
MAX_OFF_SCALE = 0.25  # more than a few stray ratings means that the file uses another scale


@dataclass(frozen=True, eq=False)
class Pairs:
    """One row for each person's place, ordered by person, then place. All columns are (E,)."""

    person: Ints
    place: Ints
    count: Ints
    first: Floats
    last: Floats
    rating: Floats  # the mean, on a scale of -1 to 1; NaN where there is none
    public: Mask

    def __len__(self) -> int:
        return len(self.person)


@dataclass(frozen=True, eq=False)
class MemberVisits:
    """Columns are (M,), one row a check-in, ordered by person, place and time."""

    people: list[str]
    fields: Fields
    friendships: Ints  # (F, 2) a person, and one whom they name as a friend
    person: Ints
    place: Ints
    time: Floats  # seconds on the city's clock; 0 without times
    rating: Floats
    public: Mask

    @classmethod
    def of(
        cls,
        fields: Fields,
        check_ins: CheckIns,
        friends: Sequence[tuple[str, str]] = (),
        stars: Stars | None = None,
    ) -> Self:
        """Leaves out unknown places, friends at other members, and ratings without a scale."""
        place = fields.rows(check_ins.places)
        rows = np.flatnonzero(place >= 0)
        if not len(rows):
            raise InputError("no check-in is at a place of the catalogue; `federate check` shows examples")
        people = sorted({check_ins.people[row] for row in rows})
        person = lookup(people, check_ins.people)
        time, rating = fields.local_times(check_ins), _scaled(check_ins, stars)
        rows = rows[np.lexsort((rating[rows], time[rows], place[rows], person[rows]))]
        columns = (column[rows] for column in (person, place, time, rating, place >= 0))
        return cls(people, fields, _friendships(people, friends), *columns)  # type: ignore[arg-type]

    @cached_property
    def timed(self) -> bool:
        return bool(self.time.any())

    @property
    def only_ids(self) -> bool:
        """Whether nothing is known but who went where: no time, rating or friend, and nothing of a place."""
        fields = self.fields
        described = len(fields.located) or fields.categories.any() or fields.brands.any()
        return not (self.timed or described or len(self.friendships) or np.isfinite(self.rating).any())

    @cached_property
    def first_times(self) -> Floats:
        """(U,) of each person's first check-in; infinite for a person who has none."""
        first = np.full(len(self.people), np.inf)
        np.minimum.at(first, self.person, self.time)
        return first

    @cached_property
    def follows(self) -> sparse.csr_array:
        """(U, U) who names whom as a friend."""
        ones = np.ones(len(self.friendships), np.float32)
        return sparse.csr_array((ones, self.friendships.T), shape=(len(self.people), len(self.people)))

    @cached_property
    def pairs(self) -> Pairs:
        _, starts, count = np.unique(
            self.person * len(self.fields) + self.place, return_index=True, return_counts=True
        )
        pair, rated = np.repeat(np.arange(len(starts)), count), ~np.isnan(self.rating)
        total, ratings = (np.bincount(pair[rated], w, len(starts)) for w in (self.rating[rated], None))
        rating = total / np.where(ratings > 0, ratings, np.nan)
        first, last = self.time[starts], self.time[starts + count - 1]
        return Pairs(self.person[starts], self.place[starts], count, first, last, rating, self.public[starts])

    @cached_property
    def visited(self) -> sparse.csr_array:
        """The paper's R: (U, N) ones."""
        return self.matrix(np.ones(len(self.pairs), np.float32))

    @cached_property
    def shown(self) -> Self:
        """The public interactions, which are all that others' graphs are built from."""
        return self if self.public.all() else self.where(self.public)

    @cached_property
    def sendable(self) -> Self:
        """Without the check-ins at withheld places. Everything that a member sends is computed from these."""
        return self.where(~self.fields.withheld[self.place])

    def of_active_people(self) -> Self:
        """Without the people who have no check-in left, and their friendships."""
        kept, person = np.unique(self.person, return_inverse=True)
        friendships = kept.searchsorted(self.friendships[np.isin(self.friendships, kept).all(axis=1)])
        people = [self.people[row] for row in kept]
        return replace(self, people=people, friendships=friendships, person=person)

    def histories(self, people: Ints, before: Floats | None = None) -> Self:
        """The check-ins of `people` (A,), who may repeat, each up to their time in `before` (A,)."""
        owner, rows = spans(self._offsets, people)
        if before is not None:
            earlier = self.time[rows] < before[owner]
            owner, rows = owner[earlier], rows[earlier]
        names = [self.people[person] for person in people]
        return replace(self.where(rows), people=names, friendships=self.friendships[:0], person=owner)

    @cached_property
    def _offsets(self) -> Ints:
        return offsets_of(self.person, len(self.people))

    def pair_rows(self, people: Ints, places: Ints) -> Ints:
        """The row in `pairs` of each person's place, or -1."""
        people, places = np.broadcast_arrays(people, places)
        return np.asarray(self._pair_numbers[people.ravel(), places.ravel()] - 1).reshape(people.shape)

    @cached_property
    def _pair_numbers(self) -> sparse.csr_array:
        return self.matrix(np.arange(len(self.pairs)) + 1.0).astype(np.int64)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """(U, N) with one of `values` (E,) for each pair."""
        shape = len(self.people), len(self.fields)
        return sparse.csr_array((values, (self.pairs.person, self.pairs.place)), shape=shape)

    def disclose(self, ratio: float, rng: np.random.Generator) -> Self:
        """Make each sendable pair public with probability `ratio`."""
        pairs, public = self.sendable.pairs, self.public.copy()
        public[~self.fields.withheld[self.place]] = np.repeat(rng.random(len(pairs)) < ratio, pairs.count)
        return replace(self, public=public)

    def past(self, rng: np.random.Generator) -> Self:
        """The check-ins before the latest fifth of the pairs began; without times, a random four fifths."""
        pairs = self.pairs
        if self.timed and np.ptp(self.time):
            return self.where(self.time <= np.quantile(pairs.first, 1 - HELD_OUT))
        return self.where(np.repeat(rng.permutation(len(pairs)) >= int(HELD_OUT * len(pairs)), pairs.count))

    def where(self, rows: Mask | Ints) -> Self:
        """Some of the check-ins, of the same people."""
        columns = ("person", "place", "time", "rating", "public")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})


@dataclass(frozen=True)
class CatalogueMatch:
    """How much of a member's file the catalogue covers."""

    check_ins: int
    matched_check_ins: int
    people: int
    matched_people: int
    places: int
    matched_places: int
    commonest_unknown: list[str]
    withheld_check_ins: int  # of those that match


def match(fields: Fields, check_ins: CheckIns) -> CatalogueMatch:
    found = fields.rows(check_ins.places)
    unknown = Counter(compress(check_ins.places, found < 0))
    places = len(set(check_ins.places))
    return CatalogueMatch(
        len(check_ins),
        len(check_ins) - unknown.total(),
        len(set(check_ins.people)),
        len(set(compress(check_ins.people, found >= 0))),
        places,
        places - len(unknown),
        [place for place, _ in unknown.most_common(5)],
        int(fields.withheld[found[found >= 0]].sum()),
    )


def _scaled(check_ins: CheckIns, stars: Stars | None) -> Floats:
    if stars is None or check_ins.ratings is None:
        return np.full(len(check_ins), np.nan)
    scaled = (check_ins.ratings - stars.middle) / stars.reach
    if (outside := np.sum(np.abs(scaled) > 1 + 1e-9) / max(np.sum(~np.isnan(scaled)), 1)) > MAX_OFF_SCALE:
        raise InputError(
            f"{outside:.0%} of the ratings are outside the scale of {stars.low:g} to {stars.high:g}"
        )
    return scaled


def _friendships(people: list[str], friends: Sequence[tuple[str, str]]) -> Ints:
    ends = lookup(people, [name for edge in friends for name in edge]).reshape(-1, 2)
    return np.unique(ends[(ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])], axis=0)
