"""Let writes that arrive together share one flush of the disk."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Batching(Generic[T]):
    """Items that come while one batch is written make up the next. `write` may be given an item again."""

    def __init__(self, write: Callable[[list[T]], None]) -> None:
        self._write = write
        self._open: list[T] = []
        self._writing = asyncio.Lock()

    async def add(self, item: T) -> None:
        """Returns once `item` is written. The first of a batch to get its turn writes for all."""
        batch = self._open
        batch.append(item)
        async with self._writing:
            if batch is self._open:
                self._open = []
            if batch:  # after a failure it is still full, so each caller tries, and hears of its own failure
                await asyncio.to_thread(self._write, batch.copy())
                batch.clear()
