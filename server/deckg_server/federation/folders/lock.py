"""One process at a time in a folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deckg.errors import StoreError


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Two processes on one folder could each answer the same round."""
    with (folder / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"another process is using {folder}") from None
        yield
