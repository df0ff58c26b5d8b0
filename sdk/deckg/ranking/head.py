"""A linear head: its starting weights from the pack, and their training on the device."""

from collections.abc import Mapping, Sequence

import numpy as np

from deckg.arrays import Floats
from deckg.pack.format import Head
from deckg.runtime import shipped

STEPS = 15
LEARNING_RATE = 0.06


def starting_weights(head: Head, signals: Sequence[str], conditions: Mapping[str, float]) -> Floats:
    """(S,) in the order of `signals`. Matching by name lets packs and devices be upgraded apart."""
    weights = np.array([conditions.get(name, 0) for name in head.conditions], np.float32) @ head.weights
    by_name = dict(zip(head.signals, weights, strict=True))
    return np.array([by_name.get(name, 0) for name in signals], np.float32)


def train_head(signals: Floats, offsets: Floats, chosen: Floats, stiffness: float) -> Floats:
    """(S,) the change of weights that best explains the owner's choices; see `head_step` for the shapes."""
    size = signals.shape[-1]
    change, moments = np.zeros(size, np.float32), np.zeros((2, size), np.float32)
    for step in range(STEPS):
        rates = np.array([step + 1, LEARNING_RATE * (1 - step / STEPS), stiffness], np.float32)
        change, moments = shipped("head_step")(
            change=change, moments=moments, signals=signals, offsets=offsets, chosen=chosen, rates=rates
        )
    return change
