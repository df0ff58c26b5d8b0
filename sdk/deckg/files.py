"""Whole files, written so that a power cut leaves either the old or the new one."""

import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from deckg.errors import DiskFullError, InputError, StoreError

_DRAFT = ".deckg-draft-"


def disk_full(path: Path) -> DiskFullError:
    return DiskFullError(
        f"cannot write {path}: the disk is full; nothing stored is lost, so free some space and try again"
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns what the system says about a failed write into a StoreError."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(path) from error
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


def write_atomically(path: Path, data: bytes, *, public: bool = False) -> None:
    with replacing(path, public=public) as file:
        file.write(data)


@contextmanager
def replacing(path: Path, *, public: bool = False) -> Iterator[BinaryIO]:
    """A file that replaces `path` when the block ends. Only its owner can read it, unless it is `public`.

    A kill leaves a hidden draft, which the next write in that folder removes.
    """
    with writing(path):
        _remove_abandoned_drafts(path.parent)
        with _draft(path.parent) as (draft, file):
            yield file
            if public:
                draft.chmod(0o644)
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
        flush(path.parent)


@contextmanager
def _draft(folder: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """It is locked for as long as its writer lives."""
    while True:
        descriptor, name = tempfile.mkstemp(dir=folder, prefix=_DRAFT)
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                with suppress(OSError):  # where nobody can lock, nobody removes a draft either
                    fcntl.flock(file, fcntl.LOCK_EX)
                if draft.exists():  # or another writer came by before it was locked
                    yield draft, file
                    return
        finally:
            draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError), os.fdopen(os.open(draft, os.O_RDWR | os.O_NOFOLLOW)) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


@contextmanager
def locking(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """One holder at a time. Without `wait`, an OSError says that it is held, or that nobody can tell."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if wait:
            with suppress(OSError):  # some network disks lock nothing
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Only its owner can enter it. A file in it is no safer from a power cut than the folder's own name."""
    missing = [one for one in (folder, *folder.parents) if not one.exists()]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for made in missing:
        flush(made.parent)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_at_most(path: Path, limit: int) -> bytes:
    with open_at_most(path, limit) as file:
        return file.read()


@contextmanager
def open_at_most(path: Path, limit: int) -> Iterator[BufferedReader]:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20} MiB")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
