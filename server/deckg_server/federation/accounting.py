"""The one way out of a member: fixed-point encoding, noise, and the account of what it costs.

Noise is Skellam, the difference of two Poisson draws. It is an integer, members' shares add up to
the same law, and it costs almost exactly what a Gaussian does. See docs/federation.md.
"""

import math
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints
from deckg.errors import PrivacyError
from deckg.privacy.noise import secure_generator
from deckg.protocol.private_sum import colluders
from deckg_server.federation.plan import Privacy
from deckg_server.federation.sums import Contribution, Cost

ORDERS = np.arange(2, 1025)  # of the Rényi divergence; Skellam's bound holds at whole orders
ROUNDING = 0.01  # the most that rounding to integers adds to a sensitivity, as a fraction of it
SKELLAM_EXCESS = 9 / 4  # the extra variance that pays for Skellam's difference from a Gaussian
EXACT_SCALE = 2.0**24


def concentration(privacy: Privacy) -> float:
    """The largest ρ for which Rényi divergences of αρ still give (ε, δ)."""
    conversion = np.log1p(-1 / ORDERS) - np.log(privacy.delta * ORDERS) / (ORDERS - 1)
    return float(np.max((privacy.epsilon - conversion) / ORDERS))


@dataclass(frozen=True)
class Noise:
    privacy: Privacy
    members: int

    @property
    def honest(self) -> int:
        """How many must make a full dose. Each member sees the totals and knows its own noise."""
        return self.members - max(1, colluders(self.members))

    def dose(self, cost: Cost) -> float:
        """The variance that pays `cost`, in the contribution's own units."""
        return (cost.sensitivity * (1 + ROUNDING)) ** 2 / (2 * cost.share * concentration(self.privacy))

    def variance(self, cost: Cost) -> float:
        """Of each entry of a total."""
        return self.dose(cost) * self.members / self.honest


@dataclass(frozen=True, eq=False)
class Encoded:
    integers: Ints  # flat
    scale: float  # how many of them make 1


class Account:
    """One member's budget for one run. `noise` is None where totals are exact."""

    def __init__(self, noise: Noise | None, members: int) -> None:
        self._noise, self._members = noise, members
        self.spent = 0.0  # the share of the budget

    def release(self, contribution: Contribution) -> Encoded:
        if self._noise is None:
            return self._exact(contribution)
        cost, values = contribution.cost, contribution.values.ravel()
        if cost is None or not 0 < cost.share <= 1 + 1e-9 - self.spent:
            raise PrivacyError(f"the budget does not cover the {contribution.purpose}")
        self.spent += cost.share
        # Rounding moves each entry of a difference by at most 1, so its norm by at most √length.
        scale = math.sqrt(len(values)) / (ROUNDING * cost.sensitivity)
        variance = (self._noise.dose(cost) * scale**2 + SKELLAM_EXCESS) / self._noise.honest
        up, down = secure_generator().poisson(variance / 2, (2, len(values)))
        return Encoded(np.rint(values * scale).astype(np.int64) + up - down, scale)

    def _exact(self, contribution: Contribution) -> Encoded:
        scaled = contribution.values.ravel() * EXACT_SCALE
        width = np.int32 if scaled.dtype == np.float32 else np.int64
        limit = np.iinfo(width).max // self._members  # no total may wrap round
        return Encoded(np.rint(scaled.clip(-limit, limit, out=scaled), out=scaled).astype(width), EXACT_SCALE)
