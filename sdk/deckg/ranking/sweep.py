"""Choosing candidates: the few hundred places that are worth an exact score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.ranking.indexed_pack import IndexedPack

# Any call considers so many places with the best rough scores. A call with a position adds as many around it.
POOL = 2048


@dataclass(frozen=True, eq=False)
class Leaning:
    """Roughly what a call's time and position add to a place's log-odds."""

    by_kind: Floats  # (N,) see `Patterns`
    by_tile: Floats | None  # (B,)

    def at(self, kinds: Ints, tiles: Ints) -> Floats:
        terms = self.by_kind.take(kinds)
        return terms if self.by_tile is None else terms + self.by_tile.take(tiles)


class Sweep:
    """A rough score of every place, by the lasting signals. It serves many calls, each with its leaning."""

    def __init__(self, indexed: IndexedPack, scores: Floats) -> None:
        self._indexed, self._tiles = indexed, indexed.layout.tiles
        self.scores = scores  # (P,) log-odds

    def best_of(self, rows: Ints, bonuses: Floats | float, count: int, leaning: Leaning | None) -> Ints:
        scores = self.scores.take(rows) + bonuses
        if leaning:
            scores += leaning.at(self._indexed.kinds_of_places.take(rows), self._tiles.of.take(rows))
        return rows.take(best(scores, count))

    def best(self, count: int, leaning: Leaning | None) -> Ints:
        """Of the whole city, but for the places that come only on request."""
        if leaning is None:
            return best(self._ordinary(), count)
        if count > POOL // 2:
            return self.best_of(np.flatnonzero(~self._indexed.layout.on_request), 0, count, leaning)
        rows, scores, kinds, tiles = self._pool
        scores = scores + leaning.at(kinds, tiles)
        if leaning.by_tile is not None:
            by_tile, highest = self._beyond_the_pool
            tiles = best(highest + leaning.by_tile, POOL // by_tile.shape[1])
            kinds = self._indexed.kinds_by_tile.take(tiles, axis=0)
            rows = np.concatenate([rows, self._tiles.rows.take(tiles, axis=0).ravel()])
            more = by_tile.take(tiles, axis=0) + leaning.at(kinds, tiles[:, None])
            scores = np.concatenate([scores, more.ravel()])
        return rows.take(best(scores, count))

    def _ordinary(self) -> Floats:
        """(P + 1,) the last stands for the spare room in tiles."""
        scores = np.append(self.scores, np.float32(-np.inf))
        scores[self._indexed.layout.rows_on_request] = -np.inf
        return scores

    @cached_property
    def _pool(self) -> tuple[Ints, Floats, Ints, Ints]:
        rows = best(self._ordinary(), POOL)
        return (
            rows,
            self.scores.take(rows),
            self._indexed.kinds_of_places.take(rows),
            self._tiles.of.take(rows),
        )

    @cached_property
    def _beyond_the_pool(self) -> tuple[Floats, Floats]:
        """(B, n) the other places' scores, and (B,) the highest in each tile."""
        scores = self._ordinary()
        scores[self._pool[0]] = -np.inf
        scores = scores.take(self._tiles.rows)
        return scores, scores.max(axis=1)
