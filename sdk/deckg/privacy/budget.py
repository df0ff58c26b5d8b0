"""How the ε of one place is shared out. Each place pays each share once in a device's life."""

import math
from dataclasses import dataclass

from deckg.errors import InputError


@dataclass(frozen=True)
class Budget:
    vote: float = 0.75
    decoys: float = 0.25
    tally: float = 3.0
    # A circle's members make its noise together, so this is the same on every device.
    # An owner who wants less gets it from `inclusion`.
    tally_noise: float = 3.0

    @property
    def total(self) -> float:
        return self.vote + self.decoys + self.tally

    @property
    def inclusion(self) -> float:
        """The chance of putting a place into a tally that turns `tally_noise` into `tally`."""
        return math.expm1(self.tally) / math.expm1(self.tally_noise)

    def lowered(self, total: float) -> "Budget":
        if not 0 <= total <= self.total:
            raise InputError(f"ε must be between 0 and {self.total:g}, not {total:g}")
        share = total / self.total
        return Budget(self.vote * share, self.decoys * share, self.tally * share, self.tally_noise)
