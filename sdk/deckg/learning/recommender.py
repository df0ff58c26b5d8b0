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
from deckg.geography import Position, points
from deckg.learning import reasons
from deckg.learning.options import CANDIDATES, NO_OPTIONS, NewPlaces, OwnPlaces, Scored
from deckg.learning.refinement import Knowledge, Learned
from deckg.pack.catalogue import NOTHING, Edge, Place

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
    is_open: Callable[[str], bool] | None = None  # of a place's opening hours


class Recommender:
    def __init__(
        self, knowledge: Knowledge, learned: Learned | None, new_places: NewPlaces | None = None
    ) -> None:
        self._engine, self._visits = knowledge.engine, knowledge.visits
        self._new_places = new_places or NewPlaces(knowledge, learned)
        self._knowledge, self._learned = knowledge, learned

    @cached_property
    def _own_places(self) -> OwnPlaces:
        return OwnPlaces(self._knowledge, self._learned)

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

    def _choose(self, query: Query) -> tuple[Ints, Floats, Scored, Scored]:
        """Positions among the known places followed by the new ones, their log-chances, and both sets."""
        catalogue = self._engine.catalogue
        categories = catalogue.matching_categories(query.category) if query.category else ()
        known, somewhere_new = NO_OPTIONS, 0.0
        if not query.new_only:
            known, somewhere_new = self._own_places.options(query.time, query.offset, query.near)
        if categories:
            outside = positions(np.array(categories), catalogue.edges[Edge.CATEGORY].take(known.rows)) < 0
            known.scores[outside] = -np.inf
        alike = catalogue.edges[Edge.BRAND if categories else Edge.CATEGORY]
        wanted = query.count
        while True:
            new = self._new_places.options(wanted, categories, query.near)
            new_scores = new.scores + (somewhere_new + math.log(CANDIDATES_SHARE))
            new_scores -= self._sameness(alike.take(new.rows), new.scores)
            rows, scores = np.concatenate([known.rows, new.rows]), np.concatenate([known.scores, new_scores])
            order = best(scores, query.count if query.is_open is None else len(scores))
            if query.is_open:
                open_now = (i for i in order if query.is_open(catalogue.opening_hours[rows[i]]))
                order = np.fromiter(islice(open_now, query.count), np.int64)
            if len(order) == query.count or len(new.rows) < max(wanted, CANDIDATES):
                return order, scores[order], known, new
            wanted = 4 * len(new.rows)  # closed places used the candidates up

    def _sameness(self, kinds: Ints, scores: Floats) -> Floats:
        """While little is known of the owner, a place loses score for each better one of its kind."""
        order = np.lexsort([-scores, kinds])
        better = np.empty(len(kinds), np.float32)
        better[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
        better[kinds == NOTHING] = 0
        better *= VARIETY * (2 / (2 + len(self._visits.own))) ** 2
        return better
