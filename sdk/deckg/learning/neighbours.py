"""Paired neighbours' gradients, weighted by how alike their owners are (DecKG Eq. 8)."""

from collections.abc import Sequence

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.pack.catalogue import Catalogue
from deckg.protocol.gradient import USER_LENGTH, Gradient

# Eq. 8 divides by the sum of similarities, so a lone stranger would count as much as fifty kindred
# spirits. This much is added to the sum; a housemate with many places in common scores about as much.
RESERVE = 1.0


class Neighbours:
    def __init__(
        self,
        catalogue: Catalogue,
        places: Ints,
        user: Floats,
        gradients: Sequence[Gradient],
        weights: Floats | None = None,
    ) -> None:
        """`weights`, one for each gradient, take the place of those of Eq. 8."""
        gradients = [gradient for gradient in gradients if len(gradient.direction) == len(user)]
        self.count = len(gradients)
        keys = np.concatenate([np.zeros(0, np.uint64), *(gradient.keys for gradient in gradients)])
        keys, rows = np.unique(keys, return_inverse=True)
        entities = catalogue.entities(keys)
        known = entities[rows] >= 0
        self.entities = entities[entities >= 0]  # (n,) every row that some gradient has
        self._rows = (np.cumsum(entities >= 0) - 1)[rows[known]]
        self._senders = np.repeat(np.arange(self.count), [len(g.keys) for g in gradients])[known]
        # An honest sender stays inside these bounds, so they limit only what another can do.
        self._scales = np.concatenate([[], *(g.scales for g in gradients)])[known].clip(-1, 1)
        directions = np.array([g.direction for g in gradients], np.float64).reshape(-1, len(user))
        directions *= USER_LENGTH / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), USER_LENGTH)

        theirs = np.bincount(self._senders, (self.entities < len(catalogue))[self._rows], self.count)
        common = np.bincount(self._senders, (positions(places, self.entities) >= 0)[self._rows], self.count)
        distances = np.square(directions - user).sum(axis=1) / USER_LENGTH**2  # Eq. 6
        similarities = np.exp(-distances) * (0.25 + common) / np.sqrt(1 + theirs)
        if weights is None:
            weights = similarities / (similarities.sum() + RESERVE)
        self._directions = (directions * weights[:, None]).astype(np.float32)

    def direction(self) -> Floats:
        """(d,) the weighted sum of their user vectors."""
        return np.asarray(self._directions.sum(axis=0))

    def gradient(self, entities: Ints) -> Floats:
        """(m, d) the weighted sum of their gradients, in the rows of some ascending entities."""
        rows = positions(entities, self.entities)[self._rows]
        scales = np.zeros((len(entities), self.count), np.float32)
        scales[rows[rows >= 0], self._senders[rows >= 0]] = self._scales[rows >= 0]
        return np.asarray(scales @ self._directions)

    def along(self, user: Floats) -> Floats:
        """(n,) that sum in all its rows, projected on a user vector."""
        terms = self._scales * (self._directions @ user)[self._senders]
        return np.asarray(np.bincount(self._rows, terms, len(self.entities)), np.float32)
