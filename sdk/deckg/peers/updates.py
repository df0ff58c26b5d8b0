"""Newer packs and revocations. Both are signed, so it does not matter who brings them."""

import asyncio
from typing import Protocol

from deckg.errors import PackError
from deckg.home import Home
from deckg.model import Model
from deckg.pack.format import unseal
from deckg.peers import membership
from deckg.peers.background import log
from deckg.protocol import calls
from deckg.protocol.calls import Call, Empty, Q, R, Versions


class Source(Protocol):
    async def __call__(self, call: Call[Q, R], request: Q, /) -> R: ...


async def catch_up(
    home: Home, model: Model, source: Source, offered: Versions, fetch: Call[Empty, bytes]
) -> None:
    held = await asyncio.to_thread(membership.versions, home)
    if offered.revocations != held.revocations:
        theirs = await source(calls.REVOCATIONS, await asyncio.to_thread(membership.revocations, home))
        await asyncio.to_thread(membership.take_revocations, home, model, theirs)
    if offered.pack > held.pack:
        await asyncio.to_thread(_install, home, await source(fetch, Empty()), held.pack)


def _install(home: Home, data: bytes, held: int) -> None:
    if unseal(data).version <= held:
        raise PackError("the pack that was offered as newer is not")
    log.info("installed version %d of the pack", home.install(data).version)
