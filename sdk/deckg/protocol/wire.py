"""Bytes on the wire: MessagePack for structure, Ed25519 for signatures."""

from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from deckg.errors import ProtocolError

T = TypeVar("T")


def encode(message: object) -> bytes:
    return msgspec.msgpack.encode(message)


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    """Parse and validate one message."""
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ProtocolError(f"malformed {kind.__name__} message: {error}") from error


def sign(key: Ed25519PrivateKey, purpose: str, payload: bytes) -> bytes:
    """Sign `payload` so that the signature is worthless for any other purpose."""
    return key.sign(_labelled(purpose, payload))


def verify(public_key: bytes, purpose: str, payload: bytes, signature: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, _labelled(purpose, payload))
    except (InvalidSignature, ValueError) as error:
        raise ProtocolError(f"the signature on the {purpose} is wrong") from error


def _labelled(purpose: str, payload: bytes) -> bytes:
    return f"deckg/1/{purpose}\0".encode() + payload
