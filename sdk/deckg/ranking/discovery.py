"""The discovery head: it weighs the signals of places that are new to the owner."""

from collections.abc import Iterable, Mapping

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.pack.catalogue import Edge
from deckg.ranking import moment, signals
from deckg.ranking.forms import Exact, Signal, SignalContext
from deckg.ranking.indexed_pack import Groups, Tiles
from deckg.ranking.moment import Moment
from deckg.ranking.reasons import Because

LIKELIEST, SAMPLED = 250, 125
WORTH_SAYING = 0.2  # log-odds


class Signals:
    """S named signals, as the columns of a matrix."""

    def __init__(self, context: SignalContext, members: Iterable[Signal]) -> None:
        self.context, self.members = context, list(members)
        self.names = [name for signal in self.members for name in signal.names]
        self._column = {name: column for column, name in enumerate(self.names)}

    def __add__(self, more: "Signals") -> "Signals":
        return Signals(self.context, self.members + more.members)

    def vector(self, weights: Mapping[str, float]) -> Floats:
        return np.array([weights.get(name, 0) for name in self.names], np.float32)

    def at(self, rows: Ints) -> Floats:
        """(n, S) for places that the owner has not been to."""
        return self._matrix(len(rows), (signal.exact(rows) for signal in self.members))

    def at_own_places(self) -> Floats:
        """(n, S) for the endorsed places, each as if the owner had never been there."""
        return self._matrix(len(self.context.endorsed), (signal.left_out() for signal in self.members))

    def rough(self, weights: Floats, of_kinds: Floats | float = 0) -> Floats:
        """(P,) close to `at(every row) @ weights`, and far quicker. `of_kinds` is a further term."""
        indexed = self.context.indexed
        layout, scores = indexed.layout, np.zeros(len(indexed.catalogue), np.float32)
        tables = np.zeros(self.context.crowd.shares.shape, np.float32)
        grouped: dict[Groups | Tiles, Floats | float] = {layout.kinds: of_kinds}
        for signal in self.members:
            for name, (where, values) in signal.rough().items():
                terms = weights[self._column[name]] * values
                if isinstance(where, Groups | Tiles):
                    grouped[where] = grouped.get(where, 0) + terms
                else:
                    (tables if isinstance(where, Edge) else scores)[where] += terms
        for by_edges in (layout.kinds, layout.sites):
            grouped[by_edges] = grouped.get(by_edges, 0) + by_edges.total(tables)
        for groups, sums in grouped.items():
            if np.any(sums):
                scores += np.take(sums, groups.tile if isinstance(groups, Tiles) else groups.of)
        return scores

    def because(self, row: int, terms: Floats) -> Because:
        """What did the most for a place. `terms` is (S,) each signal times its weight."""
        speakers = (signal for signal in self.members for _ in signal.names)
        said = zip(terms.tolist(), speakers, self.names, strict=True)
        for _, signal, name in sorted(
            (s for s in said if s[0] > WORTH_SAYING), key=lambda s: -s[0] * s[1].interest
        ):
            if because := signal.because(name, row):
                return because
        catalogue = self.context.indexed.catalogue
        if catalogue.featured[row] > 0:
            return Because("featured", "Featured by the city's guide")
        if catalogue.prominence[row] > 0:
            return Because("prominent", "The kind of place that people seek out")
        return Because("new", "Somewhere new to try")

    def _matrix(self, count: int, found: Iterable[Exact]) -> Floats:
        matrix = np.zeros((count, len(self.names)), np.float32)
        for exact in found:
            for name, values in exact.items():
                matrix[:, self._column[name]] = values
        return matrix


class Discovery(Signals):
    """The lasting signals of one history."""

    def __init__(self, context: SignalContext) -> None:
        super().__init__(context, (signal(context) for signal in signals.SIGNALS))
        self.indexed = context.indexed
        self.conditions = {
            "always": 1.0,
            "positions": float(self.indexed.has_positions),
            "crowd": context.crowd.strength,
            "paired": float(-np.expm1(-len(context.paired_rows) / 200)),
        }
        self.given_weights = {
            name: weight for signal in self.members for name, weight in signal.weights.items()
        }

    def starting_weights(self) -> Floats:
        return self.vector(self.given_weights | self.indexed.weights.discovery.under(self.conditions))

    def passing(self, now: Moment) -> Signals:
        """The further signals of a moment."""
        return Signals(self.context, (signal(self.context, now) for signal in moment.SIGNALS))

    def weights_at(self, now: Moment) -> dict[str, float]:
        """The weights of the moment's signals, and what it adds to those of the lasting ones."""
        given = {name: weight for signal in moment.SIGNALS for name, weight in signal.weights.items()}
        return given | self.indexed.weights.moment.under(now.conditions(self.context))

    def offsets(self, rows: Ints) -> Floats:
        """(n,) log-odds that no head weighs: the operator's word, and prominence until there is evidence."""
        catalogue = self.indexed.catalogue
        ignorance = (1 - self.context.crowd.strength) * 2 / (2 + len(self.context.endorsed))
        return catalogue.featured[rows] + np.float32(ignorance) * catalogue.prominence[rows]

    def sweep(self, weights: Floats) -> Floats:
        """(P,) a rough score of every place, good enough to choose candidates by."""
        scores = self.rough(weights, self.offsets(self.indexed.layout.kinds.examples))
        scores[self.context.visits.own] = scores[self.context.disliked] = -np.inf
        return scores

    def sweep_at(self, now: Moment) -> Floats:
        """(P,) roughly what a moment adds to that."""
        passing = self.passing(now)
        return passing.rough(passing.vector(self.weights_at(now)))

    def options(self, rough: Floats, besides: Ints) -> tuple[Ints, Floats]:
        """Rows for a softmax over the catalogue to train on, and the log of how many places each stands for.

        They are the likeliest places of a sweep, which is used up, and an even sample of the rest.
        """
        rough[besides] = rough[self.indexed.layout.rows_on_request] = -np.inf
        likeliest = best(rough, LIKELIEST)
        rough[likeliest] = -np.inf
        step = max(1, len(rough) // SAMPLED)
        sample = np.arange(len(self.context.endorsed) % step, len(rough), step)[: 2 * SAMPLED]
        sample = sample[np.isfinite(rough[sample])]
        stands_for = np.repeat(np.log([1, step], dtype=np.float32), [len(likeliest), len(sample)])
        return np.concatenate([likeliest, sample]), stands_for
