"""How much of a listener its callers may take: calls, connections and large requests."""

import asyncio
import socket
import time
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from deckg.net.dialler import RefusedError

BURST = 2000  # what one caller may spend at once, in the units of `Call.cost`
RATE = 50  # and then each second
GRACE_SECONDS = 30  # a full listener drops its oldest connection after this long
SHARE = 16  # connections that one address may keep in a full listener
UPLOAD_BYTES = 64 << 10  # a request over this size is an upload
UPLOADS = 4  # at once, from one device
TURN_SECONDS = 20  # for which an upload waits for those before it
_CALLERS_REMEMBERED = 65_536


class RateLimit:
    """A token bucket for each caller, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def allows(self, caller: str, cost: int, now: float) -> bool:
        full_at = max(self._full_at.get(caller, now), now) + cost / RATE
        if full_at > now + BURST / RATE:
            return False
        self._full_at[caller] = full_at
        self._full_at.move_to_end(caller)
        if len(self._full_at) > _CALLERS_REMEMBERED:
            self._full_at.popitem(last=False)
        return True


class Room:
    """The open connections. One address may fill the room, but gives way as soon as another comes."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._opened: dict[socket.socket, tuple[str, float]] = {}  # from where and when, the oldest first

    async def takes(self, connection: socket.socket, host: str) -> bool:
        """Waits for a place, unless `host` has its share already."""
        while self._is_full():
            await asyncio.sleep(0)  # a flood must not starve the calls in progress
            held = Counter(host for host, _ in self._opened.values())
            [(greediest, most)] = held.most_common(1)
            oldest, (_, since) = next(iter(self._opened.items()))
            if most > SHARE > held[host]:
                self._drop(next(one for one, (origin, _) in self._opened.items() if origin == greediest))
            elif time.monotonic() - since > GRACE_SECONDS:
                self._drop(oldest)
            elif held[host] >= SHARE:
                return False
            else:
                await asyncio.sleep(0.05)
        self._opened[connection] = host, time.monotonic()
        return True

    def clear(self) -> None:
        for connection in list(self._opened):
            self._drop(connection)

    def _is_full(self) -> bool:
        if len(self._opened) >= self._size:
            self._opened = {one: origin for one, origin in self._opened.items() if one.fileno() >= 0}
        return len(self._opened) >= self._size

    def _drop(self, connection: socket.socket) -> None:
        """Its transport notices, and closes it."""
        del self._opened[connection]
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Uploads:
    """Large requests take turns, and wait unread: a whole circle's masked inputs may come at once."""

    def __init__(self, turns: int) -> None:
        self._turns = asyncio.Semaphore(turns)
        self._senders: list[str] = []

    @asynccontextmanager
    async def holding(self, caller: str, length: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            if length > UPLOAD_BYTES:
                if self._senders.count(caller) >= UPLOADS:
                    raise RefusedError("too many large requests at once", 429)
                self._senders.append(caller)
                held.callback(self._senders.remove, caller)
                with suppress(TimeoutError):  # or a slow sender would keep everyone out
                    async with asyncio.timeout(TURN_SECONDS):
                        await held.enter_async_context(self._turns)
            yield
