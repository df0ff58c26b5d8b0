"""Where a device stands with circles, in words for its owner."""

import math
import time
from dataclasses import dataclass

from deckg.home import Home
from deckg.peers import membership
from deckg.peers.circles.choices import choices, own_rounds, rest_left
from deckg.peers.circles.seat import stored_seat
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, Schedule


@dataclass(frozen=True)
class Circles:
    minimum: int
    networks: tuple[str, ...]  # approved for LAN circles
    rounds: int  # that this device has sent an input to
    tallies: int  # that it holds
    state: str


def read_circles(home: Home) -> Circles:
    chosen = choices(home.store)
    ((tallies,),) = home.store.query("SELECT count(*) FROM tallies")
    return Circles(chosen.minimum, chosen.networks, len(own_rounds(home.store)), tallies, _state(home))


def _state(home: Home) -> str:
    store, chosen = home.store, choices(home.store)
    if membership.membership(home) is None:
        return "none until this device joins a city"
    if membership.is_revoked(home):
        return "none: the operator has revoked this device"
    seats = [seat for seat in (stored_seat(store, "lan"), stored_seat(store, "server")) if seat]
    for seat in seats:
        if seat.in_circle:
            sent = "its masked input is sent" if seat.step >= Step.MASK else "nothing is spent yet"
            return f"in a circle of {seat.members} that {seat.collector} collects for; {sent}"
    if rest := rest_left(store, Schedule(), time.time()):
        return f"resting; the next is in {math.ceil(rest / DAY)} days or later"
    if any(seat.members >= chosen.minimum for seat in seats):
        return f"forming, with {max(seat.members for seat in seats)} devices so far; nothing is spent yet"
    needs = [f"{seat.members} signed up with {seat.collector}" for seat in seats]
    if not membership.synced(home).count:
        needs.append("the server's circles need a sync first")
    elif not seats:
        needs.append("`deckg run` signs up for one")
    if not chosen.networks:
        needs.append("`deckg circles approve` allows them on this network")
    return (
        f"waiting for {chosen.minimum} devices, and spending nothing until then ({'; '.join(needs)}); "
        "with fewer, `deckg pair` lets devices that you trust learn from each other"
    )
