"""How the algorithm asks for a sum over members.

A member's algorithm is a generator. It yields a `Contribution` whenever it needs the others, and is
sent back their `Total`. It does no I/O, so a deployment, a simulation and a member training alone
all run the same code, and replaying the stored totals restores a member that was killed.
"""

from collections.abc import Generator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct

from deckg.arrays import Array, Floats
from deckg_server.federation.sums.decomposition import decompose, relate

T = TypeVar("T")


class Finish(StrEnum):
    """Work on a total that every member needs, and that the coordinator therefore does once."""

    NOTHING = "nothing"
    DECOMPOSE = "decompose"
    RELATE = "decompose and relate"


@dataclass(frozen=True)
class PrivacyCost:
    """What a contribution reveals of one person's place."""

    sensitivity: int  # the most that it changes the values, which are whole numbers, in the L1 norm
    epsilon: float  # what the noise is scaled to
    votes: float = 0.0  # the ε of the noisy votes that the values depend on


@dataclass(frozen=True, eq=False)
class Contribution:
    purpose: str
    values: Floats  # float32 for values below 1, which take half the traffic
    cost: PrivacyCost | None = None  # None where there is no bound: only exact runs can send it
    finish: Finish = Finish.NOTHING


class Total(Struct, frozen=True):
    values: Array  # the sum or, if decomposed, its orthonormal vectors
    eigenvalues: Array | None = None
    related: Array | None = None


Program = Generator[Contribution, Total, T]


def finished(total: Floats, finish: Finish) -> Total:
    if finish is Finish.NOTHING:
        return Total(total)
    vectors, eigenvalues = decompose(total)
    return Total(vectors, eigenvalues, relate(vectors, eigenvalues) if finish is Finish.RELATE else None)


def alone(program: Program[T]) -> T:
    """Run a program as the only member, with nothing sent and no noise."""
    try:
        own = next(program)
        while True:
            own = program.send(finished(own.values, own.finish))
    except StopIteration as end:
        result: T = end.value
        return result
