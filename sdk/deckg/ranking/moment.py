"""The signals of a new place that change with the hour, the weekday and the last visit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.geography import Position, metres_from
from deckg.pack.catalogue import NOTHING, Edge
from deckg.pack.hours import DAY, HOUR, WEEK_HOURS, hour_of_week
from deckg.ranking.forms import Exact, Rough, Signal, SignalContext
from deckg.ranking.patterns import Patterns
from deckg.ranking.reasons import Because, in_words
from deckg.ranking.signals import CLOSE
from deckg.ranking.visits import Visits

RECENT = 300  # visits
STEP, PART_OF_DAY = 0.25, 4  # hours
GAP_STEP = 0.03  # two minutes at first, and then 3%
_GAPS = {1.5: 0.5, 6: 3.0, 48: 15.0}  # hours since the last visit, up to so many, and what stands for them


@dataclass(frozen=True, eq=False)
class Routine:
    """The owner's latest n visits that have a time."""

    visits: Visits
    hours: Floats  # (n,) of the week
    spot: Ints  # (n,) numbers the distinct places and positions
    firsts: Ints  # a visit to each of those
    weights: Floats  # (n,) so that many visits to one place count as their square root

    @classmethod
    def of(cls, visits: Visits, disliked: Ints) -> "Routine":
        visits = visits[-RECENT:]
        visits = visits[~np.isnan(visits.times)]
        where = np.where(visits.places < 0, -1 - np.nan_to_num(visits.lat + 90).round(3), visits.places)
        _, firsts, spot, counts = np.unique(where, True, True, True)
        weights = counts[spot] ** -0.5 * ~np.isin(visits.places, disliked)
        return cls(visits, hour_of_week(visits.times + visits.offsets), spot, firsts, weights)

    def moment(self, time: float, offset: int, *, follows_on: bool = True) -> "Moment":
        """It `follows_on` from where the last visit was, unless the owner has said where they are."""
        # Time moves in small steps, so that the same question twice in a row gets the same answer.
        moment = Moment(self, (float(hour_of_week(time + offset)) // STEP + 0.5) * STEP)
        if (last := int(self.visits.times.searchsorted(time, "right")) - 1) < 0:
            return moment
        lat, lon = self.visits.lat.item(last), self.visits.lon.item(last)
        position = (lat, lon) if follows_on and not math.isnan(lat) else None
        gap = math.expm1(math.log1p((time - self.visits.times.item(last)) / HOUR) // GAP_STEP * GAP_STEP)
        return replace(moment, gap=gap, last=self.visits.places.item(last), position=position)


@dataclass(frozen=True, eq=False)
class Moment:
    routine: Routine
    hour: float  # of the week
    gap: float = math.inf  # hours since the last visit,
    last: int = -1  # which was to this row,
    position: Position | None = None  # and here

    @property
    def outline(self) -> object:
        """All that the signals' rough forms, and their weights, depend on."""
        return self.hour, self.gap, self.last, self.position, len(self.routine.firsts)

    def rounded(self) -> "Moment":
        """One of a few moments that stand for all, so that their candidates can be kept."""
        day, hour = divmod(self.hour, 24)
        hour = 24 * (2 if day < 5 else 5) + (hour // PART_OF_DAY + 0.5) * PART_OF_DAY
        for longest, gap in _GAPS.items():
            if self.gap < longest:
                return replace(self, hour=hour, gap=gap)
        return Moment(self.routine, hour)

    def conditions(self, context: SignalContext) -> dict[str, float]:
        return {
            "always": 1,
            "crowd": context.crowd.strength,
            "newcomer": 5 / (5 + len(context.endorsed)),
            "routine": len(self.routine.firsts) / (2 + len(self.routine.firsts)),
            "within_an_hour": math.exp(-self.gap),
            "within_4_hours": math.exp(-self.gap / 4),
            "within_a_day": math.exp(-self.gap / 24),
        }


class MomentSignal(Signal):
    def __init__(self, context: SignalContext, moment: Moment) -> None:
        super().__init__(context)
        self.moment = moment


class KindPatterns(MomentSignal):
    """What people anywhere do: see `Patterns`."""

    names = ("kind_hours", "kind_pull", "kind_follows")
    interest = 0.6

    def exact(self, rows: Ints) -> Exact:
        return self._of(self.context.indexed.kinds.take(self.catalogue.edges[Edge.CATEGORY].take(rows)))

    def rough(self) -> Rough:
        kinds, tables = self.context.indexed.kinds, self._of(np.arange(len(self._patterns.labels)))
        return {name: (Edge.CATEGORY, table.take(kinds)) for name, table in tables.items()}

    def because(self, name: str, row: int) -> Because | None:
        label = self.label(self.catalogue.edges.item(Edge.CATEGORY, row))
        if self.exact(np.array([row]))[name] < 0.5:
            return None
        if name == "kind_hours":
            return Because("hour", "The kind of place that people go to at this hour", label)
        if name == "kind_follows" and self.moment.gap < 4:
            return Because("follows", "The kind of place that often follows your last visit", label)
        return None

    @cached_property
    def _patterns(self) -> Patterns:
        return self.context.indexed.weights.patterns

    def _of(self, kinds: Ints) -> Exact:
        patterns, last = self._patterns, self.moment.last
        before = self.context.indexed.kinds[self.catalogue.edges[Edge.CATEGORY, last]] if last >= 0 else 0
        return {
            "kind_hours": patterns.at(self.moment.hour, kinds),
            "kind_pull": patterns.pull.take(kinds),
            "kind_follows": patterns.after.take(kinds, axis=0) @ patterns.before[before],
        }


class LikelyClosed(MomentSignal):
    """For a place that lists no hours: how few of its kind are open now, among those in the city that do."""

    names = ("likely_closed",)
    weights = {"likely_closed": -1.0}

    def exact(self, rows: Ints) -> Exact:
        if (usual := self.context.indexed.pack.usual_hours) is None:
            return {}
        percent = np.append(usual.percent_open[:, int(self.moment.hour) % WEEK_HOURS], 100).clip(2, 100)
        groups = positions(usual.groups, self.catalogue.edges[Edge.GROUP].take(rows))
        without_hours = self.context.indexed.layout.without_hours.take(rows)
        if usual.unreadable is not None:
            without_hours |= positions(usual.unreadable, rows) >= 0
        return {"likely_closed": np.log(100 / percent).take(groups) * without_hours}

    def rough(self) -> Rough:
        return {}  # the kinds' hours come close


class LastVisit(MomentSignal):
    names = ("far_from_last", "close_to_last")
    UNKNOWN = 5000  # metres, for a place without a position

    def exact(self, rows: Ints) -> Exact:
        return self._around(self.catalogue.lat.take(rows), self.catalogue.lon.take(rows))

    def rough(self) -> Rough:
        """By the nearest side of each tile, so that no place close by is missed."""
        if (position := self.moment.position) is None:
            return {}
        tiles = self.context.indexed.layout.tiles
        metres = np.fmin(tiles.metres_from(*position) + 100, 1e8).astype(np.float32)
        return {name: (tiles, values) for name, values in self._at(metres).items()}

    def because(self, name: str, row: int) -> Because | None:
        position, lat, lon = self.moment.position, self.catalogue.lat.item(row), self.catalogue.lon.item(row)
        if position is None or self.moment.gap > 4 or not metres_from(*position, lat, lon) < CLOSE:
            return None
        return Because("close_to_last", "Close to your last visit")

    def _around(self, lat: Floats, lon: Floats) -> Exact:
        position = self.moment.position
        return self._at(metres_from(*position, lat, lon).astype(np.float32)) if position else {}

    def _at(self, metres: Floats) -> Exact:
        metres = np.where(np.isnan(metres), np.float32(self.UNKNOWN), metres)
        return {"far_from_last": np.log1p(metres / 300), "close_to_last": np.exp(metres / -500)}


class OwnRoutine(MomentSignal):
    """The owner's own kinds and areas at this hour, and the areas of the last two weeks."""

    names = ("own_kinds_now", "own_areas_now", "own_areas_lately")
    interest = 0.8
    ANCHORS, METRES = 16, 400

    def exact(self, rows: Ints) -> Exact:
        routine, catalogue = self.moment.routine, self.catalogue
        if not len(visits := routine.visits):
            return {}
        groups = catalogue.edges[Edge.GROUP].take(rows)
        counts = np.bincount(self._groups, self._now, len(catalogue.attributes))
        counts[NOTHING] = 0
        expected = counts.sum() * self.context.crowd.shares[Edge.GROUP].take(groups)

        ages = visits.times[-1] - visits.times + self.moment.gap * HOUR
        lately = routine.weights * np.exp(ages / (-14 * DAY))
        weights = np.array([np.bincount(routine.spot, of) for of in (self._now, lately)], np.float32)
        anchors = best(weights.sum(axis=0), self.ANCHORS)
        lat, lon = (of[routine.firsts[anchors], None] for of in (visits.lat, visits.lon))
        metres = metres_from(lat, lon, catalogue.lat.take(rows), catalogue.lon.take(rows)).astype(np.float32)
        areas = np.arcsinh(3 * weights[:, anchors] @ np.fmax(np.exp(metres / -self.METRES), 0))
        return dict(
            zip(self.names, (np.log((counts.take(groups) + 0.5) / (expected + 0.5)), *areas), strict=True)
        )

    def rough(self) -> Rough:
        return {}  # the lasting signals bring in the owner's kinds and areas

    def because(self, name: str, row: int) -> Because | None:
        if name != "own_kinds_now":
            return None
        group = self.catalogue.edges.item(Edge.GROUP, row)
        if (count := int(((self._groups == group) & (self._hours_apart <= 1.5)).sum())) < 3:
            return None
        text = f"{self.label(group)}, as on {in_words(count)} of your visits at about this hour"
        return Because("own_hour", text, self.label(group), count=count)

    @cached_property
    def _groups(self) -> Ints:
        places = self.moment.routine.visits.places
        return np.where(places < 0, NOTHING, self.catalogue.edges[Edge.GROUP].take(places))

    @cached_property
    def _hours_apart(self) -> Floats:
        return np.asarray(np.abs((self.moment.routine.hours - self.moment.hour + 12) % 24 - 12))

    @cached_property
    def _now(self) -> Floats:
        """How much each visit says about this hour. A workday's says less about a weekend."""
        routine = self.moment.routine
        alike = (routine.hours < 5 * 24) == (self.moment.hour < 5 * 24)
        return np.asarray(routine.weights * np.exp(np.square(self._hours_apart) / -8) * (0.3 + 0.7 * alike))


SIGNALS: tuple[type[MomentSignal], ...] = (KindPatterns, LikelyClosed, LastVisit, OwnRoutine)
