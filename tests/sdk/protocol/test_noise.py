import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from scipy import stats

from deckg.errors import InputError
from deckg.protocol.noise import keyed_generator, noise_variance, polya_noise, secure_generator

KEY = bytes(range(32))


def fits_discrete_laplace(draws, epsilon):
    edges = np.arange(-3, 3)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    expected = np.diff([0, *stats.dlaplace.cdf(edges, epsilon), 1]) * len(draws)
    return stats.chisquare(seen, expected).pvalue > 1e-3


def test_the_stream_is_chacha20_under_the_whole_key():
    reference = Cipher(algorithms.ChaCha20(KEY, bytes(16)), None).encryptor().update(bytes(256))
    assert keyed_generator(KEY).bytes(256) == reference


def test_secure_generators_differ():
    assert secure_generator().bytes(16) != secure_generator().bytes(16)


@pytest.mark.parametrize("epsilon", [0.2, 2])
@pytest.mark.parametrize("members", [1, 12, 86])
def test_shares_add_up_to_one_dose_of_discrete_laplace(epsilon, members):
    rng = keyed_generator(KEY)
    total = sum(polya_noise(200_000, epsilon, 1 / members, rng) for _ in range(members))
    assert fits_discrete_laplace(total, epsilon)


def test_a_tenth_less_noise_is_noticed():
    assert not fits_discrete_laplace(polya_noise(200_000, 2, 0.9, keyed_generator(KEY)), 2)


@pytest.mark.parametrize("doses", [0, 0.05, 3, 128])
def test_variance_is_as_stated(doses):
    draws = polya_noise(400_000, 1, doses, keyed_generator(KEY))
    assert draws.var() == pytest.approx(noise_variance(1, doses), rel=0.05)


@pytest.mark.parametrize(("epsilon", "doses"), [(0, 1), (np.nan, 1), (np.inf, 1), (1, -1), (1, np.nan)])
def test_senseless_parameters_are_refused(epsilon, doses):
    with pytest.raises(InputError):
        polya_noise(1, epsilon, doses, secure_generator())
