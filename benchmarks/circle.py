"""What one sum costs a member in traffic, and its collector in CPU time.

    python -m benchmarks.circle --members 256 --places 169123

The round is as slow as one that succeeds usually gets: the circle forms late, the share and mask steps each
wait out the stragglers, and the last two steps take a third of that. One member is always online, and calls
at the schedule's pauses, by a simulated clock but over real TLS. Every byte of its connections is counted,
from its sign-up until it holds the tally. The headers of TCP and IP are not.
"""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.members import StandIn
from deckg.circles.collector import Result, Rounds
from deckg.net import tls
from deckg.net.dialler import Dialler
from deckg.net.listener import Caller, Listener, Route
from deckg.protocol import certificates
from deckg.protocol.certificates import SERVER_NAME, Identity
from deckg.protocol.circle import CIRCLE, CircleRequest, Turn
from deckg.protocol.link import Address
from deckg.protocol.private_sum import Step, threshold
from deckg.protocol.schedule import Pace, Schedule
from deckg.protocol.tally import KEPT, TALLIES, TALLY, Offer, Stock, Tally, Wish, abridged, restored, wish_for


@dataclass(frozen=True)
class Cost:
    traffic: int  # bytes, both ways, of one member: all of the below
    polling: int  # calls that brought nothing but "wait"
    tally: int  # a full list of tallies, and fetching this one
    calls: int
    collector_seconds: float  # of CPU time, with its round in SQLite


class Catalogue:
    def __init__(self, places: int) -> None:
        self.keys = np.sort(np.random.default_rng(0).integers(2**64, size=places, dtype=np.uint64))

    def __len__(self) -> int:
        return len(self.keys)


class Collector:
    """The `Host` of one round, by a clock that is turned from outside. On a LAN, its tally has witnesses."""

    def __init__(self, folder: Path, city: Ed25519PrivateKey, places: int, pace: Pace, lan: bool) -> None:
        self.now, self.seconds, self.catalogue = 0.0, 0.0, Catalogue(places)
        self.tally: Tally | None = None
        self._city, self._key = (
            city.public_key().public_bytes_raw(),
            Ed25519PrivateKey.generate() if lan else city,
        )
        self.key = self._key.public_key().public_bytes_raw()
        self._certificate = certificates.for_device(city, self.key, "lusab-tirog") if lan else None
        self._rounds = Rounds(folder, self.key, pace, self)

    def close(self) -> None:
        self._rounds.close()

    def turn_to(self, now: float) -> None:
        self.now = now
        self._rounds.tick(now)

    def routes(self) -> list[Route[Any, Any]]:
        circle = Route(CIRCLE, self.answer, self._rounds.request_limit)
        return [circle, Route(TALLIES, self._list), Route(TALLY, self._give)]

    async def admit(self, certificate: bytes) -> Identity:
        return certificates.identify(certificate, self._city)

    async def answer(self, device: Identity, request: CircleRequest) -> Turn:
        started = time.process_time()
        turn = self._rounds.answer(device, request, self.now)
        self.seconds += time.process_time() - started
        return turn

    async def _list(self, caller: Caller, offer: Offer) -> Stock:
        assert self.tally is not None
        return Stock((self.tally.verify(self._city, ()),) * KEPT)

    async def _give(self, caller: Caller, wish: Wish) -> Tally:
        assert self.tally is not None
        return abridged(self.tally, wish, self.catalogue.keys)

    def pack(self) -> Any:
        return SimpleNamespace(version=1, catalogue=self.catalogue)

    def revoked(self) -> set[str]:
        return set()

    def devices(self) -> int:
        return 10**6

    def welcomes(self, device: Identity) -> bool:
        return True

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]:
        return [list(devices)]

    def publish(self, result: Result) -> None:
        attestation = result.attestation(self._certificate) if self._certificate else None
        self.tally = Tally.signed(self._key, result.proof, result.counts, attestation)


@asynccontextmanager
async def metered(target: Address, sizes: list[int]) -> AsyncIterator[Address]:
    """A relay to `target`, which notes the bytes of each connection."""

    async def relay(*near: Any) -> None:
        number, far = len(sizes), await asyncio.open_connection(target.host, target.port)
        sizes.append(0)

        async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer):
                while data := await reader.read(1 << 16):
                    sizes[number] += len(data)
                    writer.write(data)

        await asyncio.gather(copy(near[0], far[1]), copy(far[0], near[1]), return_exceptions=True)

    async with await asyncio.start_server(relay, "127.0.0.1") as server:
        yield Address("127.0.0.1", server.sockets[0].getsockname()[1])


def measure(members: int = 256, places: int = 169_123, *, lan: bool = False) -> Cost:
    city, pace = Ed25519PrivateKey.generate(), Schedule().lan if lan else Schedule().server
    pace = replace(pace, silence=np.inf)  # in a slow round, answers keep coming
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Collector(Path(folder), city, places, pace, lan)) as collector,
    ):
        return asyncio.run(_measure(city, collector, members, pace))


async def _measure(city: Ed25519PrivateKey, collector: Collector, members: int, pace: Pace) -> Cost:
    keys, root = collector.catalogue.keys, certificates.authority(city)
    watched, *others = (StandIn(city, collector.key, 1, len(keys)) for _ in range(members))
    listener = Listener(
        tls.for_listening(root, certificates.throwaway(city, SERVER_NAME)), collector.admit, 48
    )
    sizes: list[int] = []
    polls = []
    async with (
        listener.listening("127.0.0.1", 0, collector.routes()) as address,
        metered(address, sizes) as relay,
        Dialler() as dialler,
    ):
        call = partial(dialler.call, relay, tls.for_server(root, watched.credentials), SERVER_NAME)
        slow, since, longest = _slow_round(collector, others, pace), 0.0, 0.0
        others_due, due = await anext(slow), 0.0
        while watched.answered is not Step.DONE:
            while others_due < due:
                collector.turn_to(others_due)
                others_due = await anext(slow, np.inf)
            collector.turn_to(due)
            answering = watched.request.answer is not None
            watched.hear(await call(CIRCLE, watched.request))
            if watched.request.answer is not None:
                since, longest = due, max(longest, due - since)
                continue
            if not answering and sizes[1:]:
                polls.append(len(sizes) - 1)
            due += pace.pause(due - since, longest)
        listing = (await call(TALLIES, Offer())).listings[0]
        if restored(await call(TALLY, wish_for(listing.id, keys)), keys) != collector.tally:
            raise RuntimeError("the tally did not arrive whole")
    return Cost(sum(sizes), sum(sizes[i] for i in polls), sum(sizes[-2:]), len(sizes), collector.seconds)


async def _slow_round(collector: Collector, others: list[StandIn], pace: Pace) -> AsyncIterator[float]:
    """Plays the other members. Yields the time at which it wants to go on."""

    async def take_turns(some: list[StandIn]) -> None:
        for other in some:
            other.hear(await collector.answer(other.identity, other.request))
            if other.request.answer is not None:
                other.hear(await collector.answer(other.identity, other.request))

    await take_turns(others)
    yield collector.now + pace.gather * 0.99
    await take_turns(others)
    yield collector.now + pace.gather * 0.02
    for _ in (Step.SHARE, Step.MASK):
        await take_turns(others[1:])
        yield collector.now + pace.stragglers * 0.99
        await take_turns(others[:1])
    for _ in (Step.CONFIRM, Step.UNMASK):
        yield collector.now + pace.stragglers / 3
        await take_turns(others[: threshold(len(others) + 1)])


@click.command()
@click.option("--members", default=256, type=click.IntRange(4, 256))
@click.option("--places", default=169_123)
@click.option("--lan", is_flag=True, help="By a LAN's schedule, in place of the server's.")
def main(members: int, places: int, lan: bool) -> None:
    cost = measure(members, places, lan=lan)
    click.echo(f"one member: {cost.traffic / 1e6:.2f} MB in {cost.calls} calls")
    click.echo(f"of which {cost.polling / 1e6:.2f} MB to wait, and {cost.tally / 1e6:.2f} MB for the tally")
    click.echo(f"the collector: {cost.collector_seconds:.1f} s")


if __name__ == "__main__":
    main()
