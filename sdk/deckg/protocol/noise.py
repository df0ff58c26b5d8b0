"""How a place's ε is shared out, and the noise that each share buys."""

import math
import secrets
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.errors import InputError


@dataclass(frozen=True)
class Budget:
    vote: float = 0.75
    decoys: float = 0.25
    tally: float = 3.0
    # A circle's members make its noise together, so this is the same on every device.
    # An owner who wants less gets it from `inclusion`.
    tally_noise: float = 3.0

    @property
    def total(self) -> float:
        return self.vote + self.decoys + self.tally

    def inclusion(self, prices: Floats | float) -> Floats:
        """The chance of putting a place into a tally that turns `tally_noise` into the ε that it pays."""
        return np.asarray(np.expm1(prices) / np.expm1(self.tally_noise))

    def without_vote(self) -> "Budget":
        """With one district there is nothing to vote on, so the vote's share goes to the tally."""
        usual = Budget()
        noise = self.tally_noise * (usual.tally + usual.vote) / usual.tally
        return Budget(0.0, self.decoys, self.tally + self.vote, noise)

    def lowered(self, total: float) -> "Budget":
        if not 0 <= total <= self.total:
            raise InputError(f"ε must be between 0 and {self.total:g}, not {total:g}")
        share = total / self.total
        return Budget(self.vote * share, self.decoys * share, self.tally * share, self.tally_noise)


KEY_BYTES = 32


def secure_generator() -> np.random.Generator:
    """A generator whose past and future draws cannot be told from the ones that were seen."""
    return keyed_generator(secrets.token_bytes(KEY_BYTES))


def keyed_generator(key: bytes) -> np.random.Generator:
    """The same ChaCha20 stream for the same 32 bytes; as secret as they are."""
    from randomgen import ChaCha  # slow to import, and recommending needs no noise

    if len(key) != KEY_BYTES:
        raise InputError(f"a generator's key has {KEY_BYTES} bytes, not {len(key)}")
    return np.random.Generator(ChaCha(key=int.from_bytes(key, "little"), rounds=20))


def polya_noise(length: int, epsilon: float, doses: float, rng: np.random.Generator) -> Ints:
    """`doses` doses of discrete Laplace noise, (length,) int64.

    One dose has P(k) ∝ exp(-ε|k|) and makes a count ε-differentially private. Doses add up: the sum
    of independent draws is distributed like one draw of their total, whole or not.
    """
    if not (0 < epsilon < math.inf and 0 <= doses < math.inf):
        raise InputError(f"noise needs ε above 0 and no negative dose, not ε {epsilon} and {doses} doses")
    return _polya(length, epsilon, doses, rng) - _polya(length, epsilon, doses, rng)


@dataclass(frozen=True, eq=False)
class Jumps:
    """`polya_noise` as a Poisson number of logarithmic jumps, up or down.

    Those whose lot is below s are s of the doses, and independent of the others (Poisson thinning).
    So the others can be made public, and those doses stay as secret as they were.
    """

    rows: Ints  # (n,) int32
    sizes: Ints  # (n,) int16
    lots: Floats  # (n,) uniform from 0 to 1

    @classmethod
    def draw(cls, length: int, epsilon: float, doses: float, rng: np.random.Generator) -> "Jumps":
        count = rng.poisson(-2 * doses * math.log(-math.expm1(-epsilon)) * length)
        sizes = rng.logseries(math.exp(-epsilon), count) * (2 * rng.integers(2, size=count) - 1)
        return cls(
            rng.integers(length, size=count, dtype=np.int32), sizes.astype(np.int16), rng.random(count)
        )

    def total(self, length: int, from_lot: float = 0) -> Ints:
        """(length,) the sum of the jumps whose lot is at least `from_lot`."""
        total, chosen = np.zeros(length, np.int32), self.lots >= from_lot
        np.add.at(total, self.rows[chosen], self.sizes[chosen])
        return total


def noise_variance(epsilon: float, doses: float) -> float:
    """The variance of one entry of `polya_noise`."""
    return 2 * doses * math.exp(-epsilon) / math.expm1(-epsilon) ** 2


def _polya(length: int, epsilon: float, doses: float, rng: np.random.Generator) -> Ints:
    """Negative binomial draws with a real shape, `doses`, and ratio exp(-ε)."""
    stop = -math.expm1(-epsilon)
    rate = -doses * math.log(stop)
    if rate > 1:
        return rng.negative_binomial(doses, stop, length)
    # The same law is a Poisson number of logarithmic jumps, and nearly every entry has none.
    draws = np.zeros(length, np.int64)
    if jumps := rng.poisson(rate * length):
        np.add.at(draws, rng.integers(length, size=jumps), rng.logseries(math.exp(-epsilon), jumps))
    return draws
