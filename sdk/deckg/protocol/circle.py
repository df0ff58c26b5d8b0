"""What a circle adds up, with how much noise, and what a member and its collector send each other."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from deckg import wire
from deckg.arrays import Ints, Keys
from deckg.protocol.calls import Call, Count
from deckg.protocol.disclosures import MAX_CIRCLE, Counts
from deckg.protocol.noise import Budget, noise_variance, polya_noise
from deckg.protocol.private_sum import MIN_MEMBERS, Context, Step, colluders, threshold

EPSILON = Budget().tally_noise  # the same on every device; only simulations ask what another would do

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


def circle_context(collector: bytes, pack_version: int, places: int) -> Context:
    """A member works this out for itself. Its fresh advert is what makes each round's scope unique."""
    return Context(wire.encode((collector, pack_version)), "tally", places, bits=16)


def doses(size: int, members: int = 1) -> float:
    """The noise that `members` of a circle of `size` add. The fewest honest survivors make one dose."""
    return members / (threshold(size) - colluders(size))


def noise(
    places: int, size: int, rng: np.random.Generator, members: int = 1, epsilon: float = EPSILON
) -> Ints:
    """(places,) one member's noise or, for simulations, that of several added up."""
    return polya_noise(places, epsilon, doses(size, members), rng)


def counts_of(keys: Keys, total: Ints, size: int, members: int, epsilon: float = EPSILON) -> Counts:
    """A tally's numbers, from the total of `members` noisy inputs in a circle of `size`."""
    return Counts.of(keys, total, members, variance(size, members, epsilon))


def variance(size: int, members: int, epsilon: float = EPSILON) -> float:
    return noise_variance(epsilon, doses(size, members))
