"""The keys that members agree on, and the ChaCha20 streams that they expand into masks."""

from collections.abc import Iterable

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from deckg.arrays import Ints
from deckg.errors import ProtocolError

CHUNK_BYTES = 1 << 17  # a chunk of the vector and of a mask fit in a Pi's cache together

Mask = tuple[bytes, bool]
"""A stream's key, and whether the stream is added or subtracted."""


def derive(secret: bytes, label: str, scope: bytes = b"") -> bytes:
    return HKDF(SHA256(), 32, salt=None, info=f"deckg/1/sum/{label}\0".encode() + scope).derive(secret)


def exchange_key(secret: bytes) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(derive(secret, "exchange key"))


def public_half(secret: bytes) -> bytes:
    return exchange_key(secret).public_key().public_bytes_raw()


def agree(own: X25519PrivateKey, other: bytes) -> bytes:
    try:
        return own.exchange(X25519PublicKey.from_public_bytes(other))
    except ValueError as error:
        raise ProtocolError("a member advertised a key that gives no shared secret") from error


def pair_mask(own: X25519PrivateKey, other: bytes, scope: bytes, *, first: bool) -> Mask:
    """What one of a pair adds and the other subtracts; `first` is true for the earlier in the roster."""
    return derive(agree(own, other), "pair mask", scope), first


def self_mask(seed: bytes, scope: bytes, *, add: bool) -> Mask:
    return derive(seed, "self mask", scope), add


def commitment(seed: bytes) -> bytes:
    return derive(seed, "commitment")


def stream(key: bytes) -> CipherContext:
    # Each key yields one stream, so the nonce can be fixed.
    return Cipher(algorithms.ChaCha20(key, bytes(16)), None).encryptor()


def apply_masks(vector: Ints, masks: Iterable[Mask]) -> None:
    """Add or subtract each mask in place, modulo the range of `vector`'s unsigned type."""
    streams = [(stream(key), np.add if add else np.subtract) for key, add in masks]
    zeros, buffer = memoryview(bytes(CHUNK_BYTES)), bytearray(CHUNK_BYTES)
    entries = np.frombuffer(buffer, vector.dtype)
    for start in range(0, len(vector), len(entries)):
        chunk = vector[start : start + len(entries)]
        source, mask = zeros[: chunk.nbytes], entries[: len(chunk)]
        for cipher, operation in streams:
            cipher.update_into(source, buffer)
            operation(chunk, mask, out=chunk)
