"""From what a device knows to its picks.

The habit head gives the chance of each of the owner's places, and of "somewhere new". The discovery
head shares that last chance out among a few hundred candidates.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.geography import Position, points
from deckg.pack.catalogue import NOTHING, Edge, Place
from deckg.ranking import habit
from deckg.ranking.candidates import CANDIDATES, NO_OPTIONS, Among, NewPlaces, OwnPlaces
from deckg.ranking.refinement import Inputs, Learned

CANDIDATES_SHARE = 0.5  # of visits to new places, roughly how many go to a candidate
VARIETY = 1.0  # log-odds that an empty device takes off for each better pick of the same category, or brand
PAIRED_EVERY = 3  # paired devices, all together, decide at most one pick in this many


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
    among: Among | None = None


@dataclass(frozen=True, eq=False)
class _Chosen:
    rows: Ints  # (n,) the best first
    scores: Floats  # (n,) log-chances
    reason: Callable[[int], str]  # by rank


class Recommender:
    def __init__(self, inputs: Inputs, learned: Learned | None, new_places: NewPlaces | None = None) -> None:
        self._indexed, self._visits = inputs.indexed, inputs.visits
        self._new_places = new_places or NewPlaces(inputs, learned)
        self._inputs, self._learned = inputs, learned

    @cached_property
    def _own_places(self) -> OwnPlaces:
        return OwnPlaces(self._inputs, self._learned)

    def ranking(self, query: Query) -> Ints:
        """The rows of the picks, best first."""
        return self._choose(query).rows

    def recommend(self, query: Query) -> list[Pick]:
        chosen = self._choose(query)
        distances = None
        if query.near:
            distances = np.linalg.norm(
                self._indexed.points(chosen.rows) - points(*query.near), axis=1
            ).tolist()
        picks = []
        for i, row in enumerate(chosen.rows.tolist()):
            reason = chosen.reason(i) + (_away(distances[i]) if distances else "")
            picks.append(Pick(self._indexed.catalogue.place(row), math.exp(chosen.scores[i]), reason))
        return picks

    def _choose(self, query: Query) -> _Chosen:
        """Paired devices may lie, so they change only so many picks, and not the chance at any rank."""
        alone = self._best(query, self._new_places)
        if self._new_places.paired is None:
            return alone
        paired, count = self._best(query, self._new_places.paired), len(alone.rows)
        order = _merged(alone.rows.tolist(), paired.rows.tolist())
        return _Chosen(
            np.concatenate([alone.rows, paired.rows]).take(order),
            alone.scores,
            lambda i: alone.reason(order[i]) if order[i] < count else paired.reason(order[i] - count),
        )

    def _best(self, query: Query, new_places: NewPlaces) -> _Chosen:
        catalogue = self._indexed.catalogue
        categories = catalogue.matching_categories(query.category) if query.category else ()
        known, somewhere_new = NO_OPTIONS, 0.0
        if not query.new_only:
            known, somewhere_new = self._own_places.options(query.time, query.offset, query.near)
        if categories:
            outside = positions(np.array(categories), catalogue.edges[Edge.CATEGORY].take(known.rows)) < 0
            known.scores[outside] = -np.inf
        alike = catalogue.edges[
            Edge.BRAND if categories or (query.among and query.among.by_request) else Edge.CATEGORY
        ]
        wanted = query.count
        while True:
            new = new_places.options(wanted, categories, query.near, query.among)
            new_scores = new.scores + (somewhere_new + math.log(CANDIDATES_SHARE))
            new_scores -= self._sameness(alike.take(new.rows), new.scores)
            rows, scores = np.concatenate([known.rows, new.rows]), np.concatenate([known.scores, new_scores])
            if query.among:
                scores += query.among.bonuses_at(rows)
            order = best(scores, query.count if query.is_open is None else len(scores))
            if query.is_open:
                open_now = (i for i in order if query.is_open(catalogue.opening_hours[rows[i]]))
                order = np.fromiter(islice(open_now, query.count), np.int64)
            if len(order) == query.count or len(new.rows) < max(wanted, CANDIDATES):
                break
            wanted = 4 * len(new.rows)  # closed places used the candidates up

        def reason(rank: int) -> str:
            option, row = int(order[rank]), int(rows[order[rank]])
            if option < len(known.rows):
                return habit.reason(known.signals[option], int((self._visits.places == row).sum()))
            terms = new.signals[option - len(known.rows)] * new_places.weights
            return new_places.signals.reason(row, terms)

        return _Chosen(rows[order], scores[order], reason)

    def _sameness(self, kinds: Ints, scores: Floats) -> Floats:
        """While little is known of the owner, a place loses score for each better one of its kind."""
        order = np.lexsort([-scores, kinds])
        better = np.empty(len(kinds), np.float32)
        better[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
        better[kinds == NOTHING] = 0
        better *= VARIETY * (2 / (2 + len(self._visits.own))) ** 2
        return better


def _away(metres: float) -> str:
    length = f"{metres / 1000:.1f} km" if metres >= 995 else f"{round(metres, -1):.0f} m"
    return f"; {length} away" if math.isfinite(metres) else ""


def _merged(alone: list[int], paired: list[int]) -> list[int]:
    """Positions in `alone + paired` of as many distinct rows as `alone` has.

    They follow `paired`, but the first n always include the first n - n // PAIRED_EVERY of `alone`.
    """
    taken: dict[int, int] = {}
    offers = ((row, len(alone) + i) for i, row in enumerate(paired))
    spares = ((row, i) for i, row in enumerate(alone))
    free = (offer for offer in chain(offers, spares) if offer[0] not in taken)
    for n in range(1, len(alone) + 1):
        due = n - n // PAIRED_EVERY - 1
        row, position = next(free) if alone[due] in taken else (alone[due], due)
        taken[row] = position
    return list(taken.values())
