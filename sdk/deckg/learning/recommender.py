"""From what a device knows to its picks.

The habit head gives the chance of each of the owner's places, and of "somewhere new". The discovery
head shares that last chance out among a few hundred candidates.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.geography import Position, metres_from, points
from deckg.learning import discovery, habit, reasons
from deckg.learning.embeddings import unrefined
from deckg.learning.refinement import Knowledge, Learned
from deckg.pack.catalogue import NOTHING, Catalogue, Edge, Place

CANDIDATES = 400
WALK = 400.0  # metres from `near` at which a place's odds have fallen to a quarter
UNKNOWN_DISTANCE = 50_000.0
CANDIDATES_SHARE = 0.5  # of visits to new places, roughly how many go to a candidate
VARIETY = 1.0  # log-odds that an empty device takes off for each better pick of the same category, or brand


@dataclass(frozen=True)
class Pick:
    place: Place
    score: float  # the estimated chance that this is the owner's next visit
    reason: str


@dataclass(frozen=True, eq=False)
class Query:
    count: int
    time: float  # seconds since 1970, UTC
    offset: int = 0  # seconds east of UTC
    near: Position | None = None
    category: str | None = None
    new_only: bool = False
    is_open: Callable[[int], bool] | None = None  # of a pack row


@dataclass(frozen=True, eq=False)
class _Options:
    rows: Ints
    signals: Floats
    scores: Floats


class NewPlaces:
    """The discovery head's side. It depends on which places were visited, not on when or how often."""

    def __init__(self, knowledge: Knowledge, learned: Learned | None) -> None:
        self._engine = engine = knowledge.engine
        taste = learned.taste if learned else unrefined(engine, knowledge.visits.own)
        self._signals = knowledge.discovery(taste)
        self.weights = self._signals.starting_weights()
        if learned:
            self.weights += [learned.discovery.get(name, 0) for name in discovery.SIGNALS]
        self._rough = self._signals.sweep(self.weights)

    @cached_property
    def _ordinary(self) -> Floats:
        """(P,) the rough scores, without the places that come only on request."""
        rough = self._rough.copy()
        rough[self._engine.layout.rows_on_request] = -np.inf
        return rough

    @cached_property
    def _usual(self) -> _Options:
        return self._score(best(self._ordinary, CANDIDATES))

    @cached_property
    def _best_of_tiles(self) -> Floats:
        return np.asarray(self._ordinary.take(self._engine.layout.tiles.rows).max(axis=1))

    def options(self, count: int, among: Ints | None, near: Position | None) -> _Options:
        count, catalogue = max(count, CANDIDATES), self._engine.catalogue
        if among is not None:
            return self._score(
                among[best(self._rough.take(among) + _nearness(catalogue, among, near), count)]
            )
        if near is None:
            return self._usual if count == CANDIDATES else self._score(best(self._ordinary, count))
        tiles = self._engine.layout.tiles
        ceilings = self._best_of_tiles + np.maximum(_log_odds(tiles.metres_from(*near)), _UNKNOWN)
        return self._score(
            tiles.best(
                ceilings, lambda rows: self._ordinary.take(rows) + _nearness(catalogue, rows, near), count
            )
        )

    def _score(self, rows: Ints) -> _Options:
        signals = self._signals.at(rows)
        (scores,) = self._engine.rank(
            signals=signals, weights=self.weights, offsets=self._signals.offsets(rows)
        )
        return _Options(rows, signals, scores)


class Recommender:
    def __init__(
        self, knowledge: Knowledge, learned: Learned | None, new_places: NewPlaces | None = None
    ) -> None:
        self._engine, self._visits = knowledge.engine, knowledge.visits
        self._new_places = new_places or NewPlaces(knowledge, learned)
        self._habit_weights = habit.starting_weights(self._engine.pack)
        if learned:
            self._habit_weights += [learned.habit.get(name, 0) for name in habit.SIGNALS]

    @cached_property
    def _habit(self) -> habit.Habit:
        return habit.Habit(habit.thinned(self._visits))

    @cached_property
    def _known(self) -> habit.Known:
        return habit.Known(self._habit, np.array([len(self._habit.visits)]))

    def ranking(self, query: Query) -> Ints:
        """The rows of the picks, best first."""
        options, _, known, new = self._choose(query)
        return np.concatenate([known.rows, new.rows])[options]

    def recommend(self, query: Query) -> list[Pick]:
        options, scores, known, new = self._choose(query)
        catalogue, rows = self._engine.catalogue, np.concatenate([known.rows, new.rows])[options]
        distances = None
        if query.near:
            distances = np.linalg.norm(self._engine.points(rows) - points(*query.near), axis=1).tolist()
        picks = []
        for i, (option, row) in enumerate(zip(options.tolist(), rows.tolist(), strict=True)):
            if option < len(known.rows):
                reason = reasons.for_known_place(
                    known.signals[option], int((self._visits.places == row).sum())
                )
            else:
                terms = new.signals[option - len(known.rows)] * self._new_places.weights
                reason = reasons.for_new_place(catalogue, row, terms, len(self._visits) > 0)
            if distances:
                reason = reasons.with_distance(reason, distances[i])
            picks.append(Pick(catalogue.place(row), math.exp(scores[i]), reason))
        return picks

    def _choose(self, query: Query) -> tuple[Ints, Floats, _Options, _Options]:
        """Positions among the known places followed by the new ones, their log-chances, and both sets."""
        catalogue = self._engine.catalogue
        categories = catalogue.matching_categories(query.category) if query.category else None
        among = None if categories is None else self._engine.layout.offered_in(categories)
        known, somewhere_new = (_NONE, 0.0) if query.new_only else self._known_places(query)
        if categories is not None:
            outside = positions(np.array(categories), catalogue.edges[Edge.CATEGORY].take(known.rows)) < 0
            known.scores[outside] = -np.inf
        alike = catalogue.edges[Edge.CATEGORY if categories is None else Edge.BRAND]
        wanted = query.count
        while True:
            new = self._new_places.options(wanted, among, query.near)
            new_scores = _log_shares(new.scores + _nearness(catalogue, new.rows, query.near))
            new_scores += somewhere_new + math.log(CANDIDATES_SHARE)
            new_scores -= self._sameness(alike.take(new.rows), new_scores)
            rows, scores = np.concatenate([known.rows, new.rows]), np.concatenate([known.scores, new_scores])
            order = best(scores, query.count if query.is_open is None else len(scores))
            if query.is_open:
                order = np.fromiter(
                    islice((i for i in order if query.is_open(rows[i])), query.count), np.int64
                )
            if len(order) == query.count or len(new.rows) < max(wanted, CANDIDATES):
                return order, scores[order], known, new
            wanted = 4 * len(new.rows)  # closed places used the candidates up

    def _known_places(self, query: Query) -> tuple[_Options, float]:
        history = self._habit
        if not len(history.places):
            return _NONE, 0.0
        (signals,) = self._known.signals(np.array([query.time]), np.array([query.offset]))
        offsets = np.zeros(len(signals), np.float32)
        offsets[:-1] = _nearness(self._engine.catalogue, history.places, query.near)
        scores = _log_shares(
            self._engine.rank(signals=signals, weights=self._habit_weights, offsets=offsets)[0]
        )
        return _Options(history.places, signals[:-1], scores[:-1]), float(scores[-1])

    def _sameness(self, kinds: Ints, scores: Floats) -> Floats:
        """While little is known of the owner, a place loses score for each better one of its kind."""
        order = np.lexsort([-scores, kinds])
        better = np.empty(len(kinds), np.float32)
        better[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
        better[kinds == NOTHING] = 0
        better *= VARIETY * (2 / (2 + len(self._visits.own))) ** 2
        return better


_NONE = _Options(np.zeros(0, np.int64), np.zeros((0, 0), np.float32), np.zeros(0, np.float32))


def _nearness(catalogue: Catalogue, rows: Ints, near: Position | None) -> Floats | float:
    if near is None:
        return 0.0
    return _log_odds(metres_from(*near, catalogue.lat.take(rows), catalogue.lon.take(rows)))


def _log_odds(metres: Floats) -> Floats:
    walks = np.where(np.isnan(metres), UNKNOWN_DISTANCE, metres).astype(np.float32) / WALK
    return np.asarray(-2 * np.log1p(np.square(walks)))


_UNKNOWN = _log_odds(np.array(np.nan))


def _log_shares(scores: Floats) -> Floats:
    scores = scores - scores.max(initial=-np.inf)
    return np.asarray(scores - np.log(np.exp(scores).sum() or 1))
