"""The ways in which a simulated fleet can learn."""

from dataclasses import dataclass, field
from typing import Literal

from deckg.learning.embeddings import Training
from deckg.privacy.budget import Budget
from deckg.protocol.counts import MAX_CIRCLE, MIN_CIRCLE


@dataclass(frozen=True)
class Method:
    """The defaults are those of a deployed fleet."""

    decoys: Literal["private", "literal", "random"] = "private"
    exchange: Literal["tallies", "gradients", "none"] = "tallies"
    # Circles, or pairings, follow the server's assignment or are drawn at random with `group` members.
    assigned: bool = True
    group: int = MAX_CIRCLE
    embeddings: bool = True
    budget: Budget = field(default_factory=Budget)
    training: Training = field(default_factory=Training)
    literal_epsilon: float = 4.0  # the ε of DecKG Eq. 4, which is not a privacy guarantee


METHODS = {
    "private": Method(),
    "alone": Method(exchange="none"),
    "paper": Method(decoys="literal", exchange="gradients"),
    "no-embeddings": Method(embeddings=False),
    "random-decoys": Method(decoys="random"),
    "random-neighbours": Method(assigned=False),
    "lan": Method(assigned=False, group=MIN_CIRCLE),
    "household": Method(exchange="gradients", assigned=False, group=3),
}
