"""The part of the knowledge graph that the server cut for one device (DecKG Eq. 5)."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, Keys, expect, expect_below
from deckg.errors import PackError
from deckg.runtime import Session

MAX_SUBGRAPH_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class SubGraph:
    keys: Keys  # (n,) its entities
    embeddings: Floats  # (n, d) where their training starts
    triples: Ints  # (3, T) head, relation and tail; heads and tails index `keys`

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect("embeddings", self.embeddings, np.float32, len(self.keys), None)
        expect("triples", self.triples, np.int32, 3, None)
        expect_below("triples", self.triples[::2], len(self.keys))


def read_subgraph(model: bytes) -> SubGraph:
    """Run a sub-graph's ONNX model, which takes no input and gives the fields of `SubGraph`."""
    if len(model) > MAX_SUBGRAPH_BYTES:
        raise PackError(f"the sub-graph is over the limit of {MAX_SUBGRAPH_BYTES >> 10} KiB")
    try:
        return SubGraph(*Session(model)())
    except (TypeError, ValueError) as error:
        raise PackError(f"the sub-graph is damaged: {error}") from error
