"""From what a device knows to its picks.

The habit head gives the chance of each of the owner's places, and of "somewhere new". The discovery
head shares that last chance out among a few hundred candidates. Places that the owner has added have the
rows that follow the catalogue's.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.geography import Position, metres_from, points
from deckg.pack.catalogue import NOTHING, Edge, Place
from deckg.ranking import listing
from deckg.ranking.favouring import log_total
from deckg.ranking.moment import Routine
from deckg.ranking.new_places import CANDIDATES, NewPlaces, Reused
from deckg.ranking.options import NO_OPTIONS, Among, Near
from deckg.ranking.own_places import OwnPlaces
from deckg.ranking.partners import chances_of_partner
from deckg.ranking.reasons import Because
from deckg.ranking.refinement import Inputs, Learned

CANDIDATES_SHARE = 0.5  # of visits to new places, roughly how many go to a candidate
ADDED_SHARE = 0.02  # and how many to the added places that the owner has not been to
VARIETY = 1.0  # log-odds that an empty device takes off for each better pick of the same category, or brand


@dataclass(frozen=True)
class Pick:
    place: Place
    score: float  # the estimated chance that this is the owner's next visit
    reason: str  # `because` in English, with the distance
    because: Because
    distance: float | None = None  # metres from `near`; None without it, or without a position
    open: bool | None = None  # at the moment that was asked about; None if its hours do not say


@dataclass(frozen=True, eq=False)
class Query:
    count: int
    time: float | None  # seconds since 1970, UTC; None for new places that suit no moment in particular
    offset: int = 0  # seconds east of UTC
    near: Position | None = None
    category: str | None = None
    new_only: bool = False
    open_at: Callable[[int], bool | None] = lambda row: None
    open_only: bool = False
    among: Among | None = None
    added: Collection[str] | None = None  # the ids of the added places that the call allows; None for all
    together: str | None = None  # a key of `Inputs.partners`

    @property
    def allows_nothing(self) -> bool:
        return (
            self.among is not None and not len(self.among.rows) and self.added is not None and not self.added
        )


@dataclass(frozen=True, eq=False)
class _Chosen:
    rows: Ints  # (n,) the best first
    scores: Floats  # (n,) log-chances
    reason: Callable[[int], Because]  # by rank


class Recommender:
    def __init__(self, inputs: Inputs, learned: Learned | None, earlier: "Recommender | None" = None) -> None:
        """It takes over from an `earlier` one whatever a change of the inputs has left as it was."""
        self._catalogue, self._visits = inputs.indexed.catalogue, inputs.visits
        self._reused: tuple[Reused, Reused] = earlier._reused if earlier else (Reused(), Reused())
        self._new_places = NewPlaces(inputs, learned, self._reused[0])
        is_paired = inputs.partners or (learned and learned.paired_taste)
        self._paired = NewPlaces(inputs, learned, self._reused[1], paired=True) if is_paired else None
        self._inputs, self._learned, self._listed = inputs, learned, len(self._catalogue)
        self._partner_chances: dict[str, Floats] = {}

    @cached_property
    def _own_places(self) -> OwnPlaces:
        return OwnPlaces(self._inputs, self._learned)

    @cached_property
    def _routine(self) -> Routine:
        return Routine.of(self._visits, self._inputs.disliked)

    @cached_property
    def _visited(self) -> Ints:
        """The row of each visit."""
        return self._visits.with_added(self._listed).places

    def ranking(self, query: Query) -> Ints:
        """The rows of the picks, best first."""
        return self._choose(query).rows

    def recommend(self, query: Query) -> list[Pick]:
        chosen = self._choose(query)
        rows, scores = chosen.rows.tolist(), chosen.scores.tolist()
        places = list(map(self._place, rows))
        picks = []
        for rank, metres in enumerate(_distances(places, query.near)):
            because, score = chosen.reason(rank), math.exp(scores[rank])
            is_open = query.open_at(rows[rank]) if rows[rank] < self._listed else None
            picks.append(Pick(places[rank], score, because.text + _away(metres), because, metres, is_open))
        return picks

    def _choose(self, query: Query) -> _Chosen:
        """Paired devices may lie, so they change only so many picks, and not the chance at any rank."""
        if query.together:
            return self._for_two(query, query.together)
        alone = self._best(query, self._new_places, query.among)
        if self._paired is None:
            return alone
        paired, count = self._best(query, self._paired, query.among), len(alone.rows)
        order = listing.merged(alone.rows.tolist(), paired.rows.tolist())
        rows = np.concatenate([alone.rows, paired.rows]).take(order)

        def reason(rank: int) -> Because:
            if order[rank] < count:
                return alone.reason(order[rank])
            names = [name for name, theirs in self._inputs.partners.items() if rows[rank] in theirs]
            return self._shared(names[0], rows[rank]) if names else paired.reason(order[rank] - count)

        return _Chosen(rows, alone.scores, reason)

    def _for_two(self, query: Query, partner: str) -> _Chosen:
        """By the product of the two people's chances. No other partner has a say."""
        theirs = self._inputs.partners.get(partner, NO_OPTIONS.rows)  # it may have just been unpaired
        if (chances := self._partner_chances.get(partner)) is None:
            chances = self._partner_chances[partner] = chances_of_partner(self._inputs, theirs)
        if not (among := query.among):
            among = Among(np.arange(self._listed), np.zeros(self._listed, np.float32), by_request=False)
        bonuses = among.bonuses + chances.take(among.rows) - chances.max()
        if not (among.by_request or query.category):  # the owner's own clinic is no outing
            bonuses[self._inputs.indexed.layout.on_request.take(among.rows)] = -np.inf
        # Nothing says what the partner makes of an added place.
        chosen = self._best(replace(query, added=()), self._new_places, replace(among, bonuses=bonuses))
        total = log_total(chosen.scores) if len(chosen.rows) else 0.0

        def reason(rank: int) -> Because:
            return self._shared(partner, row) if (row := chosen.rows[rank]) in theirs else chosen.reason(rank)

        return _Chosen(chosen.rows, chosen.scores - total, reason)

    def _best(self, query: Query, new_places: NewPlaces, among: Among | None) -> _Chosen:
        catalogue = self._catalogue
        categories = catalogue.matching_categories(query.category) if query.category else ()
        known, somewhere_new, moment = NO_OPTIONS, 0.0, None
        near = Near(query.near) if query.near else None
        if query.time is not None:
            moment = self._routine.moment(query.time, query.offset, follows_on=not near)
            if not query.new_only:
                known, somewhere_new = self._own_places.options(query.time, query.offset, near)
        if query.together and len(known.rows):  # the owner's habits must not outweigh the partner's
            known, somewhere_new = replace(known, scores=known.scores - log_total(known.scores)), 0.0
        untried, untried_scores = self._untried(near)
        own = np.concatenate([known.rows, untried])
        own_scores = np.concatenate([known.scores, untried_scores + somewhere_new])
        own_scores += self._allowed(own, query, categories, among)

        alike = catalogue.edges[Edge.BRAND if categories or (among and among.by_request) else Edge.CATEGORY]
        wanted = query.count
        while True:
            new = new_places.options(wanted, moment, categories, near, among)
            new_scores = new.scores + (somewhere_new + math.log(CANDIDATES_SHARE))
            new_scores -= self._sameness(alike.take(new.rows), new.scores)
            new_scores += among.bonuses_at(new.rows) if among else 0
            rows = np.concatenate([own, new.rows])
            order, scores = self._list(query, rows, np.concatenate([own_scores, new_scores]), len(own))
            if len(order) == query.count or len(new.rows) < max(wanted, CANDIDATES):
                break
            wanted = 4 * len(new.rows)  # closed places used the candidates up

        def reason(rank: int) -> Because:
            row = rows.item(option := order.item(rank))
            if option < len(known.rows):
                return known.because(option)
            return self._wish(row) or new.because(option - len(own))

        return _Chosen(rows[order], scores, reason)

    def _untried(self, near: Near | None) -> tuple[Ints, Floats]:
        """The added places that the owner has not been to, and their log-shares of new places."""
        if not (added := self._inputs.added):
            return NO_OPTIONS.rows, NO_OPTIONS.scores
        rows = np.setdiff1d(self._listed + np.arange(len(added)), self._visited)
        lat, lon = np.array([place.position for place in added]).take(rows - self._listed, axis=0).T
        scores = np.full(len(rows), math.log(ADDED_SHARE / max(len(rows), 1)), np.float32)
        return rows, scores + near.odds(points(lat, lon)) if near else scores

    def _allowed(self, rows: Ints, query: Query, categories: tuple[int, ...], among: Among | None) -> Floats:
        """Log-odds for some of the owner's places: minus infinity for those that may not be offered."""
        bonuses = among.bonuses_at(rows) if among else np.zeros(len(rows), np.float32)
        if categories:
            kinds = self._catalogue.edges[Edge.CATEGORY].take(rows, mode="clip")
            bonuses[positions(np.array(categories), kinds) < 0] = -np.inf
        if len(self._inputs.disliked):
            bonuses[positions(self._inputs.disliked, rows) >= 0] = -np.inf
        for i in np.flatnonzero(rows >= self._listed).tolist() if self._inputs.added else ():
            bonuses[i] = 0 if query.added is None or self._place(rows[i]).id in query.added else -np.inf
        return bonuses

    def _list(self, query: Query, rows: Ints, scores: Floats, own: int) -> tuple[Ints, Floats]:
        """Positions in `rows`, of which the first `own` are the owner's, and the log-chance at each rank."""
        options, listed, open_at = rows.tolist(), self._listed, query.open_at
        names = self._catalogue.name_numbers.take(rows, mode="clip") * (rows < listed)
        when_closed = math.inf if query.open_only else listing.CLOSED

        def closed(option: int) -> float:
            return when_closed if (row := options[option]) < listed and open_at(row) is False else 0.0

        order, chances = listing.listed(scores, query.count, names.tolist(), closed, own)
        if len(order) and closed(order[0]):
            # A place that was asked for by name fits far better than any other, and leads all the same.
            fits = query.among.bonuses_at(rows) if query.among else np.zeros(len(rows))
            rivals = (fits > fits[order[0]] - listing.CLOSED) | (rows >= self._listed)
            order = listing.led_by_an_open_one(order, np.where(rivals, scores, -np.inf), closed)
        return order, chances

    def _place(self, row: int) -> Place:
        return self._catalogue.place(row) if row < self._listed else self._inputs.added[row - self._listed]

    def _wish(self, row: int) -> Because | None:
        if row >= self._listed:
            return Because("added", "You added this place")
        if len(self._inputs.saved) and row in self._inputs.saved:
            return Because("saved", "You saved this place")
        is_liked = len(self._inputs.liked) and row in self._inputs.liked
        return Because("liked", "You like this place") if is_liked else None

    def _shared(self, partner: str, row: int) -> Because:
        if row in self._visits.own:
            return Because("both", f"You and {partner} both go here", partner)
        return Because("partner", f"{partner} goes here", partner)

    def _sameness(self, kinds: Ints, scores: Floats) -> Floats:
        """While little is known of the owner, a place loses score for each better one of its kind."""
        ordered = kinds.take(order := np.lexsort([-scores, kinds]))
        better = np.empty(len(kinds), np.float32)
        better[order] = (np.arange(len(kinds)) - ordered.searchsorted(ordered)) * (ordered != NOTHING)
        better *= VARIETY * (2 / (2 + len(self._visits.own))) ** 2
        return better


def _distances(places: list[Place], near: Position | None) -> list[float | None]:
    if near is None:
        return [None] * len(places)
    lat, lon = np.array([(place.lat, place.lon) for place in places], float).reshape(-1, 2).T
    return [
        None if math.isnan(metres) else metres for metres in metres_from(*near, lat, lon).round().tolist()
    ]


def _away(metres: float | None) -> str:
    if metres is None:
        return ""
    return f"; {metres / 1000:.1f} km away" if metres >= 995 else f"; {round(metres, -1):.0f} m away"
