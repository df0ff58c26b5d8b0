"""Pretrain a city's embeddings on its graph alone, with no check-ins (DecKG §4.2).

Only entities that some triple ends at have a vector of their own. Most places have none: Eq. 3
makes theirs from their edges. So a step's cost does not depend on the size of the city, and a
place that opens later gets a fitting embedding at once.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from tqdm import tqdm

from deckg.arrays import Floats, Ints, positions, spans
from deckg_export.graph_model import GraphModel, distances, ranking_loss
from deckg_server.graph.knowledge import KnowledgeGraph
from deckg_server.graph.stored import Checkpoint

DIMENSION = 32
BATCH = 4096
NEGATIVES = 32
EPOCHS = 5
MIN_STEPS = 100
LEARNING_RATE = 0.01
HELD_OUT = 0.02
MAX_HELD_OUT = 2000


@dataclass(frozen=True)
class LinkQuality:
    """Filtered ranks of held-out tails, among all tails of their relation."""

    triples: int
    mrr: float
    hits_at_10: float
    chance_mrr: float


@dataclass(frozen=True, eq=False)
class Pretrained:
    vectors: Floats  # (P + A, d) unit length, or zero for an entity with no edge
    checkpoint: Checkpoint
    quality: LinkQuality | None  # None for a graph too small to hold triples out


def pretrain(
    graph: KnowledgeGraph, start: Checkpoint | None = None, *, seed: int = 0, progress: bool = False
) -> Pretrained:
    rng = np.random.default_rng(seed)
    total = graph.triples.shape[1]
    held_out = np.zeros(total, bool)
    held_out[rng.choice(total, min(int(HELD_OUT * total), MAX_HELD_OUT), replace=False)] = True
    trainer = _Trainer(graph, graph.triples[:, ~held_out], seed)
    if start:
        trainer.resume(start)
    if total:
        steps = max(MIN_STEPS, EPOCHS * total // BATCH)
        optimiser = torch.optim.Adam(trainer.model.parameters(), fused=True)
        for step in tqdm(range(steps), "Pretraining", disable=None if progress else True, leave=False):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (0.2 if start else 1) * (1 - step / steps)
            optimiser.zero_grad()
            trainer.loss(rng).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
    with torch.no_grad():
        quality = trainer.link_quality(graph.triples[:, held_out]) if held_out.any() else None
        return Pretrained(trainer.all_vectors(), trainer.checkpoint(), quality)


class _Trainer:
    def __init__(self, graph: KnowledgeGraph, triples: Ints, seed: int) -> None:
        self.graph = graph
        self.entities = len(graph.catalogue.entity_keys)
        every = graph.triples
        self.sources = np.unique(np.concatenate([every[2], every[0, every[0] >= len(graph.catalogue)]]))
        self.inputs = self._inputs(triples)
        self.pairs = {int(r): triples[::2, triples[1] == r] for r in np.unique(triples[1])}
        self.tails = {int(r): np.unique(every[2, every[1] == r]) for r in np.unique(every[1])}
        self.heads_of = {r: self._matrix(pairs[::-1]) for r, pairs in self.pairs.items()}
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        generator = torch.Generator().manual_seed(seed)
        self.model = GraphModel(len(self.sources), len(graph.relations), DIMENSION, generator).to(self.device)

    def _matrix(self, pairs: Ints) -> sparse.csr_array:
        return sparse.csr_array((np.ones(pairs.shape[1], bool), pairs), shape=(self.entities, self.entities))

    def _inputs(self, triples: Ints) -> sparse.csr_array:
        """(entities, sources) the sum inside Eq. 3.

        A source's vector is stored divided by the root of its degree. That leaves the equation as it
        is, and lets one learning rate suit a category of ten places and one of ten thousand.
        """
        linked = self._matrix(np.hstack([triples[::2], triples[::-2]])).astype(np.float32)
        root = np.sqrt(np.maximum(linked.sum(axis=1), 1))
        weights = sparse.diags_array(1 / root) @ linked + sparse.diags_array(root)
        return weights.tocsc()[:, self.sources].tocsr().astype(np.float32)

    def _embed(self, entities: Ints, hidden: Ints | None = None) -> torch.Tensor:
        """Eq. 3. Each entity's edge to its `hidden` one is left out: that is the edge to be predicted."""
        targets, entries = spans(self.inputs.indptr, entities)
        sources, weights = self.inputs.indices[entries], self.inputs.data[entries]
        if hidden is not None:
            weights = weights * (self.sources[sources] != hidden[targets])
        return self.model.convolve(len(entities), *map(self._tensor, (targets, sources, weights)))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def loss(self, rng: np.random.Generator) -> torch.Tensor:
        total = sum(pairs.shape[1] for pairs in self.pairs.values())
        batches = {}
        for relation, pairs in self.pairs.items():
            size = -(-min(BATCH, total) * pairs.shape[1] // total)
            heads, tails = pairs[:, rng.integers(pairs.shape[1], size=size)]
            batches[relation] = (heads, tails, rng.choice(self.tails[relation], NEGATIVES))
        heads, tails, others = (np.concatenate(column) for column in zip(*batches.values(), strict=True))
        distinct, back = np.unique(np.concatenate([tails, others]), return_inverse=True)
        ends = self._embed(distinct).index_select(0, self._tensor(back))
        sizes = [len(batch[0]) for batch in batches.values()]
        parts = zip(
            self._embed(heads, tails).split(sizes),  # type: ignore[no-untyped-call]
            ends[: len(tails)].split(sizes),  # type: ignore[no-untyped-call]
            ends[len(tails) :].split(NEGATIVES),  # type: ignore[no-untyped-call]
            strict=True,
        )
        losses = []
        for (relation, (head_ids, _, other_ids)), (head, tail, other) in zip(
            batches.items(), parts, strict=True
        ):
            true = self.heads_of[relation][other_ids][:, head_ids].toarray().T
            head, both = self.model.project(relation, head, torch.cat([tail, other]))
            losses.append(ranking_loss(head, both[:-NEGATIVES], both[-NEGATIVES:], self._tensor(~true)))
        return torch.stack(losses).sum() / len(heads)

    def link_quality(self, held_out: Ints) -> LinkQuality:
        ranks, chances, every = [], [], self.graph.triples
        for relation in np.unique(held_out[1]).tolist():
            heads, tails = held_out[::2, held_out[1] == relation]
            options = self.tails[relation]
            scores = (
                distances(*self.model.project(relation, self._embed(heads), self._embed(options)))
                .cpu()
                .numpy()
            )
            false = ~self._matrix(every[::2, every[1] == relation])[heads][:, options].toarray()
            own = scores[np.arange(len(heads)), positions(options, tails)][:, None]
            ranks.append(1 + (false & (scores < own)).sum(axis=1) + (false & (scores == own)).sum(axis=1) / 2)
            count = false.sum(axis=1) + 1
            chances.append(np.cumsum(1 / np.arange(1, count.max() + 1))[count - 1] / count)
        rank = np.concatenate(ranks)
        chance = float(np.concatenate(chances).mean())
        return LinkQuality(len(rank), float((1 / rank).mean()), float((rank <= 10).mean()), chance)

    def all_vectors(self) -> Floats:
        self.inputs = self._inputs(self.graph.triples)
        vectors = np.zeros((self.entities, DIMENSION), np.float32)
        linked = np.flatnonzero(np.diff(self.inputs.indptr))
        for start in range(0, len(linked), 8 * BATCH):
            chunk = linked[start : start + 8 * BATCH]
            vectors[chunk] = self._embed(chunk).cpu().numpy()
        return vectors

    def checkpoint(self) -> Checkpoint:
        parameters = {name: value.detach().cpu().numpy() for name, value in self.model.named_parameters()}
        return Checkpoint(self.graph.catalogue.entity_keys[self.sources], self.graph.relations, parameters)

    def resume(self, start: Checkpoint) -> None:
        """Take over what the last build learned about the entities and relations that remain."""
        now = self.checkpoint()
        for names, old, new in (
            (["base"], start.keys, now.keys),
            (["projections", "translations"], start.relations, now.relations),
        ):
            _, was, stands = np.intersect1d(old, new, return_indices=True)
            for name in names:
                now.parameters[name][stands] = start.parameters[name][was]
        kept = now.parameters | {name: start.parameters[name] for name in ("weight", "bias")}
        self.model.load_state_dict({name: torch.tensor(value) for name, value in kept.items()})
