"""What a circle adds up, with how much noise, and what a member and its collector send each other."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from deckg import wire
from deckg.arrays import Ints, Keys, expect
from deckg.errors import ProtocolError
from deckg.protocol.calls import Call, Count
from deckg.protocol.disclosures import MAX_CIRCLE, WHOLE_CITY, Counts
from deckg.protocol.noise import Budget, Jumps, noise_variance
from deckg.protocol.private_sum import MIN_MEMBERS, Context, Step, colluders, threshold

# The ε of a round's noise, by whether the fleet has one district. They are the same on every device.
EPSILONS = {False: Budget().tally_noise, True: Budget().without_vote().tally_noise}
_PURPOSES = {False: "tally", True: "tally of one district"}

# Any group that is too large for one circle splits into circles of at least this size.
HIGHEST_MINIMUM = MAX_CIRCLE // 2

Certificates = Annotated[tuple[bytes, ...], Meta(max_length=MAX_CIRCLE)]


class CircleRequest(Struct, frozen=True):
    """From a member to its collector. The first signs it up; each later one asks what is next."""

    pack_version: Count
    minimum: Annotated[int, Meta(ge=MIN_MEMBERS, le=HIGHEST_MINIMUM)]
    advert: Annotated[bytes, Meta(max_length=512)]
    sign_up: bool  # false once the member has a roster, or if it no longer wants one
    answer: bytes | None = None
    one_district: bool = False
    surplus: bytes | None = None  # an encoded Surplus, with the answer to the unmask step


class Turn(Struct, frozen=True):
    """The collector's reply. At DONE it has nothing more for this advert, whether or not there is a tally."""

    step: Step
    members: Count = 0  # on the roster, or signed up so far
    question: bytes | None = None  # None while it is waiting for others
    certificates: Certificates = ()  # of the roster, at the share step


# A masked input may exceed the request limit by the two bytes a place that it takes.
CIRCLE = Call(
    "circle", CircleRequest, Turn, request_limit=64 << 10, reply_limit=256 << 10, cost=5, seconds=300
)


def circle_context(collector: bytes, pack_version: int, places: int, one_district: bool = False) -> Context:
    """A member works this out for itself. Its fresh advert is what makes each round's scope unique.

    Adverts are signed for it, so all on a roster agree on the noise's ε.
    """
    return Context(wire.encode((collector, pack_version)), _PURPOSES[one_district], places, bits=16)


def has_one_district(context: Context) -> bool:
    return context.purpose == _PURPOSES[True]


def dose(size: int, survivors: int | None = None) -> float:
    """The noise of one member of a circle of `size`, such that the honest survivors make one whole dose.

    Until a list of `survivors` is proved, it must allow for the fewest that there can be.
    """
    return 1 / ((survivors or threshold(size)) - colluders(size))


def doses(size: int, members: int, trimmed: int = 0) -> float:
    """In the total of `members`, of whom `trimmed` have given up their surplus."""
    return (trimmed and trimmed * dose(size, members)) + (members - trimmed) * dose(size)


def noise(places: int, size: int, epsilon: float, rng: np.random.Generator) -> Jumps:
    """What one member adds to its input."""
    return Jumps.draw(places, epsilon, dose(size), rng)


@dataclass(frozen=True, eq=False)
class Surplus:
    """The part of a member's noise that only more drop-outs would have needed."""

    rows: Ints  # (n,)
    amounts: Ints  # (n,)

    def __post_init__(self) -> None:
        expect("rows", self.rows, np.uint32, None)
        expect("amounts", self.amounts, np.int16, len(self.rows))

    @classmethod
    def of(cls, added: Jumps, places: int, size: int, survivors: int) -> "Surplus":
        """`survivors` must be the length of a proved list."""
        total = added.total(places, from_lot=dose(size, survivors) / dose(size))
        rows = np.flatnonzero(total)
        return cls(rows.astype(np.uint32), total[rows].astype(np.int16))

    @classmethod
    def read(cls, data: bytes, places: int) -> "Surplus":
        surplus = wire.decode(data, cls)
        if surplus.rows.max(initial=0) >= places:
            raise ProtocolError("the surplus noise names a place that the round does not have")
        return surplus

    def take_from(self, total: Ints) -> None:
        total[self.rows] -= self.amounts


def counts_of(
    keys: Keys, total: Ints, size: int, members: int, trimmed: int = 0, one_district: bool = False
) -> Counts:
    """A tally's numbers, from the total of `members` noisy inputs in a circle of `size`."""
    variance = noise_variance(EPSILONS[one_district], doses(size, members, trimmed))
    return Counts.of(keys, total, members, variance, WHOLE_CITY if one_district else None)


def epsilon_of(counts: Counts) -> float:
    return EPSILONS[counts.district == WHOLE_CITY]


def states_its_noise(counts: Counts, size: int) -> bool:
    members = counts.members
    stated = counts.variance / noise_variance(epsilon_of(counts), 1)
    return doses(size, members, members) - 1e-9 <= stated <= doses(size, members) + 1e-9
