"""The files of a zip or tar archive, one at a time. Nothing is ever written under a name that it gives."""

import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from deckg.errors import InputError
from deckg.files import writing
from deckg.reading.files import Allowance, File, TemporaryCopy, extension, require_content

MAX_FILES = 200_000  # in one archive


def is_archive(path: File) -> bool:
    return extension(path) in (".zip", ".tgz", ".tar")


def unpack(archive: File, wanted: Callable[[str], bool], scratch: Path) -> Iterator[TemporaryCopy]:
    """Each file with a wanted name. It lies in the folder `scratch` until the next is asked for."""
    require_content(archive)
    allowance = Allowance(archive)
    with _reading(archive):
        for count, (name, size, open_file) in enumerate(_files(archive), 1):
            if count > MAX_FILES:
                raise InputError(f"{archive} has more than the limit of {MAX_FILES:,} files; unpack it first")
            allowance.take(size)  # neither library reads past the size that is stated
            if wanted(name) and (file := open_file()):
                with writing(scratch):
                    copy = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
                with file, copy:
                    for chunk in iter(partial(file.read, 1 << 20), b""):
                        with writing(scratch):
                            copy.write(chunk)
                            copy.flush()
                    yield TemporaryCopy(name, copy.fileno(), archive)


def _files(archive: File) -> Iterator[tuple[str, int, Callable[[], IO[bytes] | None]]]:
    if extension(archive) == ".zip":
        with archive.open("rb") as file, zipfile.ZipFile(file) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, partial(zipped.open, entry)
    else:
        with archive.open("rb") as file, tarfile.open(fileobj=file) as tarred:
            for member in tarred:
                yield member.name if member.isfile() else "", member.size, partial(tarred.extractfile, member)


@contextmanager
def _reading(archive: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError):
        raise InputError(f"{archive} is not a whole archive; download it again") from None
    except RuntimeError:  # zipfile raises it for either cause
        raise InputError(f"{archive} has a password or a rare compression; unpack it first") from None
