"""The discovery head: it weighs the signals of places that are new to the owner."""

import math
from collections.abc import Iterable, Mapping
from functools import cache, reduce

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.pack.catalogue import Edge
from deckg.ranking import moment, signals
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.forms import Exact, Signal, SignalContext
from deckg.ranking.indexed_pack import Groups
from deckg.ranking.moment import Moment
from deckg.ranking.reasons import Because
from deckg.ranking.sweep import Leaning
from deckg.ranking.tiles import Tiles

LIKELIEST, SAMPLED = 250, 125
WORTH_SAYING = 0.2  # log-odds


class Signals:
    """S named signals, as the columns of a matrix."""

    def __init__(self, context: SignalContext, members: Iterable[Signal]) -> None:
        self.context, self.members = context, list(members)
        self.names, self._owners, self.given_weights = _described(tuple(map(type, self.members)))

    def vector(self, weights: Mapping[str, float]) -> Floats:
        return np.array([weights.get(name, 0) for name in self.names], np.float32)

    def because(self, row: int, terms: Floats) -> Because:
        """What did the most for a place. `terms` is (S,) each signal times its weight."""
        columns = (terms > WORTH_SAYING).nonzero()[0].tolist()
        speakers = {column: self.members[self._owners[column]] for column in columns}
        for column in sorted(columns, key=lambda column: -terms.item(column) * speakers[column].interest):
            if because := speakers[column].because(self.names[column], row):
                return because
        catalogue = self.context.indexed.catalogue
        if catalogue.featured[row] > 0:
            return Because("featured", "Featured by the city's guide")
        if catalogue.prominence[row] > 0:
            return Because("prominent", "The kind of place that people seek out")
        return Because("new", "Somewhere new to try")


def _matrix(names: tuple[str, ...], count: int, found: Iterable[Exact]) -> Floats:
    columns = dict.fromkeys(names, np.zeros(count, np.float32))
    for exact in found:
        columns.update(exact)
    return np.array(list(columns.values()), np.float32).T


@cache
def _described(classes: tuple[type[Signal], ...]) -> tuple[tuple[str, ...], list[int], Floats]:
    """For each of S columns: its name, which of the classes it is from, and the weight that that gives it."""
    columns = [(name, i, one.weights.get(name, 0)) for i, one in enumerate(classes) for name in one.names]
    names, owners, weights = zip(*columns, strict=True)
    return names, list(owners), np.array(weights, np.float32)


class AtMoment(Signals):
    """The lasting signals, followed by those of a moment."""

    def __init__(self, lasting: Signals, now: Moment) -> None:
        context = lasting.context
        self._of_the_moment = [signal(context, now) for signal in moment.SIGNALS]
        super().__init__(context, [*lasting.members, *self._of_the_moment])
        self._added = context.indexed.weights.moment.under(now.conditions(context), self.names)

    def weights(self, lasting: Floats) -> Floats:
        """(S,) from the lasting signals' weights, which the moment changes too."""
        return np.concatenate([lasting, self.given_weights[len(lasting) :]]) + self._added

    def at(self, places: PlaceBatch, lasting: Floats) -> Floats:
        """(n, S) from the places' lasting signals."""
        found = [signal.exact(places) for signal in self._of_the_moment]
        return np.concatenate([lasting, _matrix(self.names[lasting.shape[1] :], len(places), found)], axis=1)

    def leaning(self) -> Leaning:
        weights = dict(zip(self.names, (self.given_weights + self._added).tolist(), strict=True))
        signals = self._of_the_moment
        by_kind = [weights[name] * of for signal in signals for name, of in signal.by_kind().items()]
        by_tile = [weights[name] * of for signal in signals for name, of in signal.by_tile().items()]
        return Leaning(reduce(np.add, by_kind), reduce(np.add, by_tile) if by_tile else None)


class Discovery(Signals):
    """The lasting signals of one history."""

    def __init__(self, context: SignalContext) -> None:
        super().__init__(context, [signal(context) for signal in signals.SIGNALS])
        self.indexed = context.indexed
        self.conditions = {
            "always": 1.0,
            "positions": float(self.indexed.has_positions),
            "crowd": context.crowd.strength,
            "paired": -math.expm1(-len(context.paired_rows) / 200),
        }

    def starting_weights(self) -> Floats:
        return self.given_weights + self.indexed.weights.discovery.under(self.conditions, self.names)

    def at(self, places: PlaceBatch) -> Floats:
        """(n, S) for places that the owner has not been to."""
        return _matrix(self.names, len(places), [signal.exact(places) for signal in self.members])

    def at_own_places(self) -> Floats:
        """(n, S) for the endorsed places, each as if the owner had never been there."""
        return _matrix(self.names, len(self.context.own), [signal.left_out() for signal in self.members])

    def offsets(self, places: PlaceBatch) -> Floats:
        """(n,) log-odds that no head weighs: the operator's word, and prominence until there is evidence."""
        ignorance = (1 - self.context.crowd.strength) * 2 / (2 + len(self.context.endorsed))
        return self.indexed.catalogue.featured.take(places.rows) + np.float32(ignorance) * places.prominence

    def sweep(self, weights: Floats) -> Floats:
        """(P,) close to `at(every place) @ weights` with the offsets, and far quicker."""
        catalogue, layout = self.indexed.catalogue, self.indexed.layout
        scores = np.zeros(len(catalogue), np.float32)
        tables = np.zeros(self.context.crowd.shares.shape, np.float32)
        grouped: dict[Groups | Tiles, Floats] = {
            layout.kinds: self.offsets(self.indexed.examples(layout.kinds))
        }
        for signal in self.members:
            for name, (where, values) in signal.rough().items():
                terms = np.multiply(weights[self.names.index(name)], values, dtype=np.float32)
                if isinstance(where, Groups | Tiles):
                    grouped[where] = grouped.get(where, 0) + terms
                else:
                    (tables if isinstance(where, Edge) else scores)[where] += terms
        for by_edges in (layout.kinds, layout.sites):
            grouped[by_edges] = grouped.get(by_edges, 0) + by_edges.total(tables)
        for groups, sums in grouped.items():
            if sums.any():
                scores += sums.take(groups.of)
        scores[self.context.visits.own] = scores[self.context.disliked] = -np.inf
        return scores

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
