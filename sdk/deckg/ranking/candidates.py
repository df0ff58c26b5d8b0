"""The two sets of places that picks come from, each scored by its own head."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.geography import Position, metres_from
from deckg.pack.catalogue import Catalogue
from deckg.ranking import discovery, habit
from deckg.ranking.embeddings import Scores, unrefined
from deckg.ranking.favouring import Favoured
from deckg.ranking.refinement import Inputs, Learned
from deckg.runtime import shipped

CANDIDATES = 400
REMEMBERED = 16  # categories whose candidates are kept, as an app asks for the same few again
WALK = 400.0  # metres from `near` at which a place's odds have fallen to a quarter
UNKNOWN_DISTANCE = 50_000.0
# Against the odds of all new places: the share of one favoured place, and the most for all of them.
WISHES, PARTNERS = (0.03, 0.1), (0.05, 1.0)


@dataclass(frozen=True, eq=False)
class Scored:
    rows: Ints  # (n,)
    signals: Floats  # (n, S)
    scores: Floats  # (n,) log-chances


@dataclass(frozen=True, eq=False)
class Among:
    """The only places that a call allows."""

    rows: Ints  # (n,) ascending
    bonuses: Floats  # (n,) log-odds, up to 0
    by_request: bool  # whether they were asked for, so that offices and sensitive places may be offered

    def bonuses_at(self, rows: Ints) -> Floats:
        """Minus infinity for a row that is not allowed."""
        return np.append(self.bonuses, np.float32(-np.inf))[positions(self.rows, rows)]


NO_OPTIONS = Scored(np.zeros(0, np.int64), np.zeros((0, 0), np.float32), np.zeros(0, np.float32))


class OwnPlaces:
    """The habit head's side. Its rows go beyond the catalogue's, to the places that the owner has added."""

    def __init__(self, inputs: Inputs, learned: Learned | None) -> None:
        self._indexed = inputs.indexed
        history = habit.Habit(habit.thinned(inputs.visits.with_added(len(self._indexed.catalogue))))
        self._rows, self._firsts = history.places, history.visits[history.first]
        self._known = habit.Known(history, np.array([len(history.visits)])) if len(self._rows) else None
        self._weights = habit.starting_weights(self._indexed.pack)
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
        return Scored(self._rows, signals[:-1], scores[:-1]), float(scores[-1])


class NewPlaces:
    """The discovery head's side. It depends on which places were visited, not on when or how often."""

    def __init__(
        self, inputs: Inputs, learned: Learned | None, scores: Scores | None = None, *, paired: bool = False
    ) -> None:
        """`scores` is that of the learned taste, from a caller that keeps it from check-in to check-in."""
        self._indexed = indexed = inputs.indexed
        taste = learned.taste if learned else unrefined(indexed, inputs.visits.own)
        self.signals = inputs.discovery(scores or taste)
        self.weights = self.signals.starting_weights()
        if learned:
            self.weights += [learned.discovery.get(name, 0) for name in discovery.NAMES]
        self.rough = self.signals.sweep(self.weights)  # (P,) log-odds
        self.rough[inputs.disliked] = -np.inf
        self._favoured = self._favour(inputs, paired)
        self._remembered: dict[tuple[int, ...], Scored] = {}
        self.paired: NewPlaces | None = None  # the same side, as paired devices would have it
        if learned and learned.paired_taste:
            mixed = replace(learned, taste=learned.paired_taste, paired_taste=None)
            self.paired = NewPlaces(inputs, mixed, paired=True)
        elif inputs.partners and not paired:
            self.paired = NewPlaces(inputs, learned, scores, paired=True)

    def _favour(self, inputs: Inputs, paired: bool) -> list[Favoured]:
        groups = (
            [(np.union1d(inputs.saved, inputs.liked), WISHES)]
            if len(inputs.saved) + len(inputs.liked)
            else []
        )
        groups += [(rows, PARTNERS) for rows in inputs.partners.values()] if paired else []
        favoured = [Favoured.of(rows, self.rough, *shares) for rows, shares in groups]
        for group in favoured:
            self.rough[group.rows] += group.bonus
        return favoured

    def options(
        self, count: int, categories: tuple[int, ...], near: Position | None, among: Among | None = None
    ) -> Scored:
        """`count` candidates, or CANDIDATES if that is more, and each one's share of them."""
        if among:
            return self._scored(self._best_among(max(count, CANDIDATES), categories, near, among), near)
        if count > CANDIDATES or near is not None:
            return self._scored(self._candidates(max(count, CANDIDATES), categories, near), near)
        if (found := self._remembered.get(categories)) is None:
            if len(self._remembered) >= REMEMBERED:
                self._remembered.clear()
            found = self._remembered[categories] = self._scored(
                self._candidates(CANDIDATES, categories, None), None
            )
        return found

    def _best_among(
        self, count: int, categories: tuple[int, ...], near: Position | None, among: Among
    ) -> Ints:
        rows = self._indexed.layout.offered_in(categories) if categories else among.rows
        rough = (self.rough if among.by_request or categories else self._ordinary).take(rows)
        rough += among.bonuses_at(rows) if categories else among.bonuses
        return rows[best(rough + _nearness(self._indexed.catalogue, rows, near), count)]

    def _candidates(self, count: int, categories: tuple[int, ...], near: Position | None) -> Ints:
        catalogue, tiles = self._indexed.catalogue, self._indexed.layout.tiles
        if categories:
            among = self._indexed.layout.offered_in(categories)
            return among[best(self.rough.take(among) + _nearness(catalogue, among, near), count)]
        if near is None:
            return best(self._ordinary, count)

        def score(rows: Ints) -> Floats:
            return np.asarray(self._ordinary.take(rows) + _nearness(catalogue, rows, near))

        # Any tile may also hold a place that has no position.
        return tiles.best(
            self._best_of_tiles + _odds(np.fmin(tiles.metres_from(*near), UNKNOWN_DISTANCE)), score, count
        )

    @cached_property
    def _ordinary(self) -> Floats:
        """(P,) the rough scores, without the places that come only on request."""
        rough = self.rough.copy()
        rough[self._indexed.layout.rows_on_request] = -np.inf
        return rough

    @cached_property
    def _best_of_tiles(self) -> Floats:
        return np.asarray(self._ordinary.take(self._indexed.layout.tiles.rows).max(axis=1))

    def _scored(self, rows: Ints, near: Position | None) -> Scored:
        signals = self.signals.at(rows)
        offsets = self.signals.offsets(rows) + _nearness(self._indexed.catalogue, rows, near)
        offsets += sum(group.bonuses_at(rows) for group in self._favoured)
        (scores,) = shipped("rank")(signals=signals, weights=self.weights, offsets=offsets)
        return Scored(rows, signals, _log_shares(scores))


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
