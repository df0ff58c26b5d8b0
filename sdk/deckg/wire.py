"""Bytes on the wire: MessagePack for structure, Ed25519 for signatures."""

from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Meta, Raw, inspect

from deckg.errors import ProtocolError

T = TypeVar("T")

# An array travels as (dtype, shape, bytes). Only plain little-endian numbers are let in.
_Array = tuple[str, Annotated[tuple[int, ...], Meta(max_length=8)], memoryview]
_DTYPES = frozenset({"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"})


def encode(message: object) -> bytes:
    return msgspec.msgpack.encode(message, enc_hook=_from_array)


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    """Parse and validate one message."""
    try:
        # msgspec builds whatever stands in an array's place before `_to_array` can refuse it, and a byte
        # can become a dict of 72. So a first pass, which copies nothing, checks that arrays stand there.
        if (outline := _outline_of(kind)) is not Raw:  # type: ignore[arg-type]
            msgspec.msgpack.decode(data, type=outline)
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_to_array)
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


@cache
def _outline_of(kind: type) -> Any:
    return _outline(inspect.type_info(kind))


def _outline(kind: inspect.Type) -> Any:
    """A type that reads the arrays in a record's fields as they travel; `Raw` if there are none."""
    match kind:
        case inspect.CustomType():
            return _Array
        case inspect.UnionType((inner, inspect.NoneType())) if (outline := _outline(inner)) is not Raw:
            return outline | None
        case inspect.DataclassType() | inspect.StructType(array_like=False):
            fields = [(field.name, _outline(field.type), None) for field in kind.fields]
            if holders := [field for field in fields if field[1] is not Raw]:
                return msgspec.defstruct("Outline", holders)
    return Raw


def _from_array(value: object) -> object:
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"cannot encode {type(value).__name__}")
    return value.dtype.str, value.shape, value.tobytes()


def _to_array(_: type, value: Any) -> object:
    dtype, shape, data = value
    if dtype not in _DTYPES:
        raise ValueError("unsupported array type")
    return np.frombuffer(data, dtype).reshape(shape)
