"""Signals for going back: which of the owner's places is next, or is it a new one?"""

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.geography import points, squared_distances
from deckg.learning import head
from deckg.learning.visits import Visits
from deckg.pack.format import Pack

HOUR = 3600.0
DAY = 24 * HOUR
MAX_VISITS = 2000

SIGNALS = (
    "visits",
    "today",
    "this_week",
    "this_month",
    "this_hour",
    "this_time_of_day",
    "this_hour_lately",
    "this_hour_on_such_days",
    "this_weekday",
    "follows",
    "follows_soon",
    "absence",
    "just_left",
    "last",
    "last_and_soon",
    "distance",
    "distance_and_soon",
    "once",
    "new",
    "new_share",
    "new_places",
    "new_and_soon",
)
CONDITIONS = ("always",)


def starting_weights(pack: Pack) -> Floats:
    return head.starting_weights(pack.habit_head, SIGNALS, {"always": 1})


def thinned(visits: Visits) -> Visits:
    """The latest MAX_VISITS and the first visit to each place, so that every place stays an option."""
    if len(visits) <= MAX_VISITS:
        return visits
    firsts = np.unique(visits.places, return_index=True)[1]
    return visits[np.union1d(firsts, np.arange(len(visits) - MAX_VISITS, len(visits)))]


class Habit:
    """The options are the C places of the visits, and then "somewhere new"."""

    def __init__(self, visits: Visits) -> None:
        visits = visits[visits.places >= 0]
        self.visits = visits
        self.places, first, self.option = np.unique(visits.places, return_index=True, return_inverse=True)
        self._first = first
        self._points = points(visits.lat[first], visits.lon[first])
        self._by_place = np.argsort(self.option, kind="stable")
        self._starts = np.searchsorted(self.option[self._by_place], np.arange(len(self.places)))
        self._times = np.nan_to_num(visits.times, nan=-1e12)

    def signals(self, known: Ints, times: Floats, offsets: Ints) -> tuple[Floats, Mask]:
        """For G moments that each know the first `known` visits: (G, C + 1, S), and the open options."""
        order = self._by_place
        past = (order < known[:, None]).astype(np.float32)  # (G, n), grouped by place
        timed = past * ~np.isnan(self.visits.times[order])
        age = (np.abs(times[:, None] - self._times[order]) / DAY).astype(np.float32)
        local, then = times + offsets, (self._times + self.visits.offsets)[order]
        hours = np.abs(
            (local % DAY / HOUR).astype(np.float32)[:, None] - (then % DAY / HOUR).astype(np.float32)
        )
        hours = np.minimum(hours, 24 - hours)
        weekday, weekday_then = _weekday(local)[:, None], _weekday(then)
        last = self.option[np.maximum(known - 1, 0)]
        previous = np.where(order > 0, self.option[order - 1], -1)

        def total(values: Floats) -> Floats:
            return np.add.reduceat(values, self._starts, axis=1)

        def weight(values: Floats) -> Floats:
            return scaled(total(values))

        month = timed * np.exp(age / -30)
        season = timed * np.exp(age / -90)
        hour = np.exp(-hours)
        visits = total(past)
        absence = np.minimum.reduceat(np.where(timed > 0, age, 1000), self._starts, axis=1)
        soon = np.exp(absence.min(axis=1, keepdims=True) * (-DAY / (3 * HOUR)))
        is_last = last[:, None] == np.arange(len(self.places))
        follows = weight(season * (previous == last[:, None]))
        squares = squared_distances(self._points[last], self._points)
        distance = np.where(np.isfinite(squares), np.log1p(squares / 500**2) / 2, 0)
        found = {
            "visits": np.arcsinh(visits),
            "today": weight(timed * np.exp(age / -0.4)),
            "this_week": weight(timed * np.exp(age / -5)),
            "this_month": weight(month),
            "this_hour": weight(season * hour),
            "this_time_of_day": weight(season * np.exp(np.square(hours) / -18)),
            "this_hour_lately": weight(timed * np.exp(age / -10) * hour),
            "this_hour_on_such_days": weight(season * np.sqrt(hour) * ((weekday < 5) == (weekday_then < 5))),
            "this_weekday": weight(season * np.sqrt(np.sqrt(hour)) * (weekday == weekday_then) * (age > 1)),
            "follows": follows,
            "follows_soon": follows * soon,
            "absence": np.log1p(absence),
            "just_left": np.exp(absence * (-DAY / (6 * HOUR))),
            "last": is_last,
            "last_and_soon": is_last * soon,
            "distance": distance,
            "distance_and_soon": distance * soon,
            "once": visits == 1,
        }
        recent = past[:, np.argsort(order)] * np.exp(
            np.minimum(np.arange(len(order)) - known[:, None], 0) / 30
        )
        firsts = recent[:, self._first].sum(axis=1)
        new = {
            "new": 1,
            "new_share": np.log((firsts + 0.5) / (recent.sum(axis=1) - firsts + 0.5)),
            "new_places": np.log1p(known),
            "new_and_soon": soon[:, 0],
        }
        signals = np.zeros((len(known), len(self.places) + 1, len(SIGNALS)), np.float32)
        for column, name in enumerate(SIGNALS):
            if name in found:
                signals[:, :-1, column] = found[name]
            else:
                signals[:, -1, column] = new[name]
        return signals, np.column_stack([visits > 0, np.ones(len(known), bool)])

    @property
    def moments(self) -> Ints:
        """The visits that can be learned from: those with a time, after the first."""
        return np.flatnonzero(~np.isnan(self.visits.times))[1:]

    def choices(self, moments: Ints) -> tuple[Floats, Mask, Floats]:
        """At G moments: signals, open options, and (G, C + 1) what was chosen."""
        signals, options = self.signals(moments, self.visits.times[moments], self.visits.offsets[moments])
        chosen = np.zeros(options.shape, np.float32)
        was_new = self._first[self.option[moments]] == moments
        chosen[np.arange(len(moments)), np.where(was_new, -1, self.option[moments])] = 1
        return signals, options, chosen


def scaled(visits: Floats | float) -> Floats:
    """A weighted number of visits, as a signal."""
    return np.asarray(np.arcsinh(4 * visits))


def _weekday(local: Floats) -> Ints:
    """Monday is 0, and a day lasts until four in the morning."""
    return (((local - 4 * HOUR) // DAY + 3) % 7).astype(np.int8)
