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

from deckg.arrays import Floats, Ints, Mask, best
from deckg.geography import points, squared_distances
from deckg.learning import discovery, habit, reasons
from deckg.learning.embeddings import unrefined
from deckg.learning.head import starting_weights
from deckg.learning.refinement import Knowledge, Learned
from deckg.pack.catalogue import NOTHING, Edge, Place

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
    near: tuple[float, float] | None = None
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
    def _usual(self) -> _Options:
        return self._score(
            best(np.where(self._engine.catalogue.on_request, -np.inf, self._rough), CANDIDATES)
        )

    def options(self, count: int, allowed: Mask | None, here: Floats | None) -> _Options:
        if allowed is None and here is None and count <= CANDIDATES:
            return self._usual
        engine = self._engine
        rough = np.where(~engine.catalogue.on_request if allowed is None else allowed, self._rough, -np.inf)
        if here is not None:
            rough += _nearness(_distances(engine.all_points, here))
        return self._score(best(rough, max(count, CANDIDATES)))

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
        self._habit_weights = starting_weights(self._engine.pack.habit_head, habit.SIGNALS, {"always": 1})
        if learned:
            self._habit_weights += [learned.habit.get(name, 0) for name in habit.SIGNALS]

    @cached_property
    def _habit(self) -> habit.Habit:
        return habit.Habit(habit.thinned(self._visits))

    def ranking(self, query: Query) -> Ints:
        """The rows of the picks, best first."""
        options, _, known, new = self._choose(query)
        return np.concatenate([known.rows, new.rows])[options]

    def recommend(self, query: Query) -> list[Pick]:
        options, scores, known, new = self._choose(query)
        catalogue, rows = self._engine.catalogue, np.concatenate([known.rows, new.rows])[options]
        distances = (
            _distances(self._engine.points(rows), points(*query.near)).tolist() if query.near else None
        )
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
        members = catalogue.in_category(query.category) if query.category else None
        allowed = None if members is None else self._allowed(members)
        here = points(*query.near) if query.near else None
        known, somewhere_new = (_NONE, 0.0) if query.new_only else self._known_places(query, here)
        wanted = query.count
        while True:
            new = self._new_places.options(wanted, allowed, here)
            new_scores = new.scores if here is None else new.scores + self._nearness(new.rows, here)
            new_scores = _log_shares(new_scores) + somewhere_new + math.log(CANDIDATES_SHARE)
            rows, scores = np.concatenate([known.rows, new.rows]), np.concatenate([known.scores, new_scores])
            alike = Edge.CATEGORY if members is None else Edge.BRAND
            scores[len(known.rows) :] -= self._sameness(catalogue.edges[alike, new.rows], new_scores)
            if members is not None:
                scores[~members[rows]] = -np.inf
            order = best(scores, query.count if query.is_open is None else len(scores))
            if query.is_open:
                order = np.fromiter(
                    islice((i for i in order if query.is_open(rows[i])), query.count), np.int64
                )
            if len(order) == query.count or len(new.rows) < max(wanted, CANDIDATES):
                return order, scores[order], known, new
            wanted = 4 * len(new.rows)  # closed places used the candidates up

    def _allowed(self, members: Mask) -> Mask:
        """A category asks for offices and sensitive places only if most of it is such places."""
        ordinary = members & ~self._engine.catalogue.on_request
        return ordinary if 2 * np.count_nonzero(ordinary) > np.count_nonzero(members) else members

    def _known_places(self, query: Query, here: Floats | None) -> tuple[_Options, float]:
        history = self._habit
        if not len(history.places):
            return _NONE, 0.0
        moment = (np.array([value]) for value in (len(history.visits), query.time, query.offset))
        signals = history.signals(*moment)[0][0]
        offsets = np.zeros(len(signals), np.float32)
        if here is not None:
            offsets[:-1] = self._nearness(history.places, here)
        scores = _log_shares(
            self._engine.rank(signals=signals, weights=self._habit_weights, offsets=offsets)[0]
        )
        return _Options(history.places, signals[:-1], scores[:-1]), float(scores[-1])

    def _nearness(self, rows: Ints, here: Floats) -> Floats:
        return _nearness(_distances(self._engine.points(rows), here))

    def _sameness(self, kinds: Ints, scores: Floats) -> Floats:
        """While little is known of the owner, a place loses score for each better one of its kind."""
        order = np.lexsort([-scores, kinds])
        better = np.empty(len(kinds), np.float32)
        better[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
        better[kinds == NOTHING] = 0
        better *= VARIETY * (2 / (2 + len(self._visits.own))) ** 2
        return better


_NONE = _Options(np.zeros(0, np.int64), np.zeros((0, 0), np.float32), np.zeros(0, np.float32))


def _distances(places: Floats, here: Floats) -> Floats:
    return np.asarray(np.sqrt(squared_distances(places, here[None])[:, 0]))


def _nearness(distances: Floats) -> Floats:
    walks: Floats = np.where(np.isfinite(distances), distances, UNKNOWN_DISTANCE) / WALK
    return np.asarray(-2 * np.log1p(np.square(walks)))


def _log_shares(scores: Floats) -> Floats:
    return scores - np.logaddexp.reduce(scores) if len(scores) else scores
