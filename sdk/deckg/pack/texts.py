"""A column of strings in one buffer: a city's worth of Python strings would not suit a Pi."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Ints

_END = "\0"


@dataclass(frozen=True)
class Texts:
    data: bytes  # UTF-8, each string followed by a NUL

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Texts":
        return cls("".join(string.replace(_END, " ") + _END for string in strings).encode())

    @cached_property
    def _ends(self) -> Ints:
        return np.flatnonzero(np.frombuffer(self.data, np.uint8) == 0).astype(np.int32)

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, row: int | np.integer) -> str:
        start = self._ends[row - 1] + 1 if row else 0
        return self.data[start : self._ends[row]].decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.data.decode().split(_END)[:-1])

    def containing(self, text: str) -> Ints:
        """The rows in which `text` occurs."""
        needle, found = text.encode(), []
        at = self.data.find(needle)
        while 0 <= at < len(self.data):
            found.append(at)
            at = self.data.find(needle, self.data.index(0, at) + 1)
        return np.searchsorted(self._ends, found)
