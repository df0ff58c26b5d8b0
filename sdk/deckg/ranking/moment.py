"""The signals of a new place that change with the hour, the weekday and the last visit."""

import math
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, best, positions, runs_of
from deckg.geography import Position, metres_between, metres_from, points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.pack.hours import DAY, HOUR, WEEK_HOURS, hour_of_week
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.forms import Exact, Signal, SignalContext
from deckg.ranking.reasons import Because, in_words
from deckg.ranking.signals import CLOSE
from deckg.ranking.visits import SPOT_DEGREES, Visits

RECENT = 300  # visits
STEP, PART_OF_DAY = 0.25, 4  # hours
GAP_STEP = 0.03  # two minutes at first, and then 3%
_GAPS = {1.5: 0.5, 6: 3.0, 48: 15.0}  # hours since the last visit, up to so many, and what stands for them


@dataclass(frozen=True, eq=False)
class Routine:
    """The owner's latest n visits that have a time."""

    visits: Visits
    hours: Floats  # (n,) of the week
    spot: Ints  # (n,) numbers the m distinct places and positions
    points: Floats  # (m, 3) where those are
    weights: Floats  # (n,) so that many visits to one place count as their square root

    @classmethod
    def of(cls, visits: Visits, disliked: Ints) -> "Routine":
        recent = np.arange(max(len(visits) - RECENT, 0), len(visits))
        visits = visits[recent.compress(~np.isnan(visits.times[-RECENT:]))]
        elsewhere = -1 - np.fmax(visits.lat + 90, 0) // SPOT_DEGREES
        order, starts, spot = runs_of(np.where(visits.places < 0, elsewhere, visits.places))
        weights = np.bincount(spot).take(spot) ** -0.5 * (positions(disliked, visits.places) < 0)
        spots = points(visits.lat.take(firsts := order.take(starts)), visits.lon.take(firsts))
        return cls(visits, hour_of_week(visits.times + visits.offsets), spot, spots, weights)

    def moment(self, time: float, offset: int, *, follows_on: bool = True) -> "Moment":
        """It `follows_on` from where the last visit was, unless the owner has said where they are."""
        # Time moves in small steps, so that the same question twice in a row gets the same answer.
        hour = (float(hour_of_week(time + offset)) // STEP + 0.5) * STEP
        if (last := int(self.visits.times.searchsorted(time, "right")) - 1) < 0:
            return Moment(self, hour)
        lat, lon = self.visits.lat.item(last), self.visits.lon.item(last)
        position = (lat, lon) if follows_on and not math.isnan(lat) else None
        gap = math.expm1(math.log1p((time - self.visits.times.item(last)) / HOUR) // GAP_STEP * GAP_STEP)
        return Moment(self, hour, gap, self.visits.places.item(last), position)


@dataclass(frozen=True)
class Moment:
    routine: Routine
    hour: float  # of the week
    gap: float = math.inf  # hours since the last visit,
    last: int = -1  # which was to this row,
    position: Position | None = None  # and here

    def rounded(self) -> "Moment":
        """One of a few moments that stand for all, so that their candidates can be kept."""
        day, hour = divmod(self.hour, 24)
        hour = 24 * (2 if day < 5 else 5) + (hour // PART_OF_DAY + 0.5) * PART_OF_DAY
        for longest, gap in _GAPS.items():
            if self.gap < longest:
                return Moment(self.routine, hour, gap, self.last, self.position)
        return Moment(self.routine, hour)

    def conditions(self, context: SignalContext) -> dict[str, float]:
        return {
            "always": 1,
            "crowd": context.crowd.strength,
            "newcomer": 5 / (5 + len(context.endorsed)),
            "routine": len(self.routine.points) / (2 + len(self.routine.points)),
            "within_an_hour": math.exp(-self.gap),
            "within_4_hours": math.exp(-self.gap / 4),
            "within_a_day": math.exp(-self.gap / 24),
        }


class MomentSignal(Signal):
    """It has a say in the choice of candidates only through `by_kind` and `by_tile`."""

    def __init__(self, context: SignalContext, moment: Moment) -> None:
        super().__init__(context)
        self.moment = moment

    def by_kind(self) -> Exact:
        """Its rough values for each of the kinds in `Patterns`."""
        return {}

    def by_tile(self) -> Exact:
        return {}


class KindPatterns(MomentSignal):
    """What people anywhere do: see `Patterns`."""

    names = ("kind_hours", "kind_pull", "kind_follows")
    interest = 0.6

    def __init__(self, context: SignalContext, moment: Moment) -> None:
        super().__init__(context, moment)
        patterns, before = (
            context.indexed.weights.patterns,
            self._kind(moment.last) if moment.last >= 0 else 0,
        )
        self._tables = {
            "kind_hours": patterns.at(moment.hour),
            "kind_pull": patterns.pull,
            "kind_follows": patterns.after @ patterns.before[before],
        }

    def exact(self, places: PlaceBatch) -> Exact:
        kinds = self.context.indexed.kinds.take(places.edges[Edge.CATEGORY])
        return {name: table.take(kinds) for name, table in self._tables.items()}

    def by_kind(self) -> Exact:
        return self._tables

    def because(self, name: str, row: int) -> Because | None:
        if name == "kind_pull" or self._tables[name].item(self._kind(row)) < 0.5:
            return None
        label = self.label(self.catalogue.edges.item(Edge.CATEGORY, row))
        if name == "kind_hours":
            return Because("hour", "The kind of place that people go to at this hour", label)
        if self.moment.gap < 4:
            return Because("follows", "The kind of place that often follows your last visit", label)
        return None

    def _kind(self, row: int) -> int:
        return int(self.context.indexed.kinds.item(self.catalogue.edges.item(Edge.CATEGORY, row)))


class LikelyClosed(MomentSignal):
    """For a place that lists no hours: how few of its kind are open now, among those in the city that do."""

    names = ("likely_closed",)
    weights = {"likely_closed": -1.0}

    def exact(self, places: PlaceBatch) -> Exact:
        if (usual := self.context.indexed.pack.usual_hours) is None:
            return {}
        groups = positions(usual.groups, places.edges[Edge.GROUP])
        percent = usual.percent_open[:, int(self.moment.hour) % WEEK_HOURS].take(groups)
        counts = self.context.indexed.layout.hours_unknown.take(places.rows) & (groups >= 0)
        return {"likely_closed": np.log(100 / np.minimum(np.maximum(percent, 2), 100)) * counts}


class LastVisit(MomentSignal):
    names = ("far_from_last", "close_to_last")
    UNKNOWN = 5000  # metres, for a place without a position

    def exact(self, places: PlaceBatch) -> Exact:
        if (position := self.moment.position) is None:
            return {}
        return self._at(metres_between(points(*position)[None], places.points)[0])

    def by_tile(self) -> Exact:
        if (position := self.moment.position) is None:
            return {}
        return self._at(self.context.indexed.layout.tiles.metres_from(*position) + 100)

    def because(self, name: str, row: int) -> Because | None:
        position, lat, lon = self.moment.position, self.catalogue.lat.item(row), self.catalogue.lon.item(row)
        if position is None or self.moment.gap > 4 or not metres_from(*position, lat, lon) < CLOSE:
            return None
        return Because("close_to_last", "Close to your last visit")

    def _at(self, metres: Floats) -> Exact:
        metres[np.isnan(metres)] = self.UNKNOWN
        return {
            "far_from_last": np.log1p(metres / 300),
            "close_to_last": np.exp(np.maximum(metres / -500, -60)),
        }


class OwnRoutine(MomentSignal):
    """The owner's own kinds and areas at this hour, and the areas of the last two weeks."""

    names = ("own_kinds_now", "own_areas_now", "own_areas_lately")
    interest = 0.8
    ANCHORS, METRES = 16, 400

    def __init__(self, context: SignalContext, moment: Moment) -> None:
        super().__init__(context, moment)
        places = moment.routine.visits.places
        groups = self.catalogue.edges[Edge.GROUP].take(places, mode="clip")
        self._groups = np.where(places < 0, NOTHING, groups)
        self._hours_apart = np.abs((moment.routine.hours + (12 - moment.hour)) % 24 - 12)

    def exact(self, places: PlaceBatch) -> Exact:
        routine, groups = self.moment.routine, places.edges[Edge.GROUP]
        if not len(times := routine.visits.times):
            return {}
        # How much each visit says about this hour. A workday's says less about a weekend.
        alike = (routine.hours < 5 * 24) == (self.moment.hour < 5 * 24)
        now = routine.weights * np.exp(np.square(self._hours_apart) / -8) * np.where(alike, 1, 0.3)
        lately = routine.weights * np.exp((times - (times[-1] + self.moment.gap * HOUR)) / (14 * DAY))

        votes = now * (self._groups != NOTHING)
        observed = np.bincount(self._groups, votes, len(self.catalogue.attribute_keys)).take(groups)
        expected = votes.sum() * self.context.crowd.shares[Edge.GROUP].take(groups)

        weights = np.array([np.bincount(routine.spot, now), np.bincount(routine.spot, lately)], np.float32)
        anchors = best(weights[0] + weights[1], self.ANCHORS)
        metres = metres_between(routine.points.take(anchors, axis=0), places.points)
        areas = np.arcsinh(3 * weights.take(anchors, axis=1) @ np.exp(np.fmax(metres / -self.METRES, -60)))
        return dict(zip(self.names, (np.log((observed + 0.5) / (expected + 0.5)), *areas), strict=True))

    def because(self, name: str, row: int) -> Because | None:
        if name != "own_kinds_now":
            return None
        group = self.catalogue.edges.item(Edge.GROUP, row)
        if (count := int(np.count_nonzero((self._groups == group) & (self._hours_apart <= 1.5)))) < 3:
            return None
        text = f"{self.label(group)}, as on {in_words(count)} of your visits at about this hour"
        return Because("own_hour", text, self.label(group), count=count)


SIGNALS: tuple[type[MomentSignal], ...] = (KindPatterns, LikelyClosed, LastVisit, OwnRoutine)
