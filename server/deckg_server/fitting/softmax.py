"""Maximum likelihood for a head whose weights are conditions @ matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from deckg.arrays import Floats


@dataclass(frozen=True, eq=False)
class Examples:
    """G choices among C options each, padded to one size."""

    conditions: Floats  # (G, K)
    signals: Floats  # (G, C, S)
    offsets: Floats  # (G, C)
    chosen: Floats  # (G, C) the weight of what was chosen

    def logits(self, matrix: Floats) -> Floats:
        weights = (self.conditions @ matrix).astype(np.float32)
        return np.asarray((self.signals @ weights[:, :, None])[..., 0] + self.offsets)


def fit(batches: Sequence[Examples], start: Floats, ridge: Floats) -> Floats:
    """(K, S) that makes the choices likeliest, less ridge × its squares."""

    def loss(flat: Floats) -> tuple[float, Floats]:
        matrix = flat.reshape(start.shape)
        value, gradient = float((ridge * matrix**2).sum()), 2 * ridge * matrix
        for batch in batches:
            shares = log_softmax(batch.logits(matrix), axis=1)
            value -= float((batch.chosen * shares).sum(dtype=np.float64))
            errors = np.exp(shares) * batch.chosen.sum(axis=1, keepdims=True) - batch.chosen
            gradient += batch.conditions.T @ (errors[:, None, :] @ batch.signals)[:, 0]
        return value, gradient.ravel()

    result = minimize(
        loss, start.ravel().astype(np.float64), jac=True, method="L-BFGS-B", options={"maxiter": 150}
    )
    return np.asarray(result.x.reshape(start.shape), np.float32)
