"""A run's stored messages, from which it resumes."""

from pathlib import Path
from typing import TypeVar

from deckg import wire
from deckg.errors import ProtocolError, StoreError
from deckg.files import write_atomically

T = TypeVar("T")

FORMAT = 1


class Journal:
    """One file for each name. Without a folder, as in a simulation, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def put(self, name: str, value: object) -> None:
        if self._folder:
            write_atomically(self._folder / name, bytes([FORMAT]) + wire.encode(value))

    def get(self, name: str, kind: type[T]) -> T | None:
        if not self._folder or not (path := self._folder / name).exists():
            return None
        try:
            data = memoryview(path.read_bytes())
            if data[:1] != bytes([FORMAT]):
                raise StoreError(f"{path} is damaged, or is from a newer release")
            return wire.decode(data[1:], kind)
        except (OSError, ProtocolError) as error:
            raise StoreError(f"cannot read {path}: {error}") from error
