"""The places that are new to the owner: a few hundred candidates, scored by the discovery head."""

from dataclasses import replace

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.cache import Cached
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.discovery import AtMoment, Discovery
from deckg.ranking.embeddings import Scores, unrefined
from deckg.ranking.favouring import Favoured
from deckg.ranking.moment import Moment
from deckg.ranking.options import Among, Near, Scored, log_shares, nearness
from deckg.ranking.refinement import Inputs, Learned
from deckg.ranking.sweep import Leaning, Sweep
from deckg.runtime import shipped

CANDIDATES = 256
REMEMBERED = 32  # sets of candidates, since calls without a position ask for the same few again
SWEEP_EVERY, LONG_HISTORY = 4, 32  # visits
# Against the odds of all new places: the share of one favoured place, and the most for all of them.
WISHES, PARTNERS = (0.03, 0.1), (0.05, 1.0)


class Reused:
    """What a `NewPlaces` takes over from an earlier one, unless that has changed."""

    def __init__(self) -> None:
        self.scores, self.sweep = Cached[Scores](), Cached[Sweep]()


class NewPlaces:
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
        count, timed = max(count, CANDIDATES), AtMoment(self._signals, moment) if moment else None
        if near or among or count > CANDIDATES:
            places, values = self._candidates(count, self._leaning(timed, near), categories, among)
        else:
            places, values = self._usual_candidates(moment and moment.rounded(), categories)
        signals, weights = timed or self._signals, self._weights
        if timed:
            values, weights = timed.at(places, values), timed.weights(weights)
        (scores,) = shipped("rank")(signals=values, weights=weights, offsets=self._signals.offsets(places))
        scores = self._lifted(scores, rows := places.rows)
        if near:
            scores += near.odds(places.points)
        return Scored(rows, log_shares(scores), lambda i: signals.because(rows.item(i), values[i] * weights))

    def _usual_candidates(
        self, moment: Moment | None, categories: tuple[int, ...]
    ) -> tuple[PlaceBatch, Floats]:
        if (found := self._remembered.get((moment, categories))) is None:
            if len(self._remembered) >= REMEMBERED:
                self._remembered.clear()
            leaning = AtMoment(self._signals, moment).leaning() if moment else None
            found = self._remembered[moment, categories] = self._candidates(
                CANDIDATES, leaning, categories, None
            )
        return found

    def _leaning(self, timed: AtMoment | None, near: Near | None) -> Leaning | None:
        leaning = timed.leaning() if timed else None
        if near is None:
            return leaning
        by_kind = leaning.by_kind if leaning else np.zeros_like(self._indexed.weights.patterns.pull)
        return Leaning(by_kind, nearness(self._indexed.layout.tiles.metres_from(*near.position)))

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
