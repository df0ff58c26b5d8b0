"""The private sum: double masking (Bonawitz et al. 2017) in its actively secure form.

An untrusted collector learns the total of its members' integer vectors and nothing else.
See docs/researcher/private-sum.md.
"""

from collections.abc import Mapping, Sequence

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.arrays import Ints
from deckg.protocol.private_sum.collector import Collector, check_advert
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


def run_sum(context: Context, vectors: Sequence[Ints], drop_outs: Mapping[int, Step] | None = None) -> Ints:
    """The total of `vectors`, one for each member.

    `drop_outs` gives, by position, the step from which a member is silent. Its vector counts if that
    step comes after the mask step.
    """
    members = [Member(context, Ed25519PrivateKey.generate()) for _ in vectors]
    trusted = {member.key for member in members}
    collector = Collector(context)
    while (step := collector.step) is not Step.DONE:
        for position, member in enumerate(members):
            if step < (drop_outs or {}).get(position, Step.DONE):
                question = collector.question(member.key)
                collector.receive(member.answer(step, question, trusted, vectors[position]))
        collector.advance()
    return collector.total()
