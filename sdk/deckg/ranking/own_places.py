"""The places that the owner has been to, scored by the habit head."""

import numpy as np

from deckg.ranking import habit
from deckg.ranking.options import NO_OPTIONS, Near, Scored, log_shares
from deckg.ranking.reasons import Because
from deckg.ranking.refinement import Inputs, Learned
from deckg.runtime import shipped


class OwnPlaces:
    """Its rows go beyond the catalogue's, to the places that the owner has added."""

    def __init__(self, inputs: Inputs, learned: Learned | None) -> None:
        indexed = inputs.indexed
        self._visits = inputs.visits.with_added(len(indexed.catalogue))
        self._habit = history = habit.Habit(indexed, habit.thinned(self._visits))
        self._known = habit.Known(history, np.array([len(history.visits)])) if len(history.places) else None
        self._weights = habit.starting_weights(indexed)
        if learned:
            self._weights += np.array([learned.habit.get(name, 0) for name in habit.NAMES], np.float32)

    def options(self, time: float, offset: int, near: Near | None) -> tuple[Scored, float]:
        """The owner's places, and the log-chance of somewhere new."""
        if self._known is None:
            return NO_OPTIONS, 0.0
        rows, (signals,) = self._habit.places, self._known.signals(np.array([time]), np.array([offset]))
        offsets = np.zeros(len(signals), np.float32)
        if near:
            offsets[:-1] = near.odds(self._habit.points)
        scores = log_shares(*shipped("rank")(signals=signals, weights=self._weights, offsets=offsets))

        def because(option: int) -> Because:
            return habit.because(signals[option], int(np.count_nonzero(self._visits.places == rows[option])))

        return Scored(rows, scores[:-1], because), scores.item(-1)
