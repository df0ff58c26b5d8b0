"""The server's answers to devices: enrolment, news, the pack, revocations and syncs."""

import asyncio
from collections import Counter

from deckg.errors import PackError
from deckg.net.background import Task, log, repeat
from deckg.net.listener import AnyRoute, Caller, OpenRoute, Route
from deckg.protocol import calls
from deckg.protocol.calls import Application, Assignment, Empty, Enrolment, News, TaggedSync, Versions
from deckg.protocol.certificates import Revocations
from deckg_server.graph.neighbours import district_count
from deckg_server.service.batching import Batching
from deckg_server.service.registry import Registry
from deckg_server.service.served_build import ServedBuild
from deckg_server.service.state import ServerState

RELOAD_SECONDS = 0.5
CALLS_SECONDS = 2  # between writes of who has called
SUMMARY_SECONDS = 60


class DeviceRoutes:
    def __init__(self, state: ServerState) -> None:
        self._state, self._registry = state, state.registry
        # A connection of their own, so that reading goes on while syncs wait for the disk.
        self._writer = state.cleanup.enter_context(Registry(state.registry.city))
        self._syncs = Batching(self._record)
        self._logged: Counter[tuple[str, int]] = Counter()

    def routes(self) -> list[AnyRoute]:
        return [
            OpenRoute(calls.AUTHORITY, self._authority),
            OpenRoute(calls.ENROL, self._enrol),
            Route(calls.NEWS, self._news),
            Route(calls.PACK, self._pack),
            Route(calls.GIVE_PACK, self._take_pack, self._largest_pack),
            Route(calls.REVOCATIONS, self._revocations),
            Route(calls.SYNC, self._sync),
        ]

    def tasks(self) -> list[Task]:
        return [
            repeat(lambda: _read_syncs(self._state.build), SUMMARY_SECONDS),
            repeat(self._reload, RELOAD_SECONDS),
            repeat(lambda: asyncio.to_thread(self._state.epochs.write_calls), CALLS_SECONDS),
            repeat(self._summarise, SUMMARY_SECONDS),
        ]

    async def _authority(self, request: Empty) -> bytes:
        return self._state.authority

    async def _enrol(self, application: Application) -> Enrolment:
        return await asyncio.to_thread(self._registry.enrol, application)

    async def _news(self, caller: Caller, request: calls.NewsRequest) -> News:
        registry, pack = self._registry, self._state.build.pack

        self._state.epochs.note_call(caller.name, request.pack)

        def gather() -> News:
            versions = Versions(pack.version, registry.revocations().version)
            last_sync = registry.last_tag(registry.number(caller))
            tallies = registry.store.revisions()["tallies"]
            epoch, asked = self._state.epochs.current(), self._state.has_question_for(caller.key)
            return News(versions, district_count(pack, registry.size()), last_sync, tallies, epoch, asked)

        return await asyncio.to_thread(gather)

    async def _pack(self, caller: Caller, request: Empty) -> bytes:
        return self._state.build.pack_bytes

    async def _take_pack(self, caller: Caller, pack: bytes) -> Empty:
        await asyncio.to_thread(self._registry.city.adopt, pack)
        return Empty()

    def _largest_pack(self) -> int:
        return min(2 * len(self._state.build.pack_bytes) + (4 << 20), calls.GIVE_PACK.request_limit)

    async def _revocations(self, caller: Caller, offered: Revocations) -> Revocations:
        return await asyncio.to_thread(self._registry.merge, offered)

    async def _sync(self, caller: Caller, sync: TaggedSync) -> Assignment:
        await self._syncs.add((caller, sync))
        return await asyncio.to_thread(lambda: self._state.build.assign(self._registry.number(caller)))

    def _record(self, syncs: list[tuple[Caller, TaggedSync]]) -> None:
        with self._writer.store.transaction():
            for caller, sync in syncs:
                if not self._writer.is_revoked(caller.name):  # while its sync was waiting
                    self._writer.record_sync(self._writer.number(caller), sync)

    async def _reload(self) -> None:
        """A pack that cannot be loaded leaves the last one in force."""
        state = self._state
        if (stamp := state.stamp()) == state.pack_stamp:
            return
        state.pack_stamp = stamp
        build = await asyncio.to_thread(ServedBuild, self._registry)
        if build.pack.version < state.build.pack.version:
            raise PackError(f"the new pack is version {build.pack.version}, older than the one being served")
        await _read_syncs(build)
        state.build = build
        log.info("serving version %d of the pack", build.pack.version)

    async def _summarise(self) -> None:
        """Counts only: no log line says who called, from where, or at what second."""
        if answered := self._state.listener.answered - self._logged:
            counts = (
                f"{count} {call}" + ("" if status == 200 else f" refused with {status}")
                for (call, status), count in sorted(answered.items())
            )
            log.info("in the last minute: %s", ", ".join(counts))
            self._logged += answered


async def _read_syncs(build: ServedBuild) -> None:
    """A little at a time, so that devices are answered in between."""
    while build.unread:
        await asyncio.to_thread(build.read_more)
