"""Which place of the catalogue a source is: by id, else by name and distance, else by position alone."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.geography import Nearby, metres_from
from deckg.history.typical import typical_of
from deckg.pack.catalogue import Catalogue, Edge
from deckg.pack.hours import open_at
from deckg.pack.identity import Likeness, best_likeness
from deckg.pack.keys import runs
from deckg.store.sources import SAME_ID, Source, Verdict

SURE = 4.0  # the odds at which a match by position is accepted without review
TRUST = 0.4  # in those odds, the weight of what is assumed about kinds of place, against distance alone
WORTH_ASKING = 0.2  # the probability, over all candidates, below which a source is simply elsewhere
CANDIDATES = 5

# Metres.
GPS_ERROR = 10.0  # of one fix, along each axis
MAP_ERROR = 5.0  # between a pin and where its visitors are; repeats do not average this out
STRAY_ERROR = 30.0  # of a fix taken indoors, or of a pin that another map put elsewhere
NAME_REACH = 120.0
NEXT_DOOR = 30.0  # from a home
SEARCH = 400.0

STRAY_SHARE = 0.1
UNLISTED_DENSITY = 2e-5  # footfall per square metre of places that the catalogue lacks, out in the open
UNLISTED_SHARE = 0.15  # and in town, in proportion to the listed places around
FAMILIAR = 8.0  # the odds on a place that the owner is known to go to
WHEN_CLOSED = 0.15  # the odds on a visit outside the listed hours, which are often out of date


class Stay(NamedTuple):
    start: datetime | None  # local; None if only its date is known
    minutes: float  # NaN if unknown
    checked_in: str | None = None  # the place at which the owner checked in meanwhile


@dataclass(frozen=True)
class Match:
    verdict: Verdict
    candidates: tuple[int, ...] = ()  # pack rows, the likeliest first


class Matcher:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._nearby = Nearby(catalogue.lat, catalogue.lon)
        self._typical = np.tile(typical_of(""), (len(catalogue.attributes), 1))
        for attribute, path in catalogue.categories.items():
            self._typical[attribute] = typical_of(path)
        self.learn(np.zeros(len(catalogue), bool), np.zeros((0, 2)))

    def learn(self, familiar: Mask, homes: Floats) -> None:
        """For `by_position`: the (P,) places that the owner goes to, and (H, 2) where they live or work."""
        self._familiar, self._homes = familiar, Nearby(*homes.T)

    def by_id_or_name(self, source: Source) -> Match | None:
        """These matches may be sent, so they depend on nothing else in the history."""
        match = self._by_id(source) or (self._by_name(source) if source.name and not source.private else None)
        # The other app knows that it is a home or a clinic, and the catalogue would not protect it.
        if (
            match
            and (source.private or source.sensitive)
            and not self._catalogue.sensitive[match.candidates[0]]
        ):
            return Match(Verdict.PRIVATE if source.private else Verdict.DOUBT, match.candidates)
        return match

    def by_position(self, source: Source, stays: list[Stay]) -> Match:
        rows, metres = self._nearby.within(source.lat, source.lon, SEARCH)
        chances = self._chances(rows, metres, source, stays) if len(rows) else metres
        order = np.argsort(-chances, kind="stable")[: min(CANDIDATES, np.count_nonzero(chances > 1e-3))]
        candidates = rows[order].tolist()
        if source.private or source.overnight:
            return Match(Verdict.PRIVATE, tuple(candidates))
        if (checked_in := self._checked_in_at(stays)) in rows[metres < NAME_REACH]:
            return Match(Verdict.POSITION, tuple(dict.fromkeys([checked_in, *candidates])))
        if chances.sum() < WORTH_ASKING or not candidates:
            return Match(Verdict.ELSEWHERE, tuple(candidates))
        best = order[0]
        # One person may be unlike most, so a guess from category and dwell needs the distances to agree.
        odds = _odds(chances[best]) ** TRUST * _odds(_by_distance(metres, source)[best]) ** (1 - TRUST)
        doubtful = (
            odds < SURE
            # A name that fits no neighbour's: the catalogue lacks the place, or lists it in another language.
            or (source.name and self._catalogue.names[rows[best]])
            or source.sensitive
            or _keeps_home_hours(stays)
            or len(self._homes.within(source.lat, source.lon, NEXT_DOOR)[0])
        )
        return Match(Verdict.DOUBT if doubtful else Verdict.POSITION, tuple(candidates))

    def _checked_in_at(self, stays: list[Stay]) -> int:
        """The row at which the owner checked in during most of these stays, or -1."""
        for place_id, count in Counter(stay.checked_in for stay in stays).most_common(1):
            if place_id and 2 * count > len(stays):
                return int(self._catalogue.rows([place_id])[0])
        return -1

    def _by_id(self, source: Source) -> Match | None:
        if not source.foreign_id or (row := int(self._catalogue.rows([source.foreign_id])[0])) < 0:
            return None
        away = metres_from(source.lat, source.lon, self._catalogue.lat[row], self._catalogue.lon[row])
        return None if away > SAME_ID else Match(Verdict.ID, (row,))

    def _by_name(self, source: Source) -> Match | None:
        if source.abroad or not (name := runs(source.name)):
            return None
        if math.isnan(source.lat) or not len(self._nearby):
            namesakes = tuple(self._catalogue.name_index.called(name)[:CANDIDATES].tolist())
            if not namesakes:
                return None
            # An app that gives ids knows the world, where a chain has more branches than the city's one.
            branch = (
                len(self._nearby) and source.foreign_id and self._catalogue.edges[Edge.BRAND, namesakes[0]]
            )
            return Match(Verdict.NAME if len(namesakes) == 1 and not branch else Verdict.DOUBT, namesakes)
        rows, metres = self._nearby.within(source.lat, source.lon, SEARCH)
        reach = NAME_REACH + 2 * self._typical[self._catalogue.edges[Edge.CATEGORY, rows], 2]
        rows, metres = rows[metres <= reach], metres[metres <= reach]
        alike = np.array(
            [best_likeness(source.name, self._catalogue.names_of(row)) for row in rows], dtype=int
        )
        order = np.lexsort((metres, -alike))[: np.count_nonzero(alike)]
        if not len(order):
            return None
        best, rivals = order[0], order[1:]
        # Two branches of a chain, or a like name much nearer than the same one: the owner knows which.
        contested = (alike[rivals] >= Likeness.SIMILAR) & (
            metres[rivals] < np.where(alike[rivals] == alike[best], 2 * metres[best] + 10, metres[best] - 50)
        )
        branch = self._catalogue.edges[Edge.BRAND, rows[best]] and metres[best] > NAME_REACH / 2
        sure = alike[best] >= Likeness.SIMILAR and not contested.any() and not branch
        return Match(Verdict.NAME if sure else Verdict.DOUBT, tuple(rows[order[:CANDIDATES]].tolist()))

    def _chances(self, rows: Ints, metres: Floats, source: Source, stays: list[Stay]) -> Floats:
        """The probability of each row. What is left of 1 is that of a place that the catalogue lacks."""
        footfall, usual_minutes, extent = self._typical[self._catalogue.edges[Edge.CATEGORY, rows]].T
        # Most apps record a large place at its pin, and a fix may fall anywhere within it.
        stray = np.where(extent > 0, 0.5, STRAY_SHARE)
        spread = (1 - stray) * _bell(metres, _variance(source)) + stray * _bell(
            metres, STRAY_ERROR**2 + extent**2
        )
        odds = footfall * spread * np.where(self._familiar[rows], FAMILIAR, 1.0)
        unlisted = _unlisted(metres, footfall)
        if lengths := [stay.minutes for stay in stays if stay.minutes > 0]:
            odds *= _length_odds(float(np.log(lengths).mean()), len(lengths), usual_minutes)
        middles = [
            start + timedelta(minutes=minutes / 2 if minutes > 0 else 0)
            for start, minutes, _ in stays[:8]
            if start
        ]
        for contender in np.flatnonzero(odds > (odds.sum() + unlisted) / 200):
            odds[contender] *= self._hours_odds(rows[contender], middles)
        return np.asarray(odds / (odds.sum() + unlisted))

    def _hours_odds(self, row: int, times: list[datetime]) -> float:
        """How much less likely a place is for having been closed at some of the times of the visits."""
        if not (times and self._catalogue.opening_hours[row]):
            return 1.0
        closed = sum(open_at(self._catalogue, row, when) is False for when in times)
        return float(WHEN_CLOSED ** (closed / math.sqrt(len(times))))


def _variance(source: Source) -> float:
    """Of the position, in square metres. A few anonymous fixes may be of different places."""
    repeats = source.fixes if source.foreign_id or source.name or source.fixes >= 4 else 1
    return MAP_ERROR**2 + GPS_ERROR**2 / repeats


def _by_distance(metres: Floats, source: Source) -> Floats:
    """The probability of each place if all were visited alike."""
    density = _bell(metres, _variance(source))
    return np.asarray(density / (density.sum() + _unlisted(metres, 1.0)))


def _unlisted(metres: Floats, footfall: Floats | float) -> float:
    return UNLISTED_DENSITY + UNLISTED_SHARE * float(np.sum(footfall * _bell(metres, (2 * STRAY_ERROR) ** 2)))


def _odds(probability: float) -> float:
    return probability / (1 - probability)


def _bell(metres: Floats, variance: Floats | float) -> Floats:
    """The density, per square metre, of a round normal distribution."""
    return np.asarray(np.exp(-(metres**2) / (2 * variance)) / (2 * math.pi * variance))


def _length_odds(log_minutes: float, visits: int, usual_minutes: Floats) -> Floats:
    """How much likelier stays of this mean length are at each candidate than at any place whatever."""

    def normal(mean: Floats | float, variance: float) -> Floats:
        return np.asarray(np.exp(-((log_minutes - mean) ** 2) / (2 * variance)) / math.sqrt(variance))

    # One person's habit at one place differs from its kind's, and some visits (by staff) are unlike all.
    usual = normal(np.log(usual_minutes), 0.5**2 + 0.6**2 / visits)
    return 0.15 + 0.85 * usual / normal(math.log(45), 1.2**2)


def _keeps_home_hours(stays: list[Stay]) -> bool:
    """Without lengths of stay, visits late at night or early in the morning are the only sign of a home."""
    starts = [start for start, minutes, _ in stays if start and not minutes > 0]
    return 3 * sum(not 7 <= start.hour < 21 for start in starts) > len(starts)
