"""The private sum: double masking (Bonawitz et al. 2017) in its actively secure form.

An untrusted collector learns the total of its members' integer vectors and nothing else.
See docs/private-sum.md.
"""

from deckg.protocol.private_sum.collector import Collector, check_advert
from deckg.protocol.private_sum.local import run_sum
from deckg.protocol.private_sum.member import Member
from deckg.protocol.private_sum.messages import (
    MAX_MEMBERS,
    MIN_MEMBERS,
    Answer,
    Context,
    Proof,
    Step,
    colluders,
    threshold,
)

__all__ = [
    "MAX_MEMBERS",
    "MIN_MEMBERS",
    "Answer",
    "Collector",
    "Context",
    "Member",
    "Proof",
    "Step",
    "check_advert",
    "colluders",
    "run_sum",
    "threshold",
]
