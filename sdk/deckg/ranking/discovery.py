"""The discovery head: it weighs the signals of places that are new to the owner."""

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Edge
from deckg.ranking.signals import SIGNALS, Context, Exact

REASONS = {name: reason for signal in SIGNALS for name, reason in signal.reasons.items()}
NAMES = tuple(REASONS)
CONDITIONS = ("always", "positions", "crowd", "paired")
LIKELIEST, SAMPLED = 250, 125
WORTH_SAYING = 0.25  # log-odds


class Discovery:
    def __init__(self, context: Context) -> None:
        self.indexed, self.own, self._crowd = context.indexed, context.visits.own, context.crowd
        self._signals, self._has_history = [signal(context) for signal in SIGNALS], len(context.visits) > 0
        paired = float(-np.expm1(-len(context.paired_rows) / 200))
        self.conditions = np.array([1, self.indexed.has_positions, self._crowd.strength, paired], np.float32)

    def starting_weights(self) -> Floats:
        weights = self.indexed.pack.discovery_head.under(dict(zip(CONDITIONS, self.conditions, strict=True)))
        return np.array([weights.get(name, s.weight) for s in SIGNALS for name in s.reasons], np.float32)

    def at(self, rows: Ints) -> Floats:
        """(n, S) for places that the owner has not been to."""
        return _matrix(len(rows), [signal.exact(rows) for signal in self._signals])

    def at_own_places(self) -> Floats:
        return _matrix(len(self.own), [signal.left_out() for signal in self._signals])

    def offsets(self, rows: Ints) -> Floats:
        """(n,) log-odds that no head weighs: the operator's word, and prominence until there is evidence."""
        catalogue = self.indexed.catalogue
        ignorance = (1 - self._crowd.strength) * 2 / (2 + len(self.own))
        return catalogue.featured[rows] + np.float32(ignorance) * catalogue.prominence[rows]

    def options(self, weights: Floats, besides: Ints) -> tuple[Ints, Floats]:
        """Rows for a softmax over the catalogue to train on, and the log of how many places each stands for.

        They are the likeliest places, and an even sample of the rest. Own places and `besides` are not in it.
        """
        rough = self.sweep(weights)
        rough[besides] = rough[self.indexed.layout.rows_on_request] = -np.inf
        likeliest = best(rough, LIKELIEST)
        rough[likeliest] = -np.inf
        step = max(1, len(rough) // SAMPLED)
        sample = np.arange(len(self.own) % step, len(rough), step)[: 2 * SAMPLED]
        sample = sample[np.isfinite(rough[sample])]
        stands_for = np.repeat(np.log([1, step], dtype=np.float32), [len(likeliest), len(sample)])
        return np.concatenate([likeliest, sample]), stands_for

    def sweep(self, weights: Floats) -> Floats:
        """(P,) a rough score of every place, good enough to choose candidates by."""
        layout, tables = self.indexed.layout, np.zeros(self._crowd.shares.shape, np.float32)
        scores = np.zeros(len(self.indexed.catalogue), np.float32)
        for signal in self._signals:
            for name, (where, values) in signal.rough().items():
                (tables if isinstance(where, Edge) else scores)[where] += weights[NAMES.index(name)] * values
        scores += (self.offsets(layout.kinds.examples) + layout.kinds.total(tables)).take(layout.kinds.of)
        scores += layout.sites.total(tables).take(layout.sites.of)
        scores[self.own] = -np.inf
        return scores

    def reason(self, row: int, terms: Floats) -> str:
        """What did the most for a place. `terms` is (S,) each signal times its weight."""
        catalogue, support = self.indexed.catalogue, dict.fromkeys(REASONS.values(), 0.0)
        for reason, term in zip(REASONS.values(), terms.tolist(), strict=True):
            support[reason] += term if reason else 0
        if support[reason := max(support, key=support.__getitem__)] < WORTH_SAYING:
            if catalogue.featured[row] > 0:
                return "Featured by the city's guide"
            is_prominent = catalogue.prominence[row] > 0
            return "The kind of place that people seek out" if is_prominent else "Somewhere new to try"
        if not self._has_history and reason == REASONS["like_minded"]:
            return REASONS["everyone"]
        return reason.format(*((catalogue.label(e, row) or "").split(CATEGORY_SEPARATOR)[-1] for e in Edge))


def _matrix(count: int, found: list[Exact]) -> Floats:
    matrix = np.zeros((count, len(NAMES)), np.float32)
    for name, values in (pair for exact in found for pair in exact.items()):
        matrix[:, NAMES.index(name)] = values
    return matrix
