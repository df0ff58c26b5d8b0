"""Signals for going back: which of the owner's places is next, or is it a new one?"""

from math import inf

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.geography import points, squared_distances
from deckg.pack.catalogue import Edge
from deckg.pack.hours import DAY, HOUR, WEEK_HOURS, hour_of_week
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.reasons import Because
from deckg.ranking.visits import Visits

MAX_VISITS = 2000

# Weighted counts of visits. A visit's weight falls to 1/e over so many days of age, hours of difference in
# the time of day, and squared such hours.
_FADING = {
    "today": (0.4, inf, inf),
    "this_week": (5, inf, inf),
    "this_month": (30, inf, inf),
    "this_very_time": (90, 1 / 3, inf),
    "this_hour": (90, 1, inf),
    "this_time_of_day": (90, inf, 18),
    "this_hour_lately": (10, 1, inf),
    "this_hour_on_such_days": (90, 2, inf),  # only workdays, or only weekends
    "this_weekday": (90, 4, inf),  # only on that weekday, before today
    "follows": (90, inf, inf),  # only those that came after a visit to the last place
    "in_rhythm": (inf, inf, inf),  # only those that ended an absence about as long as the present one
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


def starting_weights(indexed: IndexedPack) -> Floats:
    weights = indexed.weights.habit.under({"always": 1})
    return np.array([weights.get(name, 0) for name in NAMES], np.float32)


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
        self.places, self.first, self.option = np.unique(visits.places, True, True)
        categories = indexed.catalogue.edges[Edge.CATEGORY].take(self.places, mode="clip")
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
        visits, option = habit.visits, habit.option
        order = np.argsort(option, kind="stable")  # visits are grouped by place from here on
        self._option = option[order]
        self._starts = np.searchsorted(self._option, np.arange(len(habit.places)))
        past = order < counts[:, None]  # (G, n)
        times = visits.times[order]
        self._timed = past & ~np.isnan(times)
        self._times = np.where(np.isnan(times), 0, times)
        self._hours, self._weekdays = _clock(self._times + visits.offsets[order])
        last = option[np.maximum(counts - 1, 0), None]
        self._follows = (order > 0) & (option[order - 1] == last)

        pauses = np.diff(self._times, prepend=0) / HOUR  # since the visit before, to the same place
        pauses[self._starts], pauses[np.isnan(times)] = 1e6, 1e6
        self._pauses = np.log1p(np.abs(pauses), dtype=np.float32)
        self._twice = np.add.reduceat(past & (pauses < 12), self._starts, axis=1, dtype=np.float32)
        self._returns = np.log((self._twice.sum(axis=1) + 0.5) / (counts + 10))[:, None]

        totals = np.add.reduceat(past, self._starts, axis=1, dtype=np.float32)
        where = points(visits.lat[habit.first], visits.lon[habit.first])
        squares = squared_distances(where[last[:, 0]], where)
        later = np.arange(len(order)) - counts[:, None]
        recent = (later < 0) * np.exp(np.minimum(later, 0) / 30)
        firsts = recent[:, habit.first].sum(axis=1)
        self.options = np.ones((len(counts), len(habit.places) + 1), bool)  # (G, C + 1) the open ones
        self.options[:, :-1] = totals > 0
        self._timeless = np.zeros((len(NAMES), *self.options.shape), np.float32)
        patterns, kinds = self._patterns, self._kinds = habit.patterns, habit.kinds
        self._unfamiliar = 3 / (3 + totals)  # with more visits, a place's own record says more than its kind
        of_places = {
            "latest": np.arcsinh(4 * np.add.reduceat(recent[:, order] ** 3, self._starts, axis=1)),
            "kind_loyalty": patterns.loyalty[kinds] * self._unfamiliar,
            "kind_follows": patterns.before[kinds[last[:, 0]]] @ patterns.after[kinds].T,
            "visits": np.arcsinh(totals),
            "once": totals == 1,
            "last": last == np.arange(len(habit.places)),
            "distance": np.where(np.isfinite(squares), np.log1p(squares / 500**2) / 2, 0),
        }
        of_somewhere_new = {
            "new": 1,
            "new_share": np.log((firsts + 0.5) / (recent.sum(axis=1) - firsts + 0.5)),
            "new_places": np.log1p(counts),
        }
        for name, values in of_places.items():
            self._timeless[_ROW[name], :, :-1] = values
        for name, value in of_somewhere_new.items():
            self._timeless[_ROW[name], :, -1] = value

    def signals(self, times: Floats, offsets: Ints) -> Floats:
        """(G, C + 1, S)"""
        hour, weekday = _clock((times + offsets)[:, None])
        age = (np.abs(times[:, None] - self._times) / DAY).astype(np.float32)
        hours = 12 - np.abs(12 - np.abs(hour - self._hours))
        apart = np.array([age, hours, hours * hours])
        weights = np.exp(_RATES @ apart.reshape(3, -1)).reshape(-1, *age.shape) * self._timed
        by_name = dict(zip(_FADING, weights, strict=True))
        by_name["this_hour_on_such_days"] *= (weekday < 5) == (self._weekdays < 5)
        by_name["this_weekday"] *= (weekday == self._weekdays) & (age > 1)
        by_name["follows"] *= self._follows
        absence = np.minimum.reduceat(np.where(self._timed, age, 1000), self._starts, axis=1)
        away = 24 * absence  # hours
        off_rhythm = np.log1p(away).take(self._option, axis=1) - self._pauses
        by_name["in_rhythm"] *= np.exp(-2 * np.square(off_rhythm))
        gap, left = away.min(axis=1, keepdims=True), np.exp(away / -6)
        soon = np.exp(gap / -3)

        signals = self._timeless.copy()
        counts = np.arcsinh(4 * np.add.reduceat(weights, self._starts, axis=2))
        signals[[_ROW[name] for name in _FADING], :, :-1] = counts
        in_the_week = self._patterns.week[:, (24 * weekday + hour)[:, 0].astype(int) % WEEK_HOURS]
        of_places = {
            "absence": np.log1p(absence),
            "just_left": left,
            "distance_at_once": signals[_ROW["distance"], :, :-1] * np.exp(gap / -0.7),
            "kind_hours": (self._patterns.hours[self._kinds] @ in_the_week).T * self._unfamiliar,
            "comes_twice": np.arcsinh(self._twice) * left,
            "returns_quickly": self._returns * left,
            "often_just_left": signals[_ROW["visits"], :, :-1] * left,
        }
        for name, values in of_places.items():
            signals[_ROW[name], :, :-1] = values
        signals[_ROW["busy_hour"], :, -1] = np.log1p(by_name["this_hour"].sum(axis=1))
        for name, of in _IF_SOON.items():
            signals[_ROW[name]] = signals[_ROW[of]] * soon
        return np.ascontiguousarray(signals.transpose(1, 2, 0))


def because(signals: Floats, visits: int) -> Because:
    """Why one of the owner's places was picked, from its (S,) signals."""
    if signals[_ROW["this_hour"]] > (often := np.arcsinh(4)) and visits > 2:
        return Because("usual_hour", "You often go here at about this time", count=visits)
    if signals[_ROW["follows"]] > often and not signals[_ROW["last"]] and visits > 2:
        return Because("usual_next", "You often go here after the last place that you visited", count=visits)
    times = {1: "once", 2: "twice"}.get(visits, f"{visits:,} times")
    return Because("visited", f"You have been here {times}", count=visits)


def _clock(local: Floats) -> tuple[Floats, Floats]:
    """The hour of the day and the weekday. Monday is 0, and a day starts at four in the morning."""
    weekday, hour = np.divmod(hour_of_week(local), 24)
    return hour.astype(np.float32), weekday
