"""Maximum likelihood for a head whose weights are conditions @ matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from deckg.arrays import Array, Floats
from deckg.ranking.refinement import CLOSED
from deckg.ranking.weights import Head


@dataclass(frozen=True, eq=False)
class Examples:
    """G choices among C options each, padded to one size."""

    conditions: Floats  # (G, K)
    signals: Floats  # (G, C, S)
    offsets: Floats  # (G, C)
    chosen: Floats  # (G, C) the weight of what was chosen

    @classmethod
    def padded(cls, choices: Sequence[tuple[Array, ...]]) -> "Examples":
        """From the four fields of each choice."""
        return cls(*map(_padded, zip(*choices, strict=True), (0, 0, float(CLOSED), 0)))

    def logits(self, matrix: Floats) -> Floats:
        weights = (self.conditions @ matrix).astype(np.float32)
        return np.asarray((self.signals @ weights[:, :, None])[..., 0] + self.offsets)


def fit_head(
    batches: Sequence[Examples], signals: Sequence[str], ridges: Mapping[str, Mapping[str, float]]
) -> Head:
    """`ridges` is by condition and then by signal. A pair that it lacks gets no weight."""
    ridge = np.array([[row.get(name, np.inf) for name in signals] for row in ridges.values()])
    found = fit(batches, ridge).astype(float).round(3).tolist()
    rows = zip(ridges.items(), found, strict=True)
    return Head(
        {condition: {name: row[signals.index(name)] for name in names} for (condition, names), row in rows}
    )


def fit(batches: Sequence[Examples], ridge: Floats) -> Floats:
    """(K, S) that makes the choices likeliest, less (K, S) `ridge` × its squares."""
    free = np.isfinite(ridge)

    def loss(weights: Floats) -> tuple[float, Floats]:
        matrix, gradient = np.zeros((2, *ridge.shape))
        matrix[free], gradient[free] = weights, 2 * ridge[free] * weights
        value = float(ridge[free] @ weights**2)
        for batch in batches:
            shares = log_softmax(batch.logits(matrix), axis=1)
            value -= float((batch.chosen * shares).sum(dtype=np.float64))
            errors = np.exp(shares) * batch.chosen.sum(axis=1, keepdims=True) - batch.chosen
            gradient += batch.conditions.T @ (errors[:, None, :] @ batch.signals)[:, 0]
        return value, gradient[free]

    found = np.zeros(ridge.shape, np.float32)
    options = {"maxiter": 200, "maxcor": 40, "ftol": 1e-7}
    found[free] = minimize(loss, np.zeros(free.sum()), jac=True, method="L-BFGS-B", options=options).x
    return found


def _padded(arrays: Sequence[Array], value: float) -> Floats:
    padded = np.full((len(arrays), max(map(len, arrays)), *np.shape(arrays[0])[1:]), value, np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded
