"""What the coordinator and the members say to each other. Each round is one private sum."""

import math
from typing import Literal

from msgspec import Struct

from deckg.protocol.private_sum import Context, Step
from deckg_server.federation.inputs.plan import Plan
from deckg_server.federation.sums.contributions import Finish, Total


class Question(Struct, frozen=True):
    """One step of a round's sum. The first step brings the last round's total; DONE ends the run."""

    round: int
    step: Step
    body: bytes = b""
    total: Total | None = None


class Header(Struct, frozen=True):
    """What a round adds up. The members' own code decides it, so the coordinator cannot ask for more."""

    purpose: str
    shape: tuple[int, ...]
    bits: Literal[32, 64]
    scale: float
    finish: Finish

    def context(self, plan: Plan, number: int) -> Context:
        round_id = f"{plan.fingerprint}/{number}".encode()
        return Context(round_id, self.purpose, math.prod(self.shape), self.bits, everyone=True)


class Reply(Struct, frozen=True):
    header: Header | None  # None once the member needs no more sums
    body: bytes = b""
