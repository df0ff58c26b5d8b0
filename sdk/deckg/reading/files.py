"""Opening a user's file, so that whatever goes wrong with it becomes a one-line error."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from deckg.errors import InputError

MAX_INFLATION = 200  # of a gzipped file beyond its first 16 MiB; real ones stay under 50


class _Gzip(gzip.GzipFile):
    """Text is read through `read1`, and bytes through `read`."""

    def __init__(self, path: Path) -> None:
        self._path, self._room = path, (16 << 20) + MAX_INFLATION * path.stat().st_size
        super().__init__(path)

    def read(self, size: int | None = -1) -> bytes:
        return self._counted(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._counted(super().read1(size))

    def _counted(self, data: bytes) -> bytes:
        self._room -= len(data)
        if self._room < 0:
            raise InputError(f"{self._path} unpacks to over {MAX_INFLATION} times its size; unpack it first")
        return data


def extension(path: Path) -> str:
    """The lower-case extension that names the format: ".csv" for "Places.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open a file, gzipped if its name says so."""
    try:
        with _Gzip(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if not file.peek(1):
                raise InputError(f"{path} is empty")
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in Excel)') from None


def require_content(path: Path) -> None:
    """Refuse a file that is missing or empty, before a parser gives a less helpful reason."""
    with open_bytes(path):
        pass
