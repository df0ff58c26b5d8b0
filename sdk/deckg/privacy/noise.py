"""Cryptographic randomness, and discrete Laplace noise that can be added a fraction at a time."""

import math
import secrets

import numpy as np

from deckg.arrays import Ints
from deckg.errors import InputError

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
