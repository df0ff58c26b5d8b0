"""Signals for going back: which of the owner's places is next, or is it a new one?"""

from math import asinh, inf

import numpy as np

from deckg.arrays import Floats, Ints, Mask, runs_of
from deckg.geography import metres_between, points
from deckg.pack.catalogue import Edge
from deckg.pack.hours import DAY, HOUR, hour_of_week
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.reasons import Because
from deckg.ranking.visits import Visits

MAX_VISITS = 2000

# Weighted counts of visits. A visit's weight falls to 1/e over so many days of age, hours of difference in
# the time of day, and squared such hours. The last figure is for how much the absence that the visit ended
# differs from the present one, as a squared log-ratio.
_FADING = {
    "today": (0.4, inf, inf, inf),
    "this_week": (5, inf, inf, inf),
    "this_month": (30, inf, inf, inf),
    "this_very_time": (90, 1 / 3, inf, inf),
    "this_hour": (90, 1, inf, inf),
    "this_time_of_day": (90, inf, 18, inf),
    "this_hour_lately": (10, 1, inf, inf),
    "this_hour_on_such_days": (90, 2, inf, inf),  # only workdays, or only weekends
    "this_weekday": (90, 4, inf, inf),  # only on that weekday, before today
    "follows": (90, inf, inf, inf),  # only those that came after a visit to the last place
    "in_rhythm": (inf, inf, inf, 0.5),
}
_RATES = -1 / np.array(list(_FADING.values()), np.float32)
# The same signals, as far as the last visit was within the last few hours.
_IF_SOON = {"follows_soon": "follows"} | {f"{name}_and_soon": name for name in ("last", "distance", "new")}
_IF_SOON |= {"kind_follows_soon": "kind_follows"}
_OF_PLACES = ("visits", "once", "latest", "absence", "just_left", "last", "distance", "distance_at_once")
_OF_KINDS = ("kind_hours", "kind_loyalty", "kind_follows")
# Whether this place sees the owner twice in a day, whether any place does, and whether it is a regular one.
_OF_RETURNS = ("comes_twice", "returns_quickly", "often_just_left")
_OF_SOMEWHERE_NEW = ("new", "new_share", "new_places", "busy_hour")
NAMES = (*_FADING, *_IF_SOON, *_OF_PLACES, *_OF_KINDS, *_OF_RETURNS, *_OF_SOMEWHERE_NEW)
_ROW = {name: row for row, name in enumerate(NAMES)}
_SOON, _RETURNS = (slice(_ROW[names[0]], _ROW[names[-1]] + 1) for names in ([*_IF_SOON], _OF_RETURNS))
_MADE_SOON = np.array([_ROW[name] for name in _IF_SOON.values()])
_OFTEN = asinh(4)


def starting_weights(indexed: IndexedPack) -> Floats:
    return indexed.weights.habit.under({"always": 1}, NAMES)


def thinned(visits: Visits) -> Visits:
    """The latest MAX_VISITS and the first visit to each place, so that every place stays an option."""
    if len(visits) <= MAX_VISITS:
        return visits
    firsts = np.unique(visits.places, return_index=True)[1]
    return visits[np.union1d(firsts, np.arange(len(visits) - MAX_VISITS, len(visits)))]


class Habit:
    """The options are the C places of the visits, and then "somewhere new"."""

    def __init__(self, indexed: IndexedPack, visits: Visits) -> None:
        self.visits = visits = visits[visits.places >= 0]
        self.order, self.starts, self.option = runs_of(visits.places)
        self.first = self.order.take(self.starts)  # (C,) the first visit to each place
        self.places = visits.places.take(self.first)
        categories = indexed.catalogue.edges[Edge.CATEGORY].take(self.places, mode="clip")
        self.points = points(visits.lat.take(self.first), visits.lon.take(self.first))
        self.patterns = indexed.weights.patterns
        is_listed = self.places < len(indexed.catalogue)  # an added place has no kind
        self.kinds = indexed.kinds.take(categories) * is_listed

    @property
    def moments(self) -> Ints:
        """The visits that can be learned from: those with a time, after the first."""
        return np.flatnonzero(~np.isnan(self.visits.times))[1:]

    def choices(self, moments: Ints) -> tuple[Floats, Mask, Floats]:
        """At G moments: signals, open options, and (G, C + 1) what was chosen."""
        known = Known(self, moments)
        signals = known.signals(self.visits.times[moments], self.visits.offsets[moments])
        chosen = np.zeros(known.options.shape, np.float32)
        was_new = self.first[self.option[moments]] == moments
        chosen[np.arange(len(moments)), np.where(was_new, -1, self.option[moments])] = 1
        return signals, known.options, chosen


class Known:
    """What is known at G moments, each after so many of the n visits, whatever the time then is."""

    def __init__(self, habit: Habit, counts: Ints) -> None:
        visits, option, order = habit.visits, habit.option, habit.order  # grouped by place from here on
        self._option, self._starts = option.take(order), habit.starts
        steps_back = counts[:, None] - order  # (G, n) from 1 for the visits that are known
        past, times = steps_back > 0, visits.times.take(order)
        untimed = np.isnan(times)
        times[untimed] = 0
        self._timed, self._times = past > untimed, times
        self._hours, self._weekdays = _clock(times + visits.offsets.take(order))
        last = option.take(counts - 1, mode="clip")
        self._follows = (order > 0) & (option.take(order - 1) == last[:, None])

        pauses = np.empty(len(times), np.float32)  # hours since the visit before, to the same place
        pauses[1:] = (times[1:] - times[:-1]) / HOUR
        pauses[self._starts] = pauses[untimed] = 1e6
        self._pauses = np.log1p(np.abs(pauses))
        recent = past * np.exp(np.maximum(steps_back, 0, dtype=np.float32) / -30)
        summed = np.array([past, past & (pauses < 12), np.square(recent) * recent], np.float32)
        totals, twice, latest = np.add.reduceat(summed, self._starts, axis=2)
        firsts = recent.take(self._starts, axis=1).sum(axis=1)
        metres = np.fmax(metres_between(habit.points.take(last, axis=0), habit.points), 0)

        self.options = np.ones((len(counts), len(habit.places) + 1), bool)  # (G, C + 1) the open ones
        self.options[:, :-1] = totals > 0
        patterns, kinds = habit.patterns, habit.kinds
        self._week, self._kind_hours = patterns.week.T, patterns.hours.take(kinds, axis=0).T
        self._unfamiliar = 3 / (3 + totals)  # with more visits, a place's own record says more than its kind
        self._timeless = signals = np.zeros((len(NAMES), *self.options.shape), np.float32)
        of_places, of_new = signals[:, :, :-1], signals[:, :, -1]
        of_places[_ROW["latest"]] = np.arcsinh(4 * latest)
        of_places[_ROW["kind_loyalty"]] = patterns.loyalty.take(kinds) * self._unfamiliar
        before = patterns.before.take(kinds.take(last), axis=0)
        of_places[_ROW["kind_follows"]] = before @ patterns.after.take(kinds, axis=0).T
        of_places[_ROW["visits"]] = np.arcsinh(totals)
        of_places[_ROW["once"]] = totals == 1
        of_places[_ROW["last"]] = last[:, None] == np.arange(len(kinds))
        of_places[_ROW["distance"]] = np.log1p(np.square(metres / 500)) / 2
        # `signals` fades these three with the time since the owner left the place.
        of_places[_ROW["comes_twice"]] = np.arcsinh(twice)
        of_places[_ROW["returns_quickly"]] = np.log((twice.sum(axis=1) + 0.5) / (counts + 10))[:, None]
        of_places[_ROW["often_just_left"]] = of_places[_ROW["visits"]]
        of_new[_ROW["new"]] = 1
        of_new[_ROW["new_share"]] = np.log((firsts + 0.5) / (recent.sum(axis=1) - firsts + 0.5))
        of_new[_ROW["new_places"]] = np.log1p(counts)

    def signals(self, times: Floats, offsets: Ints) -> Floats:
        """(G, C + 1, S)"""
        hour, weekday = _clock((times + offsets)[:, None])
        age = np.abs(times[:, None] - self._times).astype(np.float32) / DAY
        hours = 12 - np.abs(12 - np.abs(hour - self._hours))
        absence = np.minimum.reduceat(np.where(self._timed, age, 1000), self._starts, axis=1)
        away = 24 * absence  # hours
        off_rhythm = np.log1p(away).take(self._option, axis=1) - self._pauses
        apart = np.array([age, hours, hours * hours, off_rhythm * off_rhythm])
        weights = np.exp(_RATES @ apart.reshape(4, -1)).reshape(-1, *age.shape) * self._timed
        weights[_ROW["this_hour_on_such_days"]] *= (weekday < 5) == (self._weekdays < 5)
        weights[_ROW["this_weekday"]] *= (weekday == self._weekdays) & (age > 1)
        weights[_ROW["follows"]] *= self._follows
        gap, left = away.min(axis=1, keepdims=True), np.exp(away / -6)

        signals = self._timeless.copy()
        of_places = signals[:, :, :-1]
        of_places[: len(_FADING)] = np.arcsinh(4 * np.add.reduceat(weights, self._starts, axis=2))
        of_places[_ROW["absence"]] = np.log1p(absence)
        of_places[_ROW["just_left"]] = left
        of_places[_ROW["distance_at_once"]] = of_places[_ROW["distance"]] * np.exp(gap / -0.7)
        in_the_week = self._week.take((24 * weekday + hour)[:, 0].astype(int), axis=0, mode="wrap")
        of_places[_ROW["kind_hours"]] = in_the_week @ self._kind_hours * self._unfamiliar
        of_places[_RETURNS] *= left
        signals[_ROW["busy_hour"], :, -1] = np.log1p(weights[_ROW["this_hour"]].sum(axis=1))
        signals[_SOON] = signals.take(_MADE_SOON, axis=0) * np.exp(gap / -3)
        return np.ascontiguousarray(signals.transpose(1, 2, 0))


def because(signals: Floats, visits: int) -> Because:
    """Why one of the owner's places was picked, from its (S,) signals."""
    if visits > 2 and signals[_ROW["this_hour"]] > _OFTEN:
        return Because("usual_hour", "You often go here at about this time", count=visits)
    if visits > 2 and signals[_ROW["follows"]] > _OFTEN and not signals[_ROW["last"]]:
        return Because("usual_next", "You often go here after the last place that you visited", count=visits)
    times = {1: "once", 2: "twice"}.get(visits, f"{visits:,} times")
    return Because("visited", f"You have been here {times}", count=visits)


def _clock(local: Floats) -> tuple[Floats, Floats]:
    """The hour of the day and the weekday. Monday is 0, and a day starts at four in the morning."""
    weekday, hour = np.divmod(hour_of_week(local), 24)
    return hour.astype(np.float32), weekday
