"""Opening a user's file, so that whatever goes wrong with it becomes a one-line error."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from deckg.errors import InputError


def extension(path: Path) -> str:
    """The lower-case extension that names the format: ".csv" for "Places.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if the name says so."""
    opener = gzip.open if path.suffix.lower() == ".gz" else io.open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in Excel)') from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def require_content(path: Path) -> None:
    """Refuse a file that is missing or empty, before a parser gives a less helpful reason."""
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if empty:
        raise InputError(f"{path} is empty")
