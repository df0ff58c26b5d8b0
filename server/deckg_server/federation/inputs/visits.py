"""One member's own data: who went where, when, how they rated it, and who their friends are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints, Mask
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
    first: Floats  # seconds; 0 without times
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
    follows: sparse.csr_array  # (U, U) who names whom as a friend
    person: Ints
    place: Ints
    time: Floats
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
        time = np.zeros(len(place)) if check_ins.times is None else check_ins.times
        rating = _scaled(check_ins, stars)
        rows = rows[np.lexsort((rating[rows], time[rows], place[rows], person[rows]))]
        columns = (column[rows] for column in (person, place, time, rating, place >= 0))
        return cls(people, fields, _follows(people, friends), *columns)  # type: ignore[arg-type]

    @cached_property
    def timed(self) -> bool:
        return bool(len(self.time)) and bool(np.ptp(self.time) > 0)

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
        return self if self.public.all() else self._where(self.public)

    @cached_property
    def sendable(self) -> Self:
        """Without the check-ins at withheld places. Everything that a member sends is computed from these."""
        return self._where(~self.fields.withheld[self.place])

    def of_active_people(self) -> Self:
        """Without the people who have no check-in left, and their friendships."""
        kept, person = np.unique(self.person, return_inverse=True)
        people = [self.people[row] for row in kept]
        return replace(self, people=people, follows=self.follows[kept][:, kept], person=person)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """(U, N) with one of `values` (E,) for each pair."""
        shape = len(self.people), len(self.fields)
        return sparse.csr_array((values, (self.pairs.person, self.pairs.place)), shape=shape)

    def disclose(self, ratio: float, rng: np.random.Generator) -> Self:
        """Make each sendable pair public with probability `ratio`."""
        pairs, public = self.sendable.pairs, self.public.copy()
        public[~self.fields.withheld[self.place]] = np.repeat(rng.random(len(pairs)) < ratio, pairs.count)
        return replace(self, public=public)

    def hold_out(self, rng: np.random.Generator) -> tuple[Self, Self]:
        """The past, and the places that people found after it: the latest fifth, or a random one."""
        pairs = self.pairs
        if self.timed:
            now = np.quantile(pairs.first, 1 - HELD_OUT)
            return self._where(self.time <= now), self._where(np.repeat(pairs.first > now, pairs.count))
        later = np.repeat(rng.permutation(len(pairs)) < int(HELD_OUT * len(pairs)), pairs.count)
        return self._where(~later), self._where(later)

    def _where(self, rows: Mask) -> Self:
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
    known, found = set(fields.ids), fields.rows(check_ins.places)
    unknown = Counter(place for place in check_ins.places if place not in known)
    rows = zip(check_ins.people, check_ins.places, strict=True)
    places = len(set(check_ins.places))
    return CatalogueMatch(
        len(check_ins),
        len(check_ins) - unknown.total(),
        len(set(check_ins.people)),
        len({person for person, place in rows if place in known}),
        places,
        places - len(unknown),
        [place for place, _ in unknown.most_common(5)],
        int(fields.withheld[found[found >= 0]].sum()),
    )


def _scaled(check_ins: CheckIns, stars: Stars | None) -> Floats:
    if stars is None or check_ins.ratings is None:
        return np.full(len(check_ins), np.nan)
    scaled = (check_ins.ratings - stars.middle) / stars.reach
    if (outside := np.sum(np.abs(scaled) > 1 + 1e-9) / np.sum(~np.isnan(scaled))) > MAX_OFF_SCALE:
        raise InputError(
            f"{outside:.0%} of the ratings are outside the scale of {stars.low:g} to {stars.high:g}"
        )
    return scaled


def _follows(people: list[str], friends: Sequence[tuple[str, str]]) -> sparse.csr_array:
    ends = lookup(people, [name for edge in friends for name in edge]).reshape(-1, 2)
    ends = np.unique(ends[(ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])], axis=0)
    return sparse.csr_array((np.ones(len(ends), np.float32), ends.T), shape=(len(people), len(people)))
