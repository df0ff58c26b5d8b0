"""What a device has and what it is waiting for, in words for its owner."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from deckg.circles.member import stored_participation
from deckg.fleet import membership, presence
from deckg.fleet.membership import choices, rest_left
from deckg.home import HomeFolder
from deckg.learner import Learner
from deckg.protocol.calls import Empty
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, Schedule
from deckg.store import check_ins, learning, messages, tallies


@dataclass(frozen=True)
class Circles:
    minimum: int
    networks: tuple[str, ...]  # approved for LAN circles
    rounds: int  # that this device has sent an input to
    tallies: int  # that it holds
    state: str


def read_circles(home: HomeFolder) -> Circles:
    chosen = choices(home.store)
    return Circles(
        chosen.minimum,
        chosen.networks,
        len(messages.rounds(home.store)),
        tallies.number_held(home.store),
        _state(home),
    )


def _state(home: HomeFolder) -> str:
    store, chosen = home.store, choices(home.store)
    if membership.membership(home) is None:
        return "none until this device joins a city"
    if membership.is_revoked(home):
        return "none: the operator has revoked this device"
    parts = [
        part for part in (stored_participation(store, "lan"), stored_participation(store, "server")) if part
    ]
    for part in parts:
        if part.in_circle:
            sent = "its masked input is sent" if part.step >= Step.MASK else "nothing is spent yet"
            return f"in a circle of {part.members} that {part.collector} collects for; {sent}"
    if rest := rest_left(store, Schedule(), time.time()):
        when = f"in about {math.ceil(rest / DAY)} days" if rest > DAY else "which is due within a day"
        return f"resting until the next epoch, {when}"
    if any(part.members >= chosen.minimum for part in parts):
        return f"forming, with {max(part.members for part in parts)} devices so far; nothing is spent yet"
    needs = [f"{part.members} signed up with {part.collector}" for part in parts]
    if not membership.synced(home).count:
        needs.append("the server's circles need a sync first")
    elif not parts:
        needs.append("`deckg run` signs up for one")
    if not chosen.networks:
        needs.append("`deckg circles approve` allows them on this network")
    return (
        f"waiting for {chosen.minimum} devices, and spending nothing until then ({'; '.join(needs)}); "
        "with fewer, `deckg pair` lets devices that you trust learn from each other"
    )


@dataclass(frozen=True)
class Status:
    city: str | None
    pack_version: int | None
    places: int  # in the catalogue
    check_ins: int
    own_places: int
    refined: bool  # on all that the device has now
    name: str | None  # given on joining
    server: str | None
    revoked: bool  # by the operator: it still recommends, but no server or peer talks to it
    online: bool
    syncs: int
    last_sync: str | None  # ISO 8601
    neighbours: int
    paired: int
    tallies: int
    circle: str  # what the device is doing or waiting for


def read_status(home: HomeFolder, learner: Learner) -> Status:
    pack = home.pack() if home.has_pack else None
    visits, own_places = check_ins.counts(home.store)
    member, synced = membership.membership(home), membership.synced(home)
    last_sync = None if synced.at is None else datetime.fromtimestamp(synced.at, UTC).astimezone()
    circles = read_circles(home)
    return Status(
        city=pack.city if pack else None,
        pack_version=pack.version if pack else None,
        places=len(pack.catalogue) if pack else 0,
        check_ins=visits,
        own_places=own_places,
        refined=pack is not None and not learner.is_stale(),
        name=member.name if member else None,
        server=str(membership.server_address(home, member)) if member else None,
        revoked=membership.is_revoked(home),
        online=presence.is_online(home.folder),
        syncs=synced.count,
        last_sync=last_sync.isoformat(timespec="seconds") if last_sync else None,
        neighbours=len(synced.geographic) + len(synced.semantic),
        paired=len(learning.pairings(home.store)),
        tallies=circles.tallies,
        circle=circles.state,
    )


@dataclass(frozen=True)
class Peer:
    name: str
    address: str | None  # None if it cannot be reached now
    paired: bool
    exchanged: bool  # this device holds its gradient
    neighbour: bool  # assigned by the server at the latest sync


def read_peers(home: HomeFolder) -> list[Peer]:
    live = {}
    if membership.membership(home) and presence.is_online(home.folder):
        from deckg.fleet import online_process  # which loads the network

        live = online_process.ask(home, presence.LIVE_PEERS, Empty()).by_name
    paired, exchanged, synced = (
        learning.pairings(home.store),
        learning.gradients(home.store),
        membership.synced(home),
    )
    neighbours = {*synced.geographic, *synced.semantic}
    return [
        Peer(name, live.get(name), name in paired, name in exchanged, name in neighbours)
        for name in sorted({*live, *paired})
    ]
