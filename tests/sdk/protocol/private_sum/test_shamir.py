import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from deckg.protocol.private_sum.shamir import PRIME, combine, split


def horner(coefficients, x):
    value = 0
    for coefficient in reversed(coefficients):
        value = value * x + coefficient
    return value % PRIME


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 342), st.integers(0, 170), st.integers(0, 1000))
def test_any_threshold_of_shares_gives_the_secret_back(needed, spare, seed):
    rng = np.random.default_rng(seed)
    coefficients = rng.integers(PRIME, size=(needed, 4)).astype(np.uint16)
    shares = split(coefficients, needed + spare)
    assert shares[-1, 0] == horner(coefficients[:, 0].tolist(), needed + spare)
    holders = rng.permutation(needed + spare)[:needed].tolist()
    assert np.array_equal(combine(holders, shares[holders]), coefficients[0])
    assert not np.array_equal(combine(holders[1:], shares[holders[1:]]), coefficients[0])


def test_one_share_of_two_is_uniform_whatever_the_secret():
    for secret in (0, 12345):
        shares = split(np.stack([np.full(PRIME, secret), np.arange(PRIME)]), 3)
        assert all(np.array_equal(np.sort(share), np.arange(PRIME)) for share in shares)
