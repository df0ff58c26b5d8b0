"""A circle's tally without the masks, which cancel."""

from collections.abc import Sequence

import numpy as np

from deckg.arrays import Ints
from deckg.pack.format import Pack
from deckg.protocol import circle as circles
from deckg.protocol.disclosures import Counts
from deckg.protocol.noise import Budget


def unmasked_tally(
    pack: Pack,
    contributions: Sequence[Ints],
    circle: int,
    budget: Budget,
    rng: np.random.Generator | Sequence[np.random.Generator],
) -> Counts:
    """The tally of the survivors' contributions in a circle of `circle`.

    From one generator their noise is drawn in one go. From one for each, it is drawn as devices draw it.
    """
    keys, members, epsilon = pack.catalogue.keys, len(contributions), budget.tally_noise
    total = np.bincount(np.concatenate(contributions), minlength=len(keys))
    if isinstance(rng, np.random.Generator):
        total += circles.noise(len(keys), circle, rng, members, epsilon)
    else:
        for own in rng:
            total += circles.noise(len(keys), circle, own, epsilon=epsilon)
    return circles.counts_of(keys, total, circle, members, epsilon)
