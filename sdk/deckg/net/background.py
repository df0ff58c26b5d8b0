"""Network code runs on an event loop of its own, in a thread.

So a handshake never stalls the host's loop, and a blocking call made from that loop cannot deadlock.
"""

import asyncio
import logging
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

from deckg.errors import DecKGError

P = ParamSpec("P")
T = TypeVar("T")
Task = Coroutine[Any, Any, None]

log = logging.getLogger("deckg")


def spawn(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run `work` on a new loop. The result comes once that loop's worker threads have ended too."""
    outcome: Future[T] = _uncancellable()

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(work))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="deckg", daemon=True).start()
    return outcome


def blocking(work: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Make a one-off job callable from anywhere, the host's own loop included."""
    return wraps(work)(lambda *args, **kwargs: spawn(work(*args, **kwargs)).result())


@asynccontextmanager
async def in_background(open_service: Callable[[], AbstractAsyncContextManager[T]]) -> AsyncIterator[T]:
    service = BackgroundService(open_service)
    try:
        yield await asyncio.wrap_future(service.started)
    finally:
        await asyncio.wrap_future(service.stop())


class BackgroundService(Generic[T]):
    """Holds an async context manager open. `started` gives its value, or the error of entering it."""

    def __init__(self, open_service: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        self.started: Future[T] = _uncancellable()
        self._stopping: Future[None] = Future()
        self._finished = spawn(self._hold(open_service))

    def stop(self) -> Future[None]:
        self._stopping.cancel()
        return self._finished

    async def _hold(self, open_service: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        try:
            async with open_service() as value:
                self.started.set_result(value)
                await asyncio.wait([asyncio.wrap_future(self._stopping)])
        except Exception as error:
            if self.started.done():
                raise
            self.started.set_exception(error)


@asynccontextmanager
async def running(jobs: Iterable[Task]) -> AsyncIterator[None]:
    """Run `jobs` for as long as the block lasts."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                log.error("a background task had stopped", exc_info=outcome)


async def repeat(
    job: Callable[[], Awaitable[object]],
    seconds: float,
    *,
    wake: asyncio.Event | None = None,
    retry_seconds: float | None = None,
) -> None:
    """Do `job` now, then every `seconds` or when `wake` is set. A lasting failure is logged once."""
    wake, complaint = wake or asyncio.Event(), None
    while True:
        wake.clear()
        try:
            await job()
            complaint = None
        except Exception as error:
            if str(error) != complaint:
                log.warning("%s", error, exc_info=not isinstance(error, DecKGError))
            complaint = str(error)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds if complaint is None else retry_seconds or seconds):
                await wake.wait()


def interruption() -> asyncio.Event:
    """For a command's main loop: set by Ctrl-C, or by the signal with which systemd stops a service."""
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    return interrupted


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    logging.getLogger("zeroconf").setLevel(logging.ERROR)  # it warns, with a traceback, of every lost address


def _uncancellable() -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    return future
