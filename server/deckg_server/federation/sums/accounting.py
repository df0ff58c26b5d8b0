"""The one way out of a member: fixed-point encoding, noise, and the account of what it costs."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints
from deckg.errors import PrivacyError
from deckg.protocol.noise import noise_variance, polya_noise, secure_generator
from deckg.protocol.private_sum import colluders
from deckg_server.federation.sums.contributions import Contribution, PrivacyCost

EXACT_SCALE = 2.0**24


@dataclass(frozen=True)
class Noise:
    epsilon: float  # of the whole run
    members: int

    @property
    def dose(self) -> float:
        """Each member's part of one. Every member sees the totals, and could take its own noise away."""
        return 1 / (self.members - max(1, colluders(self.members)))

    def variance(self, cost: PrivacyCost) -> float:
        """Of each entry of a total."""
        return noise_variance(cost.epsilon / cost.sensitivity, self.dose * self.members)


@dataclass(frozen=True, eq=False)
class Encoded:
    integers: Ints  # flat
    scale: float  # how many of them make 1


class Account:
    """One member's budget for one run. `noise` is None where totals are exact."""

    def __init__(self, noise: Noise | None, members: int) -> None:
        self._noise, self._members = noise, members
        self.spent = 0.0

    def release(self, contribution: Contribution) -> Encoded:
        if self._noise is None:
            return self._exact(contribution)
        cost, values = contribution.cost, contribution.values.ravel()
        if cost is None or self.spent + cost.epsilon + cost.votes > self._noise.epsilon + 1e-9:
            raise PrivacyError(f"the budget does not cover the {contribution.purpose}")
        self.spent += cost.epsilon + cost.votes
        noise = polya_noise(
            len(values), cost.epsilon / cost.sensitivity, self._noise.dose, secure_generator()
        )
        return Encoded(values.astype(np.int64) + noise, 1.0)

    def _exact(self, contribution: Contribution) -> Encoded:
        scaled = contribution.values.ravel() * EXACT_SCALE
        width = np.int32 if scaled.dtype == np.float32 else np.int64
        limit = np.iinfo(width).max // (self._members + 1)  # no total may wrap round
        return Encoded(np.rint(scaled.clip(-limit, limit, out=scaled), out=scaled).astype(width), EXACT_SCALE)
