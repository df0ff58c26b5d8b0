"""The two sets of places that picks come from, each scored by its own head."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.cache import Cached
from deckg.geography import Position, metres_from
from deckg.pack.catalogue import Catalogue
from deckg.ranking import habit
from deckg.ranking.discovery import Signals
from deckg.ranking.embeddings import Scores, unrefined
from deckg.ranking.favouring import Favoured
from deckg.ranking.indexed_pack import Layout
from deckg.ranking.moment import Moment
from deckg.ranking.reasons import Because
from deckg.ranking.refinement import Inputs, Learned
from deckg.runtime import shipped

CANDIDATES = 400
REMEMBERED = 48  # sets of candidates that are kept, as an app asks for the same few again
WALK = 400.0  # metres from `near` at which a place's odds have fallen to a quarter
UNKNOWN_DISTANCE = 50_000.0
# Against the odds of all new places: the share of one favoured place, and the most for all of them.
WISHES, PARTNERS = (0.03, 0.1), (0.05, 1.0)


@dataclass(frozen=True, eq=False)
class Scored:
    rows: Ints  # (n,)
    scores: Floats  # (n,) log-chances
    because: Callable[[int], Because]  # by position in `rows`


@dataclass(frozen=True, eq=False)
class Among:
    """The only places that a call allows."""

    rows: Ints  # (n,) ascending
    bonuses: Floats  # (n,) log-odds, up to 0
    by_request: bool  # whether they were asked for, so that offices and sensitive places may be offered

    def bonuses_at(self, rows: Ints) -> Floats:
        """Minus infinity for a row that is not allowed."""
        return np.append(self.bonuses, np.float32(-np.inf))[positions(self.rows, rows)]


NO_OPTIONS = Scored(np.zeros(0, np.int64), np.zeros(0, np.float32), list[Because]().__getitem__)


class OwnPlaces:
    """The habit head's side. Its rows go beyond the catalogue's, to the places that the owner has added."""

    def __init__(self, inputs: Inputs, learned: Learned | None) -> None:
        self._indexed = inputs.indexed
        self._visits = inputs.visits.with_added(len(self._indexed.catalogue))
        history = habit.Habit(self._indexed, habit.thinned(self._visits))
        self._rows, self._firsts = history.places, history.visits[history.first]
        self._known = habit.Known(history, np.array([len(history.visits)])) if len(self._rows) else None
        self._weights = habit.starting_weights(self._indexed)
        if learned:
            self._weights += [learned.habit.get(name, 0) for name in habit.NAMES]

    def options(self, time: float, offset: int, near: Position | None) -> tuple[Scored, float]:
        """The owner's places, and the log-chance of somewhere new."""
        if self._known is None:
            return NO_OPTIONS, 0.0
        (signals,) = self._known.signals(np.array([time]), np.array([offset]))
        offsets = np.zeros(len(signals), np.float32)
        offsets[:-1] = nearness_of(self._firsts.lat, self._firsts.lon, near)
        scores = _log_shares(*shipped("rank")(signals=signals, weights=self._weights, offsets=offsets))

        def because(option: int) -> Because:
            return habit.because(signals[option], int((self._visits.places == self._rows[option]).sum()))

        return Scored(self._rows, scores[:-1], because), float(scores[-1])


class _Sweep:
    def __init__(self, rough: Floats, layout: Layout) -> None:
        self.rough, self._layout = rough, layout  # (P,) log-odds

    @cached_property
    def ordinary(self) -> Floats:
        """Without the places that come only on request."""
        rough = self.rough.copy()
        rough[self._layout.rows_on_request] = -np.inf
        return rough

    @cached_property
    def best_of_tiles(self) -> Floats:
        return np.asarray(self.ordinary.take(self._layout.tiles.rows).max(axis=1))


class NewPlaces:
    """The discovery head's side. What it keeps depends on which places were visited, not on when."""

    def __init__(
        self, inputs: Inputs, learned: Learned | None, scores: Scores | None = None, *, paired: bool = False
    ) -> None:
        """`scores` is that of the learned taste, from a caller that keeps it from check-in to check-in."""
        self._indexed = indexed = inputs.indexed
        taste = learned.taste if learned else unrefined(indexed, inputs.endorsed)
        self.signals = inputs.discovery(scores or taste)
        self.weights = self.signals.starting_weights()
        if learned:
            self.weights += self.signals.vector(learned.discovery)
        wished = np.union1d(inputs.saved, inputs.liked)
        self._favoured = [Favoured(wished, *WISHES)] if len(wished) else []
        self._favoured += [Favoured(rows, *PARTNERS) for rows in inputs.partners.values() if paired]
        self.rough = self._lifted(self.signals.sweep(self.weights))  # (P,) log-odds
        self._lasting, self._latest = _Sweep(self.rough, indexed.layout), Cached[_Sweep]()
        self._remembered: dict[object, tuple[Ints, Floats]] = {}
        self.paired: NewPlaces | None = None  # the same side, as paired devices would have it
        if learned and learned.paired_taste:
            mixed = replace(learned, taste=learned.paired_taste, paired_taste=None)
            self.paired = NewPlaces(inputs, mixed, paired=True)
        elif inputs.partners and not paired:
            self.paired = NewPlaces(inputs, learned, scores, paired=True)

    def _lifted(self, scores: Floats, rows: Ints | None = None) -> Floats:
        return sum((group.bonuses(scores, rows) for group in self._favoured), scores)

    def options(
        self,
        count: int,
        moment: Moment | None,
        categories: tuple[int, ...] = (),
        near: Position | None = None,
        among: Among | None = None,
    ) -> Scored:
        """`count` candidates, or CANDIDATES if that is more, and each one's share of them."""
        rounded = moment.rounded() if moment and not near else None  # a walk has room for every kind
        if among or near or count > CANDIDATES:
            rows = self._candidates(max(count, CANDIDATES), self._sweep(rounded), categories, near, among)
            return self._scored(rows, self.signals.at(rows), moment, near)
        key = categories, rounded and rounded.outline
        if (found := self._remembered.get(key)) is None:
            if len(self._remembered) >= REMEMBERED:
                self._remembered.clear()
            rows = self._candidates(CANDIDATES, self._sweep(rounded), categories, None, None)
            found = self._remembered[key] = rows, self.signals.at(rows)
        return self._scored(*found, moment, None)

    def _sweep(self, moment: Moment | None) -> _Sweep:
        if moment is None:
            return self._lasting
        return self._latest.get(
            moment.outline, lambda: _Sweep(self.rough + self.signals.sweep_at(moment), self._indexed.layout)
        )

    def _candidates(
        self,
        count: int,
        sweep: _Sweep,
        categories: tuple[int, ...],
        near: Position | None,
        among: Among | None,
    ) -> Ints:
        catalogue, layout = self._indexed.catalogue, self._indexed.layout

        def score(rows: Ints, rough: Floats) -> Floats:
            return np.asarray(rough.take(rows) + _nearness(catalogue, rows, near))

        if categories:
            rows = layout.offered_in(categories)
            return rows[best(score(rows, sweep.rough) + (among.bonuses_at(rows) if among else 0), count)]
        if among:
            rough = sweep.rough if among.by_request else sweep.ordinary
            return among.rows[best(score(among.rows, rough) + among.bonuses, count)]
        if near is None:
            return best(sweep.ordinary, count)
        # Any tile may also hold a place that has no position.
        ceilings = sweep.best_of_tiles + _odds(np.fmin(layout.tiles.metres_from(*near), UNKNOWN_DISTANCE))
        return layout.tiles.best(ceilings, lambda rows: score(rows, sweep.ordinary), count)

    def _scored(self, rows: Ints, values: Floats, moment: Moment | None, near: Position | None) -> Scored:
        """`values` is (n, S) the lasting signals."""
        signals: Signals = self.signals
        weights = self.weights
        if moment:
            passing = self.signals.passing(moment)
            signals, values = signals + passing, np.hstack([values, passing.at(rows)])
            weights = signals.vector(self.signals.weights_at(moment))
            weights[: len(self.weights)] += self.weights
        (scores,) = shipped("rank")(signals=values, weights=weights, offsets=self.signals.offsets(rows))
        scores = self._lifted(scores, rows) + _nearness(self._indexed.catalogue, rows, near)
        return Scored(rows, _log_shares(scores), lambda i: signals.because(rows.item(i), values[i] * weights))


def _nearness(catalogue: Catalogue, rows: Ints, near: Position | None) -> Floats | float:
    return nearness_of(catalogue.lat.take(rows), catalogue.lon.take(rows), near) if near else 0.0


def nearness_of(lat: Floats, lon: Floats, near: Position | None) -> Floats | float:
    """Log-odds, up to 0."""
    if near is None:
        return 0.0
    metres = metres_from(*near, lat, lon)
    return _odds(np.where(np.isnan(metres), UNKNOWN_DISTANCE, metres))


def _odds(metres: Floats) -> Floats:
    return np.asarray(-2 * np.log1p(np.square(metres.astype(np.float32) / WALK)))


def _log_shares(scores: Floats) -> Floats:
    scores = scores - scores.max(initial=-np.inf)
    return np.asarray(scores - np.log(np.exp(scores).sum() or 1))
