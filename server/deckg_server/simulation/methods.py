"""The ways in which a simulated fleet can learn."""

from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from deckg.protocol.disclosures import MAX_CIRCLE, MIN_CIRCLE
from deckg.protocol.noise import Budget
from deckg.ranking.embeddings import Training
from deckg_server.graph.neighbours import NEIGHBOURS
from deckg_server.simulation.exchanges import Baseline, Gradients


@dataclass(frozen=True)
class Method:
    """The defaults are those of a deployed fleet."""

    decoys: Literal["private", "literal", "flipped", "random"] = "private"
    meta_paths: bool = True  # without them, a sub-graph holds only the decoys' own edges
    exchange: Literal["tallies", "gradients", "none"] | Baseline[Any] = "tallies"
    # Circles, or pairings, follow the server's assignment or are drawn at random with `group` members.
    assigned: bool = True
    group: int = MAX_CIRCLE
    neighbours: int = NEIGHBOURS  # of each kind, where the server assigns pairings
    trusting: bool = False  # gradients may change every pick, as in the paper and on no real device
    embeddings: Literal["pretrained", "random", "none"] = "pretrained"
    head: bool = True  # without it, places are ranked by the embeddings' score alone
    weights: Path | None = None  # a folder with other starting weights than the shipped ones
    replayed: bool = False  # lived through in time order, in place of one round at the end
    budget: Budget = field(default_factory=Budget)
    training: Training = field(default_factory=Training)
    literal_epsilon: float = 4.0  # the ε of DecKG Eq. 4, where it is no privacy guarantee, or of a flip

    @property
    def pairwise(self) -> Baseline[Any] | None:
        """The exchange between paired devices, if they pair."""
        if isinstance(self.exchange, str):
            return Gradients() if self.exchange == "gradients" else None
        return self.exchange

    def with_epsilon(self, total: float) -> "Method":
        """Below the default, as owners would lower it. Above it, as no device allows: with less noise."""
        if total <= self.budget.total:
            return replace(self, budget=self.budget.lowered(total))
        return replace(
            self, budget=Budget(*(share * total / self.budget.total for share in astuple(self.budget)))
        )


METHODS = {
    "private": Method(),
    "alone": Method(exchange="none"),
    # The paper puts no cap on neighbours, and its accuracy grows with their number.
    "paper": Method(decoys="literal", exchange="gradients", neighbours=500, trusting=True),
    "replay": Method(replayed=True),
    "no-embeddings": Method(embeddings="none", training=Training(rate=0)),
    "random-decoys": Method(decoys="random"),
    "random-neighbours": Method(assigned=False),
    "lan": Method(assigned=False, group=MIN_CIRCLE),
    "household": Method(exchange="gradients", assigned=False, group=3),
}
