"""The two sets of places that picks come from, each scored by its own head."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.cache import Cached
from deckg.geography import Position, metres_between, points
from deckg.ranking import habit
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.discovery import Discovery, Passing
from deckg.ranking.embeddings import Scores, unrefined
from deckg.ranking.favouring import Favoured
from deckg.ranking.moment import Moment
from deckg.ranking.reasons import Because
from deckg.ranking.refinement import Inputs, Learned
from deckg.ranking.sweep import Leaning, Sweep
from deckg.runtime import shipped

CANDIDATES = 256
REMEMBERED = 32  # sets of candidates, since calls without a position ask for the same few again
SWEEP_EVERY, LONG_HISTORY = 4, 32  # visits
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
        found, bonuses = positions(self.rows, rows), np.full(len(rows), -np.inf, np.float32)
        bonuses[found >= 0] = self.bonuses.take(found[found >= 0])
        return bonuses


NO_OPTIONS = Scored(np.zeros(0, np.int64), np.zeros(0, np.float32), list[Because]().__getitem__)


class Near:
    """Where the owner is."""

    def __init__(self, position: Position) -> None:
        self.position, self._point = position, points(*position)[None]

    def odds(self, at: Floats) -> Floats:
        """Log-odds, up to 0, of (n, 3) points."""
        return _odds(metres_between(self._point, at)[0])


class OwnPlaces:
    """The habit head's side. Its rows go beyond the catalogue's, to the places that the owner has added."""

    def __init__(self, inputs: Inputs, learned: Learned | None) -> None:
        indexed = inputs.indexed
        self._visits = inputs.visits.with_added(len(indexed.catalogue))
        self._habit = history = habit.Habit(indexed, habit.thinned(self._visits))
        self._known = habit.Known(history, np.array([len(history.visits)])) if len(history.places) else None
        self._weights = habit.starting_weights(indexed)
        if learned:
            self._weights += np.array([learned.habit.get(name, 0) for name in habit.NAMES], np.float32)

    def options(self, time: float, offset: int, near: Near | None) -> tuple[Scored, float]:
        """The owner's places, and the log-chance of somewhere new."""
        if self._known is None:
            return NO_OPTIONS, 0.0
        rows, (signals,) = self._habit.places, self._known.signals(np.array([time]), np.array([offset]))
        offsets = np.zeros(len(signals), np.float32)
        if near:
            offsets[:-1] = near.odds(self._habit.points)
        scores = _log_shares(*shipped("rank")(signals=signals, weights=self._weights, offsets=offsets))

        def because(option: int) -> Because:
            return habit.because(signals[option], int(np.count_nonzero(self._visits.places == rows[option])))

        return Scored(rows, scores[:-1], because), scores.item(-1)


class Reused:
    """What a `NewPlaces` takes over from an earlier one, unless that has changed."""

    def __init__(self) -> None:
        self.scores, self.sweep = Cached[Scores](), Cached[Sweep]()


class NewPlaces:
    """The discovery head's side."""

    def __init__(
        self, inputs: Inputs, learned: Learned | None, reused: Reused, *, paired: bool = False
    ) -> None:
        """With `paired`, it ranks as the paired devices would have it."""
        self._indexed, self._own = inputs.indexed, inputs.visits.own
        taste = learned.taste if learned else unrefined(inputs.indexed, inputs.endorsed)
        taste = (paired and learned and learned.paired_taste) or taste
        scores = reused.scores.get((inputs.indexed, taste), lambda: Scores(inputs.indexed, taste))
        self._signals = inputs.discovery(scores)
        self._weights = _weights(self._signals, learned)
        self._favoured = [Favoured(rows, *PARTNERS) for rows in inputs.partners.values() if paired]
        if len(inputs.saved) + len(inputs.liked):
            self._favoured.insert(0, Favoured(np.union1d(inputs.saved, inputs.liked), *WISHES))

        swept = _swept(inputs, learned)
        self._unswept = len(self._own) - len(swept.visits.own)

        def sweep() -> Sweep:
            signals = self._signals if swept is inputs else swept.discovery(scores)
            return Sweep(inputs.indexed, self._lifted(signals.sweep(_weights(signals, learned))))

        self.sweep = reused.sweep.get((swept.lasting_state, learned), sweep)
        self._remembered: dict[object, tuple[PlaceBatch, Floats]] = {}

    def options(
        self,
        count: int,
        moment: Moment | None,
        categories: tuple[int, ...] = (),
        near: Near | None = None,
        among: Among | None = None,
    ) -> Scored:
        """`count` candidates, or CANDIDATES if that is more, and each one's share of them."""
        count, passing = max(count, CANDIDATES), Passing(self._signals, moment) if moment else None
        if near or among or count > CANDIDATES:
            places, values = self._candidates(count, self._leaning(passing, near), categories, among)
        else:
            places, values = self._usual_candidates(moment and moment.rounded(), categories)
        signals, weights = passing or self._signals, self._weights
        if passing:
            values, weights = passing.at(places, values), passing.weights(weights)
        (scores,) = shipped("rank")(signals=values, weights=weights, offsets=self._signals.offsets(places))
        scores = self._lifted(scores, rows := places.rows)
        if near:
            scores += near.odds(places.points)
        return Scored(rows, _log_shares(scores), lambda i: signals.because(rows.item(i), values[i] * weights))

    def _usual_candidates(
        self, moment: Moment | None, categories: tuple[int, ...]
    ) -> tuple[PlaceBatch, Floats]:
        if (found := self._remembered.get((moment, categories))) is None:
            if len(self._remembered) >= REMEMBERED:
                self._remembered.clear()
            leaning = Passing(self._signals, moment).leaning() if moment else None
            found = self._remembered[moment, categories] = self._candidates(
                CANDIDATES, leaning, categories, None
            )
        return found

    def _leaning(self, passing: Passing | None, near: Near | None) -> Leaning | None:
        leaning = passing.leaning() if passing else None
        if near is None:
            return leaning
        by_kind = leaning.by_kind if leaning else np.zeros_like(self._indexed.weights.patterns.pull)
        return Leaning(by_kind, _odds(self._indexed.layout.tiles.metres_from(*near.position)))

    def _candidates(
        self, count: int, leaning: Leaning | None, categories: tuple[int, ...], among: Among | None
    ) -> tuple[PlaceBatch, Floats]:
        """The places, and their (n, S) lasting signals."""
        rows = self._best_of_sweep(count + self._unswept, leaning, categories, among)
        if self._unswept:
            rows = rows.compress(positions(self._own, rows) < 0)[:count]
        places = PlaceBatch(self._indexed.catalogue, rows)
        return places, self._signals.at(places)

    def _best_of_sweep(
        self, count: int, leaning: Leaning | None, categories: tuple[int, ...], among: Among | None
    ) -> Ints:
        layout = self._indexed.layout
        if categories:
            rows = layout.offered_in(categories)
            return self.sweep.best_of(rows, among.bonuses_at(rows) if among else 0, count, leaning)
        if among is None:
            return self.sweep.best(count, leaning)
        offered = slice(None) if among.by_request else ~layout.on_request.take(among.rows)
        return self.sweep.best_of(among.rows[offered], among.bonuses[offered], count, leaning)

    def _lifted(self, scores: Floats, rows: Ints | None = None) -> Floats:
        return sum((group.bonuses(scores, rows) for group in self._favoured), scores)


def _swept(inputs: Inputs, learned: Learned | None) -> Inputs:
    """The inputs by which candidates are chosen. Their exact scores always follow the whole history.

    One more visit hardly changes a long history's candidates, so these wait for several, or for a refinement.
    The rule depends on nothing but the inputs, so that every process gives the same picks.
    """
    visits = len(inputs.visits)
    count = max(visits - visits % SWEEP_EVERY, learned.visits if learned else 0)
    return replace(inputs, visits=inputs.visits[:count]) if LONG_HISTORY <= count < visits else inputs


def _weights(signals: Discovery, learned: Learned | None) -> Floats:
    return signals.starting_weights() + signals.vector(learned.discovery if learned else {})


def _odds(metres: Floats) -> Floats:
    metres[np.isnan(metres)] = UNKNOWN_DISTANCE
    return np.asarray(-2 * np.log1p(np.square(metres / WALK)))


def _log_shares(scores: Floats) -> Floats:
    scores = scores - scores.max(initial=-np.inf)
    return np.asarray(scores - np.log(np.exp(scores).sum() or 1))
