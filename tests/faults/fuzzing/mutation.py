"""Small changes to a true input: to its values where it is MessagePack or JSON, and to its bytes."""

import json
import math
from contextlib import suppress

import msgspec
import numpy as np

_WORDS = r"""nan inf 1e999 -0 0001 9999 1970 2199 24:00 +23:59 -1440 31.12. 1/2/ UTC GMT+ PM June Mon ../
    \ud800 \u0000 &#0; <![CDATA["""
TOKENS = [*"\"',; \t|\r\n\0[]{}<>&/\\.:-+09eTZ°%\ufeff\u0301٣²年", *_WORDS.split(), "9" * 30, "9" * 5000]
NUMBERS = [0, 1, -1, 2, 255, 256, 2**15, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 0.5, 1e38, 1e308]
VALUES = [*NUMBERS, math.nan, math.inf, None, True, "", [], [[]], [None], {}, *TOKENS]
DTYPES = ["|b1", "|i1", "|u1", "<i2", "<i4", "<u8", "<f2", "<f4", "<f8", ">f4", "|O"]


def mutated(data, rng):
    if rng.random() < 0.75:
        for decode, encode in [(msgspec.msgpack.decode, msgspec.msgpack.encode), (json.loads, _to_json)]:
            with suppress(ValueError, TypeError, OverflowError, RecursionError):
                if isinstance(tree := decode(data), dict | list):
                    return encode(_changed(tree, rng))
    return _spliced(data, rng)


def _to_json(tree):
    return json.dumps(tree).encode()


def _spliced(data, rng):
    start = rng.randint(0, len(data))
    end = rng.choice([start, start + 1, start + rng.randint(0, 12), len(data)])
    piece = data[rng.randint(0, len(data)) :][: rng.randint(0, 40)]
    token = rng.choice(TOKENS).encode()
    return data[:start] + rng.choice([b"", token, token, piece, rng.randbytes(1)]) + data[end:]


def _changed(value, rng):
    if rng.random() < 0.1:
        return rng.choice([*VALUES, [value]])
    match value:
        case [str(dtype), list(shape), bytes(data)] if dtype in DTYPES[:-1]:
            array = _changed_array(np.frombuffer(data, dtype).reshape(shape), rng)
            return [array.dtype.str, array.shape, array.tobytes()]
        case dict() | list() if value:
            key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            if (dice := rng.random()) < 0.05:
                del value[key]
            elif dice < 0.15 and isinstance(value, list):
                value.append(value[key])
            else:
                value[key] = _changed(value[key], rng)
            return value
        case bytes():
            return mutated(value, rng)  # it may be a message itself
        case str():
            return _spliced(value.encode(errors="replace"), rng).decode(errors="replace")
        case int() | float():
            return rng.choice([*NUMBERS, -value, value + 1, value * 1000])
    return rng.choice(VALUES)


def _changed_array(array, rng):
    with np.errstate(all="ignore"):
        odd = np.array(rng.choice([*NUMBERS, math.nan]), np.float64).astype(array.dtype)
        one = array.copy()
        if array.size:
            one.flat[rng.randrange(array.size)] = odd
        shapes = [array[:0], array[1:], array[..., :0], array[..., 1:], array[::-1]] if array.ndim else []
        others = [array[None], array.ravel(), array.astype(rng.choice(DTYPES[:-1])), np.full_like(array, odd)]
    return rng.choice([one, one, one, *shapes, *others])
