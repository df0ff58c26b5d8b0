"""Pretrain a city's embeddings on its graph alone, with no check-ins (DecKG §4.2).

Only attributes, and places that other places link to, have a vector of their own: they are the *sources*.
Eq. 3 makes every other place's from its edges. So the model is far smaller than the city, and a place that
opens later gets a fitting embedding at once.

The model is written in torch, in `deckg_export.graph_model`, and runs here as ONNX.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

from deckg.arrays import Floats, Ints
from deckg_export.shipped import shipped_graph_model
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


class _Batch(NamedTuple):
    relation: int
    heads: Ints
    tails: Ints  # the true one of each head
    others: Ints  # tails of the relation, drawn at random


class Trainer:
    def __init__(self, graph: KnowledgeGraph, seed: int = 0) -> None:
        self._graph, self._rng = graph, np.random.default_rng(seed)
        self.split = HeldOutLinks(graph, self._rng)
        heads, _, tails = self.split.every.triples
        self._sources = np.union1d(tails, heads[heads >= len(graph.catalogue)])
        training = self.split.training.triples
        self._edges = self._weigh(training)
        self._pairs = {int(r): training[::2, training[1] == r] for r in np.unique(training[1])}
        identity, relations = np.eye(DIMENSION, dtype=np.float32), len(graph.relations)
        self._parameters: dict[str, Floats] = {
            "base": self._rng.standard_normal((len(self._sources), DIMENSION), np.float32) / DIMENSION**0.5,
            "weight": identity,
            "bias": np.zeros(DIMENSION, np.float32),
            "projections": np.tile(identity, (relations, 1, 1)),
            "translations": np.zeros((relations, DIMENSION), np.float32),
        }

    def fit(self, rate: float = LEARNING_RATE, progress: bool = False) -> None:
        if not self._pairs:
            return
        samples = EPOCHS * self._graph.triples.shape[1]
        steps = min(max(MIN_STEPS, samples // BATCH), MAX_STEPS)
        batch = max(BATCH, samples // MAX_STEPS)
        optimisers = {name: _Adam(values) for name, values in self._parameters.items()}
        for step in tqdm(range(steps), "Pretraining", disable=None if progress else True, leave=False):
            for name, gradient in self._gradients(self._draw(batch)).items():
                optimisers[name].step(gradient, rate * (1 - step / steps))

    def distances(self, relation: int, heads: Ints, tails: Ints) -> Floats:
        """From the training triples alone."""
        return shipped_graph_model("link_distances")(
            heads=self._embed(self._edges[heads]),
            tails=self._embed(self._edges[tails]),
            **self._transformation(relation),
        )[0]

    def vectors(self) -> Floats:
        """From all triples, the held-out ones too."""
        edges = self._weigh(self.split.every.triples)
        vectors = np.zeros((self.split.entities, DIMENSION), np.float32)
        linked = np.flatnonzero(np.diff(edges.indptr))
        for start in range(0, len(linked), BATCH):
            chunk = linked[start : start + BATCH]
            vectors[chunk] = self._embed(edges[chunk])
        return vectors

    def checkpoint(self) -> Checkpoint:
        keys = self._graph.catalogue.keys_of(self._sources)
        return Checkpoint(keys, self._graph.relations, self._parameters)

    def resume(self, start: Checkpoint) -> None:
        """Take over what the last build learned about the entities and relations that remain."""
        now = self.checkpoint()
        for names, old, new in (
            (["base"], start.keys, now.keys),
            (["projections", "translations"], start.relations, now.relations),
        ):
            _, was, stands = np.intersect1d(old, new, return_indices=True)
            for name in names:
                self._parameters[name][stands] = start.parameters[name][was]
        for name in ("weight", "bias"):
            self._parameters[name][:] = start.parameters[name]

    def _weigh(self, triples: Ints) -> sparse.csr_array:
        """(entities, sources) the weights of the sum inside Eq. 3.

        A source's vector is stored divided by the root of its degree. That leaves the equation as it
        is, and lets one learning rate suit a category of ten places and one of ten thousand.
        """
        pairs, shape = np.hstack([triples[::2], triples[::-2]]), (self.split.entities,) * 2
        linked = sparse.csr_array((np.ones(pairs.shape[1], bool), pairs), shape=shape).astype(np.float32)
        root = np.sqrt(np.maximum(linked.sum(axis=1), 1))
        weights = sparse.diags_array(1 / root) @ linked + sparse.diags_array(root)
        return weights[:, self._sources].astype(np.float32)

    def _embed(self, edges: sparse.csr_array) -> Floats:
        """Eq. 3 for the entities that have these rows of weights."""
        return shipped_graph_model("convolve")(sums=edges @ self._parameters["base"], **self._layer())[0]

    def _layer(self) -> dict[str, Floats]:
        return {name: self._parameters[name] for name in ("weight", "bias")}

    def _transformation(self, relation: int) -> dict[str, Floats]:
        return {name: self._parameters[f"{name}s"][relation] for name in ("projection", "translation")}

    def _draw(self, size: int) -> list[_Batch]:
        """Each relation has its share of the `size` triples, and its own false tails."""
        total, batches = self.split.training.triples.shape[1], []
        for relation, pairs in self._pairs.items():
            share = -(-min(size, total) * pairs.shape[1] // total)
            heads, tails = pairs.take(self._rng.integers(pairs.shape[1], size=share), axis=1)
            others = self._rng.choice(self.split.tails[relation], NEGATIVES)
            batches.append(_Batch(relation, heads, tails, others))
        return batches

    def _gradients(self, batches: list[_Batch]) -> dict[str, Floats]:
        """Of Eq. 2, in each parameter. The model gives it in the sums, which are linear in `base`."""
        picks, edges = self._edges_of(batches)
        sums, slopes = picks @ (edges @ self._parameters["base"]), []
        share = np.float32(1 / (NEGATIVES * sum(len(batch.heads) for batch in batches)))
        found = {name: np.zeros_like(values) for name, values in self._parameters.items()}
        for relation, heads, tails, others in batches:
            of_heads, of_tails, of_others, sums = np.split(
                sums, np.cumsum([len(heads), len(tails), len(others)])
            )
            *of_sums, weight, bias, projection, translation = shipped_graph_model("link_gradients")(
                shares=share * self.split.training.absent(relation, heads, others),
                heads=of_heads,
                tails=of_tails,
                others=of_others,
                **self._layer(),
                **self._transformation(relation),
            )
            slopes += of_sums
            found["weight"] += weight
            found["bias"] += bias
            found["projections"][relation], found["translations"][relation] = projection, translation
        return found | {"base": edges.T @ (picks.T @ np.concatenate(slopes))}

    def _edges_of(self, batches: list[_Batch]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The weights for each batch's heads, tails and others, as `picks @ edges`: repeats are summed once.

        A head's edge to its tail is left out, since that is the edge to be predicted.
        """
        pairs, nobody = [], self.split.entities
        limit = np.int64(nobody + 1)
        for _, heads, tails, others in batches:  # an entity and the one hidden from it, as one number
            pairs += [heads * limit + tails, tails * limit + nobody, others * limit + nobody]
        distinct, back = np.unique(np.concatenate(pairs), return_inverse=True)
        entities, hidden = np.divmod(distinct, limit)
        edges = self._edges[entities]
        edges.data *= self._sources.take(edges.indices) != hidden.repeat(np.diff(edges.indptr))
        return sparse.csr_array((np.ones(len(back), np.float32), back, np.arange(len(back) + 1))), edges


class _Adam:
    """Changes `values` in place."""

    def __init__(self, values: Floats) -> None:
        self._values, self._steps = values, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Floats, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        spread = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        self._values -= rate / (1 - 0.9**self._steps) * self._mean / spread
