"""Pretrain a city's embeddings on its graph alone, with no check-ins (DecKG §4.2).

Only attributes, and places that other places link to, have a vector of their own: they are the *sources*.
Eq. 3 makes every other place's from its edges. So the model is far smaller than the city, and a place that
opens later gets a fitting embedding at once.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from tqdm import tqdm

from deckg.arrays import Floats, Ints, spans
from deckg_export.graph_model import GraphModel, distances, ranking_loss
from deckg_server.graph.knowledge import KnowledgeGraph
from deckg_server.graph.links import HeldOutLinks, LinkQuality
from deckg_server.graph.stored import Checkpoint

DIMENSION = 32
BATCH = 4096
NEGATIVES = 32
EPOCHS = 5
MIN_STEPS = 100
MAX_STEPS = 1000  # every step updates every source, so a larger city gets larger batches, not more of them
LEARNING_RATE = 0.01
RESUMING_RATE = 0.002  # lower, so that a rebuild moves the embeddings little


@dataclass(frozen=True, eq=False)
class Pretrained:
    vectors: Floats  # (P + A, d) unit length, or zero for an entity with no edge
    checkpoint: Checkpoint
    quality: LinkQuality | None


def pretrain(
    graph: KnowledgeGraph, start: Checkpoint | None = None, *, seed: int = 0, progress: bool = False
) -> Pretrained:
    trainer = Trainer(graph, seed)
    if start:
        trainer.resume(start)
    trainer.fit(RESUMING_RATE if start else LEARNING_RATE, progress)
    return Pretrained(trainer.vectors(), trainer.checkpoint(), trainer.split.quality(trainer.distances))


class Trainer:
    def __init__(self, graph: KnowledgeGraph, seed: int = 0) -> None:
        self._graph, self._rng = graph, np.random.default_rng(seed)
        self.split = HeldOutLinks(graph, self._rng)
        heads, _, tails = self.split.every.triples
        self._sources = np.union1d(tails, heads[heads >= len(graph.catalogue)])
        training = self.split.training.triples
        self._inputs = self._weigh(training)
        self._pairs = {int(r): training[::2, training[1] == r] for r in np.unique(training[1])}
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        generator = torch.Generator().manual_seed(seed)
        self._model = GraphModel(len(self._sources), len(graph.relations), DIMENSION, generator)
        self._model.to(self._device)

    def fit(self, rate: float = LEARNING_RATE, progress: bool = False) -> None:
        if not self._pairs:
            return
        samples = EPOCHS * self._graph.triples.shape[1]
        steps = min(max(MIN_STEPS, samples // BATCH), MAX_STEPS)
        batch = max(BATCH, samples // MAX_STEPS)
        optimiser = torch.optim.Adam(self._model.parameters(), fused=True)
        for step in tqdm(range(steps), "Pretraining", disable=None if progress else True, leave=False):
            optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
            optimiser.zero_grad()
            self._loss(batch).backward()  # type: ignore[no-untyped-call]
            optimiser.step()

    @torch.no_grad()
    def distances(self, relation: int, heads: Ints, tails: Ints) -> Floats:
        """From the training triples alone."""
        ends = self._embed(self._inputs, heads), self._embed(self._inputs, tails)
        return distances(*self._model.project(relation, *ends)).cpu().numpy()

    @torch.no_grad()
    def vectors(self) -> Floats:
        """From all triples, the held-out ones too."""
        inputs = self._weigh(self.split.every.triples)
        vectors = np.zeros((self.split.entities, DIMENSION), np.float32)
        linked = np.flatnonzero(np.diff(inputs.indptr))
        for start in range(0, len(linked), 8 * BATCH):
            chunk = linked[start : start + 8 * BATCH]
            vectors[chunk] = self._embed(inputs, chunk).cpu().numpy()
        return vectors

    def checkpoint(self) -> Checkpoint:
        parameters = {name: value.detach().cpu().numpy() for name, value in self._model.named_parameters()}
        return Checkpoint(self._graph.catalogue.keys_of(self._sources), self._graph.relations, parameters)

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
        self._model.load_state_dict({name: torch.tensor(value) for name, value in kept.items()})

    def _weigh(self, triples: Ints) -> sparse.csr_array:
        """(entities, sources) the sum inside Eq. 3.

        A source's vector is stored divided by the root of its degree. That leaves the equation as it
        is, and lets one learning rate suit a category of ten places and one of ten thousand.
        """
        pairs, shape = np.hstack([triples[::2], triples[::-2]]), (self.split.entities,) * 2
        linked = sparse.csr_array((np.ones(pairs.shape[1], bool), pairs), shape=shape).astype(np.float32)
        root = np.sqrt(np.maximum(linked.sum(axis=1), 1))
        weights = sparse.diags_array(1 / root) @ linked + sparse.diags_array(root)
        return weights.tocsc()[:, self._sources].tocsr().astype(np.float32)

    def _embed(self, inputs: sparse.csr_array, entities: Ints, hidden: Ints | None = None) -> torch.Tensor:
        """Eq. 3. Each entity's edge to its `hidden` one is left out: that is the edge to be predicted."""
        targets, entries = spans(inputs.indptr, entities)
        sources, weights = inputs.indices[entries], inputs.data[entries]
        if hidden is not None:
            weights = weights * (self._sources[sources] != hidden[targets])
        starts = np.searchsorted(targets, np.arange(len(entities))).astype(sources.dtype)
        return self._model.convolve(*map(self._tensor, (sources, starts, weights)))

    def _loss(self, size: int) -> torch.Tensor:
        """Each relation has its share of the batch, and its own false tails."""
        total, batches = self.split.training.triples.shape[1], []
        for relation, pairs in self._pairs.items():
            share = -(-min(size, total) * pairs.shape[1] // total)
            heads, tails = pairs[:, self._rng.integers(pairs.shape[1], size=share)]
            batches.append((heads, tails, self._rng.choice(self.split.tails[relation], NEGATIVES)))
        heads, tails, others = (np.concatenate(column) for column in zip(*batches, strict=True))
        distinct, back = np.unique(np.concatenate([tails, others]), return_inverse=True)
        ends = self._embed(self._inputs, distinct).index_select(0, self._tensor(back))
        shares = [len(batch[0]) for batch in batches]
        embedded = zip(
            torch.split(self._embed(self._inputs, heads, tails), shares),
            torch.split(ends[: len(tails)], shares),
            torch.split(ends[len(tails) :], NEGATIVES),
            strict=True,
        )
        losses = []
        for relation, ids, (head, tail, other) in zip(self._pairs, batches, embedded, strict=True):
            false = self._tensor(self.split.training.absent(relation, ids[0], ids[2]))
            head, both = self._model.project(relation, head, torch.cat([tail, other]))
            tail, other = torch.split(both, [len(tail), NEGATIVES])
            losses.append(ranking_loss(head, tail, other, false))
        return torch.stack(losses).sum() / len(heads)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
