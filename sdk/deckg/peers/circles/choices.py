"""What the owner has decided about circles, and which rounds the device has been in."""

from msgspec import Struct
from msgspec.structs import replace

from deckg.errors import InputError
from deckg.peers.clock import start_of_wait
from deckg.protocol.circle import HIGHEST_MINIMUM
from deckg.protocol.counts import MIN_CIRCLE
from deckg.protocol.private_sum import MIN_MEMBERS
from deckg.protocol.schedule import Schedule
from deckg.store import Store


class Choices(Struct, frozen=True):
    minimum: int = MIN_CIRCLE  # the smallest circle that the device joins, or takes a LAN tally from
    networks: tuple[str, ...] = ()  # on which it joins LAN circles


def choices(store: Store) -> Choices:
    return store.get("circles", Choices) or Choices()


def set_minimum(store: Store, minimum: int) -> None:
    if not MIN_MEMBERS <= minimum <= HIGHEST_MINIMUM:
        raise InputError(
            f"the smallest circle must be from {MIN_MEMBERS} to {HIGHEST_MINIMUM}, not {minimum}"
        )
    with store.transaction():
        store.set("circles", replace(choices(store), minimum=minimum))


def approve(store: Store, network: str) -> None:
    with store.transaction():
        chosen = choices(store)
        store.set("circles", replace(chosen, networks=tuple(sorted({*chosen.networks, network}))))


def withdraw(store: Store, network: str | None) -> None:
    """The approval of a network, given by its name or its subnet, or else of all."""
    with store.transaction():
        chosen = choices(store)
        left = tuple(name for name in chosen.networks if network not in (None, name, name.split()[0]))
        if network is not None and left == chosen.networks:
            raise InputError(f"{network!r} is not approved; approved: {', '.join(left) or 'none'}")
        store.set("circles", replace(chosen, networks=left))


def own_rounds(store: Store) -> dict[bytes, float]:
    """When each masked input was made, by round, the oldest first. Whoever collected knows as much."""
    return dict(store.query("SELECT tag, at FROM ledger WHERE kind = 'tally' ORDER BY id"))


def rest_left(store: Store, schedule: Schedule, now: float) -> float:
    times = list(own_rounds(store).values())
    return schedule.rest_left(len(times), start_of_wait(store, "rest", times[-1], now), now) if times else 0
