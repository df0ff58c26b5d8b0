"""What the server keeps of a build besides the pack. Devices never get it whole."""

from dataclasses import dataclass, replace

import numpy as np

from deckg.arrays import Floats, Ints, Keys
from deckg.pack.catalogue import Catalogue

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The pretrained model, from which the next build starts."""

    keys: Keys  # the entity of each row of parameters["base"]
    relations: list[str]
    parameters: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class StoredGraph:
    triples: Ints  # (3, T) sorted by head; entities are numbered as in the pack of the same build
    template: bytes  # the ONNX model that sub-graphs are put into
    checkpoint: Checkpoint
    format: int = FORMAT

    def renumbered(self, old: Catalogue, new: Catalogue) -> "StoredGraph":
        """For another build's catalogue, without the triples of entities that it lacks."""
        triples = self.triples.copy()
        for entities in triples[::2]:
            entities[:] = new.entities(old.keys_of(entities))
        triples = triples[:, (triples >= 0).all(axis=0)]
        return replace(self, triples=triples[:, np.argsort(triples[0], kind="stable")])
