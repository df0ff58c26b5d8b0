"""What a device keeps about its place in the fleet, and its waits. Nothing here touches the network."""

import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct
from msgspec.structs import replace

from deckg.errors import InputError, NotReadyError, PackError
from deckg.home import HomeFolder
from deckg.protocol.calls import News, Versions
from deckg.protocol.certificates import Revocations
from deckg.protocol.circle import HIGHEST_MINIMUM
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.protocol.link import Address
from deckg.protocol.private_sum import MIN_MEMBERS
from deckg.protocol.schedule import MINUTE, Schedule, is_believable
from deckg.protocol.tally import KEPT
from deckg.store import Store, learning, messages
from deckg.store.tallies import TallyStore


class Membership(Struct, frozen=True):
    name: str
    secret: bytes  # the device's Ed25519 key
    certificate: bytes
    authority: bytes  # the city's root certificate
    city_key: bytes
    fleet_key: bytes
    server: Address  # as the link gave it
    since: float

    @property
    def key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.secret)

    @property
    def credentials(self) -> tuple[Ed25519PrivateKey, bytes]:
        return self.key, self.certificate


class Synced(Struct, frozen=True):
    """The outcome of the latest sync."""

    count: int = 0
    at: float | None = None
    geographic: tuple[str, ...] = ()  # the names of the neighbours
    semantic: tuple[str, ...] = ()


def membership(home: HomeFolder) -> Membership | None:
    return home.store.get("membership", Membership)


def joined(home: HomeFolder) -> Membership:
    if (member := membership(home)) is None:
        raise NotReadyError("this device has not joined a city; run `deckg join LINK`")
    return member


def server_address(home: HomeFolder, member: Membership) -> Address:
    """Where the server last answered."""
    return home.store.get("server", Address) or member.server


def synced(home: HomeFolder) -> Synced:
    return home.store.get("synced", Synced) or Synced()


def revocations(home: HomeFolder) -> Revocations:
    return home.store.get("revocations", Revocations) or Revocations()


def is_revoked(home: HomeFolder) -> bool:
    """Whether the server has said so. The list of revocations does not reach those who are on it."""
    return bool(home.store.get("revoked", bool))


def versions(home: HomeFolder) -> Versions:
    """A missing or damaged pack is version 0, so that the next server or peer replaces it."""
    try:
        pack = home.pack().version
    except (NotReadyError, PackError):
        pack = 0
    return Versions(pack, revocations(home).version)


def take_revocations(home: HomeFolder, offered: Revocations) -> Revocations:
    """Keep and return the newer of `offered` and the stored list. The revoked lose pairings and tallies."""
    city_key = joined(home).city_key
    offered.verify(city_key)
    with home.store.transaction():
        if offered.version <= (held := revocations(home)).version:
            return held
        home.store.set("revocations", offered)
        for name in learning.pairings(home.store).keys() & offered.names:
            learning.end_pairing(home.store, name)
        if TallyStore(home.store, city_key, KEPT).purge(offered):
            learning.unlearn(home.store)
        return offered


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


class Heard(Struct, frozen=True):
    """What the server last said of the whole fleet."""

    one_district: bool = False
    epoch: int | None = None
    began: float | None = None  # by this device's clock


def _heard(store: Store) -> Heard:
    return store.get("heard", Heard) or Heard()


def note_news(home: HomeFolder, news: News, now: float) -> None:
    """It writes only when something has changed, if only this device's clock."""
    held, epoch = _heard(home.store), news.epoch
    heard = Heard(news.districts <= 1)
    if epoch and is_believable(now - epoch.age, now):
        began = now - epoch.age
        if epoch.number == held.epoch and held.began is not None and abs(began - held.began) < 10 * MINUTE:
            began = held.began
        heard = replace(heard, epoch=epoch.number, began=began)
    if heard != held:
        home.store.set("heard", heard)


def has_one_district(store: Store) -> bool:
    return _heard(store).one_district


def rest_left(store: Store, schedule: Schedule, now: float) -> float:
    if not (times := list(messages.rounds(store).values())):
        return 0
    began = _heard(store).began
    epoch_age = now - began if began is not None and is_believable(began, now) else None
    return schedule.rest_left(now - start_of_wait(store, "rest", times[-1], now), epoch_age)


BOOT_SECONDS = 10 * MINUTE  # within which a machine that can set its clock has done so


def start_of_wait(store: Store, wait: str, since: float, now: float) -> float:
    """When, by the clock that shows `now`, the `wait` began that was stamped `since`.

    A Pi boots in 1970 and is set right a moment later. If the clock was wrong then or is wrong now, the wait
    begins again, once. It is too long rather than too short, and resumes should the clock return.
    """
    if is_believable(since, now):
        return since
    setting = f"restart of {wait}"
    stamp, restarted = store.get(setting, tuple[float, float]) or (None, now)
    if stamp == since and is_believable(restarted, now):
        return restarted
    if time.monotonic() > BOOT_SECONDS:  # it counts from boot
        store.set(setting, (since, now))
    return now
