from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.errors import PackError
from deckg.pack.format import seal, unseal
from harness.refusals.damage import deflated, signed_pack

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


def test_a_small_pack_may_not_unpack_to_a_large_one():
    with pytest.raises(PackError, match="unpacks to over 5 MiB"):
        unseal(signed_pack(KEY, 1, deflated(b"", b"\0", 20))).open()


def test_a_true_pack_opens_however_repetitive_it_is(pack):
    repetitive = replace(pack, city="a" * (20 << 20))
    assert unseal(seal(repetitive, KEY)).open().city == repetitive.city
