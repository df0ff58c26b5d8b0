"""A circle's tally without the masks, which cancel."""

from collections.abc import Sequence

import numpy as np

from deckg.arrays import Ints
from deckg.pack.format import Pack
from deckg.privacy.budget import Budget
from deckg.privacy.noise import noise_variance, polya_noise
from deckg.protocol.counts import Counts
from deckg.protocol.private_sum import colluders, threshold


def unmasked_tally(
    pack: Pack, contributions: Sequence[Ints], circle: int, budget: Budget, rng: np.random.Generator
) -> Counts:
    """The tally of the survivors' contributions in a circle of `circle`. Their noise is drawn in one go."""
    doses = len(contributions) / (threshold(circle) - colluders(circle))
    total = np.bincount(np.concatenate(contributions), minlength=len(pack.catalogue))
    total += polya_noise(len(total), budget.tally_noise, doses, rng)
    return Counts.of(
        pack.catalogue.keys, total, len(contributions), noise_variance(budget.tally_noise, doses)
    )
