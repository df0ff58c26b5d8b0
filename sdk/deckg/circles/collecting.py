"""A collector on an event loop: it gives `Rounds` a steady clock, and its calls one at a time."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from deckg.circles.collector import Host, Rounds
from deckg.net.background import repeat
from deckg.protocol.certificates import Identity
from deckg.protocol.circle import CircleRequest, Turn
from deckg.protocol.schedule import Epoch, Pace

T = TypeVar("T")


class Collecting:
    def __init__(self, folder: Path, key: bytes, pace: Pace, host: Host) -> None:
        self._rounds, self._pace = Rounds(folder, key, pace, host), pace
        self._busy = asyncio.Lock()  # so that a whole circle's calls take up one worker thread
        self.request_limit = self._rounds.request_limit
        self.has_question_for = self._rounds.has_question_for
        self._boot = time.time() - time.monotonic()
        self._rounds.resume(self._now())

    async def answer(self, device: Identity, request: CircleRequest) -> Turn:
        return await self._in_turn(lambda: self._rounds.answer(device, request, self._now()))

    async def keep_time(self, epoch: Callable[[bool], Epoch | None] = lambda summing: None) -> None:
        """`epoch` is told whether any round is open, and gives the current one."""

        def tick() -> None:
            self._rounds.tick(self._now(), epoch(self._rounds.is_summing()))

        await repeat(lambda: self._in_turn(tick), self._pace.quiet / 2)

    def close(self) -> None:
        self._rounds.close()

    def _now(self) -> float:
        """The wall clock as it was set at the start, so that neither a jump nor a sleep ends a round."""
        return self._boot + time.monotonic()

    async def _in_turn(self, work: Callable[[], T]) -> T:
        async with self._busy:
            return await asyncio.to_thread(work)
