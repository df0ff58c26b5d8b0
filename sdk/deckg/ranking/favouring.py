"""Places that somebody has pointed at: the owner by saving or liking them, or a partner by going there."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, positions

LEAST = 0.5  # log-odds


@dataclass(frozen=True, eq=False)
class Favoured:
    """Together the places get a share of the odds of all new places, and taste divides it among them."""

    rows: Ints  # (n,) ascending
    bonus: float  # log-odds

    @classmethod
    def of(cls, rows: Ints, scores: Floats, each: float, most: float) -> "Favoured":
        """`scores` is (P,) log-odds. The share is `each` times the number of places, up to `most`."""
        if not len(rows := rows[np.isfinite(scores.take(rows))]):
            return cls(rows, 0.0)
        share = np.log(min(each * len(rows), most))
        return cls(rows, max(float(share + log_total(scores) - log_total(scores.take(rows))), LEAST))

    def bonuses_at(self, rows: Ints) -> Floats:
        return np.asarray((positions(self.rows, rows) >= 0) * np.float32(self.bonus))


def log_total(scores: Floats) -> float:
    """The log of the sum of some odds, given as log-odds. At least one must be finite."""
    return float((top := scores.max()) + np.log(np.exp(scores - top).sum()))
