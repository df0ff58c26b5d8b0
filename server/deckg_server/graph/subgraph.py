"""Cut a device's sub-graph from its decoys (DecKG Eq. 5, under a byte budget)."""

import numpy as np

from deckg.arrays import Ints, offsets_of, positions, spans
from deckg.pack.format import Pack
from deckg_export.subgraph import fill_template
from deckg_server.graph.stored import StoredGraph

BUDGET_BYTES = 48 << 10
HOPS = 3  # place → segment → bordering segment → its neighbour; a fourth hop reaches most of a city
LATEST_DECOYS = 256  # more would use the budget up before any path is followed
_TRIPLE_BYTES = 6


class Cutter:
    def __init__(self, pack: Pack, graph: StoredGraph) -> None:
        self._pack, self._graph = pack, graph
        self._offsets = offsets_of(graph.triples[0], len(pack.embeddings))

    def cut(self, decoys: Ints, budget: int = BUDGET_BYTES) -> bytes:
        """Follow meta-paths from the decoys' rows, breadth first, until the budget is used. Gives ONNX."""
        entity_bytes = 8 + self._pack.embeddings.shape[1]
        triples = self._graph.triples
        entities = frontier = np.unique(decoys[-LATEST_DECOYS:])
        budget -= entity_bytes * len(entities)
        taken = [np.zeros(0, np.int64)]
        for _ in range(HOPS):
            heads, found = spans(self._offsets, frontier)
            # Every head's first triple goes before any head's second, so a cut-off hop stays even.
            found = found[np.argsort(found - self._offsets[frontier][heads], kind="stable")]
            found = found[: max(budget, 0) // _TRIPLE_BYTES + 1]  # already more than can fit
            tails, first = np.unique(triples[2, found], return_index=True)
            new = np.zeros(len(found), bool)
            new[first[positions(entities, tails) < 0]] = True
            costs = _TRIPLE_BYTES + entity_bytes * new
            fits = np.cumsum(costs) <= budget
            budget -= int(costs[fits].sum())
            taken.append(found[fits])
            frontier = triples[2, found[fits & new]]
            entities = np.sort(np.concatenate([entities, frontier]))
            if not fits.all():
                break
        chosen = triples[:, np.concatenate(taken)]
        chosen[::2] = np.searchsorted(entities, chosen[::2])
        keys = self._pack.catalogue.keys_of(entities)
        return fill_template(self._graph.template, keys, self._pack.embeddings[entities], chosen)
