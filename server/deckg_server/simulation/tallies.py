"""A circle's tally without the masks, which cancel."""

from collections.abc import Sequence

import numpy as np

from deckg.arrays import Ints
from deckg.errors import InputError
from deckg.pack.format import Pack
from deckg.protocol import circle
from deckg.protocol.disclosures import Counts
from deckg.protocol.noise import Budget, noise_variance, polya_noise
from deckg.protocol.private_sum import threshold


def unmasked_tally(
    pack: Pack,
    contributions: Sequence[Ints],
    size: int,
    budget: Budget,
    rng: np.random.Generator,
    *,
    trimmed: int | None = None,
    district: int | None = None,
) -> Counts:
    """The tally of the survivors' contributions in a circle of `size`, with their noise drawn in one go.

    All give up their surplus noise, unless only so many are `trimmed`.
    """
    keys, members, epsilon = pack.catalogue.keys, len(contributions), budget.tally_noise
    if trimmed is None and members < threshold(size):
        raise InputError(f"{members} are too few to be all the survivors of a circle of {size}")
    doses = circle.doses(size, members, members if trimmed is None else trimmed)
    total = np.bincount(np.concatenate(contributions), minlength=len(keys))
    total += polya_noise(len(keys), epsilon, doses, rng)
    return Counts.of(keys, total, members, noise_variance(epsilon, doses), district)
