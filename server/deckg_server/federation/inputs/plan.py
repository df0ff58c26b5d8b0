"""What the members of a federation agree on before it starts. All of it is public."""

import math
from enum import StrEnum
from functools import cached_property
from typing import Literal

from msgspec import Struct

from deckg.errors import InputError
from deckg.protocol.private_sum import MIN_MEMBERS
from deckg.protocol.private_sum.messages import digest

MAX_MEMBERS = 64
MAX_RANK = 4096
HEADS = 2


class ModelKind(StrEnum):
    SPECTRAL = "spectral"
    NETWORK = "network"  # from a random start
    BOTH = "both"


class Part(StrEnum):
    """What an ablation can leave out."""

    PLACE_GRAPH = "place graph"
    NEIGHBOURS = "neighbours"
    ATTENTION = "attention"
    TEMPORAL = "temporal module"
    MOMENT = "signals of the moment"
    PEOPLE = "user relations"
    IMPLICIT_PEOPLE = "implicit user relations"
    IMPLICIT_PLACES = "implicit place relations"
    PERSONALISATION = "weighting and personalisation"


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: ModelKind = ModelKind.BOTH
    rank: int | None = None  # of the spectrum; None follows the number of people
    dimension: int = 32
    neighbours: int = 20
    drop_node: float = 0.25
    rounds: int = 20  # of the network, at most
    public: float = 1.0  # the paper's public interaction ratio
    without: tuple[Part, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        for name, low, high in (
            ("rank", 1, MAX_RANK),
            ("dimension", HEADS, 512),
            ("neighbours", 1, 200),
            ("drop_node", 0, 0.9),
            ("rounds", 1, 500),
            ("public", 0, 1),
            ("seed", 0, 2**32 - 1),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}")
        if self.dimension % HEADS:
            raise InputError(f"dimension must be a multiple of {HEADS}, the number of attention heads")


class Privacy(Struct, frozen=True, forbid_unknown_fields=True):
    """The guarantee for one person's place, over the whole run. It is pure: δ is 0."""

    epsilon: float = 4.0

    def __post_init__(self) -> None:
        if not 0.1 <= self.epsilon <= 64:
            raise InputError(f"ε must be from 0.1 to 64, not {self.epsilon:g}")


class Stars(Struct, frozen=True, forbid_unknown_fields=True):
    """The rating scale."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"a rating scale runs from low to high, not from {self.low} to {self.high}")

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2


class Plan(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    format: Literal[1]
    run: str  # random, so that no two runs share their masks' context
    catalogue: str  # its fingerprint
    members: dict[str, bytes]  # name and Ed25519 public key
    privacy: Privacy | None  # None asks for exact totals
    stars: Stars | None
    settings: ModelSettings

    def __post_init__(self) -> None:
        check_size(len(self.members))
        if len(self.keys) < len(self.members):
            raise InputError("two members have the same key")
        if self.privacy and self.settings.public < 1:
            raise InputError("a public interaction ratio below 1 needs exact totals")

    @cached_property
    def keys(self) -> frozenset[bytes]:
        return frozenset(self.members.values())

    @cached_property
    def fingerprint(self) -> str:
        return digest(self).hex()[:32]


def check_size(members: int) -> None:
    if not MIN_MEMBERS <= members <= MAX_MEMBERS:
        raise InputError(f"a federation has from {MIN_MEMBERS} to {MAX_MEMBERS} members, not {members}")
