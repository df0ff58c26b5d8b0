"""The calls that devices make to their server and to each other. See docs/researcher/protocol.md."""

from dataclasses import dataclass
from typing import Annotated, Generic, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from deckg import wire
from deckg.pack.format import MAX_PACK_BYTES
from deckg.pack.subgraph import MAX_SUBGRAPH_BYTES
from deckg.protocol.certificates import MAX_LIST_BYTES, Revocations
from deckg.protocol.disclosures import GRADIENT_REPLY_BYTES, MAX_GRADIENT_BYTES, Gradient, SyncRequest
from deckg.protocol.link import Port
from deckg.protocol.schedule import Epoch

Q = TypeVar("Q")
R = TypeVar("R")

Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Tag = Annotated[bytes, Meta(min_length=16, max_length=16)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Names = Annotated[tuple[Annotated[str, Meta(max_length=32)], ...], Meta(max_length=256)]


@dataclass(frozen=True)
class Call(Generic[Q, R]):
    """POST /v1/`name`. A request or reply of type `bytes` travels as it is, any other as MessagePack."""

    name: str
    request: type[Q]
    reply: type[R]
    request_limit: int = 4096  # bytes
    reply_limit: int = 4096
    cost: int = 1  # against the caller's rate limit
    seconds: float = 60  # for the whole call

    @property
    def path(self) -> str:
        return f"/v1/{self.name}"


class Empty(Struct, frozen=True):
    pass


class Application(Struct, frozen=True):
    token: str
    key: Key
    signature: bytes  # by `key`, on the city's key and the token


class Enrolment(Struct, frozen=True):
    certificate: bytes
    fleet_key: Key


class Versions(Struct, frozen=True):
    """The newest public things that someone holds."""

    pack: Count
    revocations: Count


class NewsRequest(Struct, frozen=True):
    pack: Count | None = None  # the version that the device holds, or 0 if it has none


class News(Struct, frozen=True):
    versions: Versions
    districts: Count  # how many to vote among
    last_sync: Tag | None  # a device that does not know this tag was restored or cloned
    tallies: int  # changes when the server's tallies do
    epoch: Epoch | None = None
    asked: bool = False  # the caller's round has a question for it


class TaggedSync(Struct, frozen=True):
    tag: Tag  # random, and the same in a retry, which the server counts once
    request: SyncRequest


class Assignment(Struct, frozen=True):
    subgraph: bytes
    geographic: Names
    semantic: Names


class Introduction(Struct, frozen=True):
    """Who is behind a listener's throwaway certificate."""

    certificate: bytes  # the device's own
    pin: Annotated[str, Meta(pattern=r"\A[a-z2-7]{52}\Z")]  # the fingerprint of the throwaway one
    signature: bytes  # by the device, on `pin`


class Greeting(Struct, frozen=True):
    versions: Versions
    port: Port  # where the caller listens, so that one side's static address is enough


class PairingStep(Struct, frozen=True):
    message: bytes = b""  # SPAKE2's
    proof: bytes = b""


class GradientRequest(Struct, frozen=True):
    pairing: bytes
    held: str  # the fingerprint of the gradient that the caller has


class GradientReply(Struct, frozen=True):
    gradient: Gradient | None = None  # None if the caller has it already, or it was not ready in time
    ended: bool = False  # the owner has ended this pairing
    padding: bytes = b""

    def padded(self) -> Self:
        """Encodes to GRADIENT_REPLY_BYTES whatever it holds, since TLS does not hide a length."""
        least = bytes(256)  # from here to 64 KiB, MessagePack spells a length in two bytes
        missing = GRADIENT_REPLY_BYTES - len(wire.encode(replace(self, padding=least)))
        return replace(self, padding=least + bytes(missing))


# To the server, from anyone.
AUTHORITY = Call("authority", Empty, bytes)
ENROL = Call("enrol", Application, Enrolment, cost=2)

# To the server, from a device.
NEWS = Call("news", NewsRequest, News)
SYNC = Call("sync", TaggedSync, Assignment, reply_limit=MAX_SUBGRAPH_BYTES + (32 << 10), cost=20)
GIVE_PACK = Call("give-pack", bytes, Empty, request_limit=MAX_PACK_BYTES, cost=200, seconds=1800)

# To the server or a peer. REVOCATIONS swaps lists, and each side keeps the newer.
PACK = Call("pack", Empty, bytes, reply_limit=MAX_PACK_BYTES, cost=200, seconds=1800)
REVOCATIONS = Call("revocations", Revocations, Revocations, MAX_LIST_BYTES, MAX_LIST_BYTES, cost=20)

# To a peer.
INTRODUCE = Call("introduce", Empty, Introduction, seconds=15)
GREET = Call("greet", Greeting, Versions, seconds=15)
PAIR = Call("pair", PairingStep, PairingStep, cost=20)
CONFIRM = Call("confirm", PairingStep, Empty)
GRADIENT = Call("gradient", GradientRequest, GradientReply, reply_limit=MAX_GRADIENT_BYTES)
