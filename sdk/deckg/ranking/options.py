"""What the two heads have in common: the limits of a call, and scored places."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.geography import Position, metres_between, points
from deckg.ranking.reasons import Because

WALK = 400.0  # metres from `near` at which a place's odds have fallen to a quarter
UNKNOWN_DISTANCE = 50_000.0


@dataclass(frozen=True, eq=False)
class Scored:
    rows: Ints  # (n,)
    scores: Floats  # (n,) log-chances
    because: Callable[[int], Because]  # by position in `rows`


@dataclass(frozen=True, eq=False)
class Among:
    """The only places that a call allows."""

    rows: Ints  # (n,) ascending
    bonuses: Floats  # (n,) log-odds, up to 0
    by_request: bool  # whether they were asked for, so that offices and sensitive places may be offered

    def bonuses_at(self, rows: Ints) -> Floats:
        """Minus infinity for a row that is not allowed."""
        found, bonuses = positions(self.rows, rows), np.full(len(rows), -np.inf, np.float32)
        bonuses[found >= 0] = self.bonuses.take(found[found >= 0])
        return bonuses


NO_OPTIONS = Scored(np.zeros(0, np.int64), np.zeros(0, np.float32), list[Because]().__getitem__)


class Near:
    """Where the owner is."""

    def __init__(self, position: Position) -> None:
        self.position, self._point = position, points(*position)[None]

    def odds(self, at: Floats) -> Floats:
        """Log-odds, up to 0, of (n, 3) points."""
        return nearness(metres_between(self._point, at)[0])


def nearness(metres: Floats) -> Floats:
    """Log-odds, up to 0."""
    metres = np.where(np.isnan(metres), np.float32(UNKNOWN_DISTANCE), metres)
    return np.asarray(-2 * np.log1p(np.square(metres / WALK)))


def log_shares(scores: Floats) -> Floats:
    scores = scores - scores.max(initial=-np.inf)
    return np.asarray(scores - np.log(np.exp(scores).sum() or 1))
