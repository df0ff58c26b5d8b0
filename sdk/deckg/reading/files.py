"""Opening a user's file, so that whatever goes wrong with it becomes a one-line error."""

import codecs
import errno
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from deckg.errors import InputError

MAX_INFLATION = 200  # of a packed file beyond its first 16 MiB; real ones stay under 50

# Offered more, detection takes a few accents for Chinese or Polish.
_SAVED_BY_WINDOWS = ["utf_16", "cp1252"]
_MESS = 0.8  # that a text may show; the default is for prose, and refuses some tables


@dataclass(frozen=True)
class TemporaryCopy:
    """An upload or a file of an archive. It is read as a `Path` is, but no kill can leave it on the disk."""

    name: str
    descriptor: int  # of a file that is in no folder
    archive: "File | None" = None

    def __str__(self) -> str:
        return f"{self.archive}/{self.name}" if self.archive else self.name

    def is_dir(self) -> bool:
        return False

    def stat(self) -> os.stat_result:
        return os.fstat(self.descriptor)

    def open(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(_Cursor(self.descriptor))


File = Path | TemporaryCopy


class _Cursor(io.RawIOBase):
    """One of several readers of a descriptor, each at its own offset."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = (0, self._offset, os.fstat(self._descriptor).st_size)[whence]
        if start + offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._offset = start + offset
        return self._offset

    def readinto(self, buffer: Any) -> int:
        self._offset += (count := os.preadv(self._descriptor, [buffer], self._offset))
        return count


class Allowance:
    """What is left of the bytes that a packed file may unpack to."""

    def __init__(self, path: File) -> None:
        self._path, self._left = path, (16 << 20) + MAX_INFLATION * path.stat().st_size

    def take(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise InputError(f"{self._path} unpacks to over {MAX_INFLATION} times its size; unpack it first")


class _Gzip(gzip.GzipFile):
    """Text is read through `read1`, and bytes through `read`."""

    def __init__(self, packed: io.BufferedReader, allowance: Allowance) -> None:
        self._allowance = allowance
        super().__init__(fileobj=packed)

    def read(self, size: int | None = -1) -> bytes:
        self._allowance.take(len(data := super().read(size)))
        return data

    def read1(self, size: int = -1) -> bytes:
        self._allowance.take(len(data := super().read1(size)))
        return data


def extension(path: File | str) -> str:
    """The lower-case extension that names the format: ".csv" for "Places.CSV.gz"."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: File) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open a file, gzipped if its name says so."""
    try:
        with path.open("rb") as stored:
            file = _Gzip(stored, Allowance(path)) if path.name.lower().endswith(".gz") else stored
            if not file.peek(1):
                raise InputError(f"{path} is empty")
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


@contextmanager
def open_text(path: File) -> Iterator[TextIO]:
    try:
        encoding = _encoding(path)
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise InputError(
            f'{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 ("CSV UTF-8" in Excel)'
        ) from None


def _encoding(path: File) -> str:
    """Going by the first stretch that is not plain ASCII.

    Valid UTF-8 is not put to charset-normalizer, which takes some of it, such as "№1", for Windows-1252.
    """
    with open_bytes(path) as file:
        sample = next((part for part in iter(partial(file.read, 1 << 16), b"") if not part.isascii()), b"")
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf_8")().decode(sample + file.read(4))
            return "utf_8_sig"

    from charset_normalizer import from_bytes

    if (match := from_bytes(sample, cp_isolation=_SAVED_BY_WINDOWS, threshold=_MESS).best()) is None:
        raise UnicodeError
    return match.encoding


def require_content(path: File) -> None:
    """Refuse a file that is missing or empty, before a parser gives a less helpful reason."""
    with open_bytes(path):
        pass
