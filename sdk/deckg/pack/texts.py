"""A column of strings in one buffer: a city's worth of Python strings would not suit a Pi."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from deckg.arrays import Ints, Mask

_END = "\0"
_CHUNK = 1 << 18  # bytes
_RUN = 16  # strings


@dataclass(frozen=True)
class Texts:
    data: memoryview  # UTF-8, each string followed by a NUL

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Texts":
        data = bytearray()  # `join` would first make a list of them all
        for string in strings:
            data += (string.replace(_END, " ") + _END).encode()
        return cls(memoryview(bytes(data)))

    @classmethod
    def optional(cls, strings: Iterable[str] = ()) -> "Texts":
        """A column for `get`, which takes no room if all of it is empty."""
        texts = cls.of(strings)
        return texts if len(texts.data) > len(texts) else cls.of(())

    def get(self, row: int) -> str | None:
        return (self[row] or None) if self.data else None

    def blanks(self) -> Mask:
        """(n,) which strings are empty."""
        return np.asarray(np.diff(self._starts()) == 1)

    def numbered(self) -> Ints:
        """(n,) the same number for equal strings, and 0 for an empty one."""
        every = hashes(self)
        distinct = np.unique(every)
        numbers = (distinct.searchsorted(every) + 1).astype(np.min_scalar_type(len(distinct)))
        return np.asarray(numbers * ~self.blanks())

    def _starts(self) -> Ints:
        """(n + 1,)"""
        data = np.frombuffer(self.data, np.uint8)
        ends = (np.flatnonzero(data[at : at + _CHUNK] == 0) + at for at in range(0, len(data), _CHUNK))
        return np.concatenate([[0], *((chunk + 1).astype(np.int32) for chunk in ends)], dtype=np.int32)

    @cached_property
    def _runs(self) -> Ints:
        """Where each run of strings starts, and where the last one ends."""
        return np.concatenate([self._starts()[::_RUN], [len(self.data)]])

    @cached_property
    def _count(self) -> int:
        return len(self.data) - int(np.count_nonzero(np.frombuffer(self.data, np.uint8)))

    def __len__(self) -> int:
        return self._count

    def __add__(self, other: "Texts") -> "Texts":
        return Texts(memoryview(b"".join([self.data, other.data])))

    def __getitem__(self, row: int | np.integer) -> str:
        run, within = divmod(int(row), _RUN)
        strings = self.data[self._runs.item(run) : self._runs.item(run + 1)].tobytes()
        return strings.split(b"\0", within + 1)[within].decode()

    def __iter__(self) -> Iterator[str]:
        for start, end in pairwise([*self._runs[:-1:64].tolist(), len(self.data)]):
            yield from str(self.data[start:end], "utf-8").split(_END)[:-1]

    def check(self, longest: int) -> None:
        """Of a column that came from outside."""
        str(self.data, "utf-8")
        starts = self._starts()
        if starts[-1] != len(self.data) or np.diff(starts).max(initial=0) > longest + 1:
            raise ValueError(f"a text is cut short, or longer than {longest:,} bytes")


def hashes(texts: Iterable[str]) -> Ints:
    """(n,) for comparing columns within one process, where a dictionary would be too large."""
    return np.fromiter(map(hash, texts), np.int64)
