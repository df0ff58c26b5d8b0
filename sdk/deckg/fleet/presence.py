"""Whether a home folder is online, and the calls by which its owner reaches the process that is."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from deckg import wire
from deckg.errors import NotReadyError
from deckg.files import writing
from deckg.protocol.calls import Call, Empty
from deckg.protocol.link import Address

_NAME = "online.lock"
_START_SECONDS = 10


class Listening(Struct, frozen=True):
    address: Address
    pin: str


class Presence:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def publish(self, listening: Listening) -> None:
        with writing(Path(self._file.name)):
            self._file.truncate(0)
            self._file.write(wire.encode(listening))


@contextmanager
def claim(folder: Path) -> Iterator[Presence]:
    """The system lets go of the lock when the process ends, however it ends."""
    with writing(folder / _NAME):
        file = (folder / _NAME).open("ab", buffering=0)
    with file:
        deadline = time.monotonic() + 0.3  # `is_online` holds the lock for an instant
        while not _lock(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise NotReadyError(f"{folder} is online already, in this or another process")
            time.sleep(0.02)
        file.truncate(0)
        yield Presence(file)


def is_online(folder: Path) -> bool:
    try:
        with (folder / _NAME).open("rb") as file:
            return not _lock(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def listening(folder: Path) -> Listening:
    """Where the online process of a joined device listens. It may be just starting."""
    deadline = time.monotonic() + _START_SECONDS
    while is_online(folder) and time.monotonic() < deadline:
        if published := (folder / _NAME).read_bytes():
            return wire.decode(published, Listening)
        time.sleep(0.05)
    raise NotReadyError("this device is not online; start `deckg run` first, and leave it running")


def _lock(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@dataclass(frozen=True)
class PairingOffer:
    """What the other device's owner gives to `pair`."""

    name: str
    code: str


@dataclass(frozen=True)
class OfferState:
    open: bool
    taken_by: str | None


@dataclass(frozen=True)
class Addresses:
    by_name: dict[str, str]


LIVE_PEERS = Call("owner/peers", Empty, Addresses, reply_limit=1 << 20)
OFFER = Call("owner/offer", Empty, PairingOffer)
OFFER_STATE = Call("owner/offer-state", Empty, OfferState)
WITHDRAW = Call("owner/withdraw", Empty, Empty)
ACCEPT = Call("owner/accept", PairingOffer, Empty)
