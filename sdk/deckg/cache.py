"""Values that are slow to work out, kept in memory or in files that every process maps into memory.

A file is its arrays, a MessagePack message that points at them, and a trailer. If it is missing, stale or
damaged, the value is worked out again. It may be deleted or replaced while in use, but not overwritten in
place. Only public data may go into one, since forgetting a place does not reach these files.
"""

import hashlib
import mmap
import os
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec
import numpy as np

from deckg.arrays import Array
from deckg.errors import StoreError
from deckg.files import replacing

T = TypeVar("T")

FORMAT = 1
ALIGNMENT = 64
SPARE_BYTES = 64 << 20  # the last of a disk is for check-ins
_TRAILER = struct.Struct("<Q32s")  # where the message starts, and the stamp; then a CRC-32 of all before
_CHUNK = 1 << 18


class Cached(Generic[T]):
    """A value that is worked out again only when the state that it was made from has changed."""

    def __init__(self) -> None:
        self._entry: tuple[object, T] | None = None

    def get(self, state: object, load: Callable[[], T]) -> T:
        entry = self._entry
        if entry is None or entry[0] != state:
            entry = None  # or `load` could not let go of it
            self._entry = entry = (state, load())
        return entry[1]

    def clear(self) -> None:
        self._entry = None


def kept(path: Path, sources: object, kind: type[T], make: Callable[[], T]) -> T:
    """What `make` gives. `sources` must identify all that it reads."""
    stamp = hashlib.sha256(msgspec.msgpack.encode([FORMAT, _CODE, sources])).digest()
    with suppress(OSError, ValueError):
        return _read(path, stamp, kind)
    value = make()
    with suppress(OSError, ValueError, StoreError):
        _write(path, stamp, value)
        return _read(path, stamp, kind)  # mapped pages are shared, and the system can take them back
    return value


def _digest_of_code() -> bytes:
    """Another release may work things out otherwise, such as which categories are sensitive."""
    digest, found = hashlib.sha256(), _files_in(files("deckg"))
    for file in found:
        digest.update(file.read_bytes())
    if not any(file.name in ("cache.py", "cache.pyc") for file in found):
        return os.urandom(32)  # code that cannot be read, as in a frozen app, trusts no other process's files
    return digest.digest()


def _files_in(folder: Traversable) -> list[Traversable]:
    """The code and its tables, in a folder or a zip."""
    found: list[Traversable] = []
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc", ".npy", ".words")):
            found.append(entry)
        elif entry.name != "__pycache__" and entry.is_dir():
            found += _files_in(entry)
    return found


_CODE = _digest_of_code()  # now, since an upgrade may replace the files while this process runs


def _write(path: Path, stamp: bytes, value: object) -> None:
    parts: list[bytes | memoryview] = []
    size = 0

    def set_aside(array: Array) -> object:
        nonlocal size
        start, padding = size, -array.nbytes % ALIGNMENT
        parts.extend([array.ravel().data, bytes(padding)])
        size += array.nbytes + padding
        return array.dtype.str, array.shape, start

    message = msgspec.msgpack.encode(value, enc_hook=set_aside)
    disk = os.statvfs(path.parent)
    if disk.f_bavail * disk.f_frsize < size + len(message) + SPARE_BYTES:
        raise StoreError(f"there is no room for {path}")
    checksum = 0
    with replacing(path) as file:
        for part in (*parts, message, _TRAILER.pack(size, stamp)):
            checksum = zlib.crc32(part, checksum)
            file.write(part)
        file.write(checksum.to_bytes(4, "little"))


def _read(path: Path, stamp: bytes, kind: type[T]) -> T:
    with path.open("rb") as file:
        end = file.seek(-_TRAILER.size - 4, os.SEEK_END)
        start, found = _TRAILER.unpack(file.read(_TRAILER.size))
        if found != stamp or not _is_whole(file):
            raise ValueError("stale or damaged")
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def in_place(_: type, pointer: Any) -> Array:
        dtype, shape, offset = pointer
        return np.ndarray(shape, dtype, mapping, offset)

    value = msgspec.msgpack.decode(memoryview(mapping)[start:end], type=kind, dec_hook=in_place)
    mapping.madvise(mmap.MADV_DONTNEED)  # the value's own checks have paged in much that is never used
    return value


def _is_whole(file: BinaryIO) -> bool:
    file.seek(0)
    checksum = 0
    while chunk := file.read(_CHUNK):
        checksum = zlib.crc32(chunk, checksum)
    return checksum == 0x2144DF1C  # what any bytes followed by their own CRC-32 give
