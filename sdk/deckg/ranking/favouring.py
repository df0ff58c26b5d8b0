"""Places that somebody has pointed at: the owner by saving or liking them, or a partner by going there."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, positions

LEAST = 0.5  # log-odds


@dataclass(frozen=True, eq=False)
class Favoured:
    """Together the places get a share of the odds of all new places, and taste divides it among them."""

    rows: Ints  # (n,) ascending
    each: float  # the share for each place
    most: float  # and for all of them

    def bonuses(self, scores: Floats, rows: Ints | None = None) -> Floats:
        """What to add to the log-odds of some rows, or else of the whole catalogue."""
        among = self.rows if rows is None else np.flatnonzero(positions(self.rows, rows) >= 0)
        bonuses = np.zeros(len(scores), np.float32)
        if len(among := among[np.isfinite(scores.take(among))]):
            share = np.log(min(self.each * len(among), self.most))
            bonuses[among] = max(share + log_total(scores) - log_total(scores.take(among)), LEAST)
        return bonuses


def log_total(scores: Floats) -> float:
    """The log of the sum of some odds, given as log-odds. At least one must be finite."""
    return float((top := scores.max()) + np.log(np.exp(scores - top).sum()))
