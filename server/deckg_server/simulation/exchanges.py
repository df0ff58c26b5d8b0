"""What paired devices tell each other: the model-agnostic study of DecKG §5.5.

To try another kind, write a frozen dataclass with the two methods of `Baseline` and give it to
`Method(exchange=...)`. Real devices exchange `Gradients`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from scipy.special import softmax

from deckg.arrays import Floats, Ints
from deckg.pack.subgraph import SubGraph
from deckg.protocol.disclosures import USER_LENGTH, Gradient
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.embeddings import (
    Scores,
    Taste,
    Training,
    local_gradient,
    own_edges,
    refine_taste,
    unrefined,
)
from deckg.ranking.indexed_pack import IndexedPack

Message = TypeVar("Message")


@dataclass(frozen=True, eq=False)
class BaselineDevice:
    """What a device has before it hears from anyone."""

    indexed: IndexedPack
    places: Ints
    subgraph: SubGraph | None
    training: Training

    def refine(self, gradients: Sequence[Gradient], weights: Floats | None = None) -> Taste:
        """The SDK's refinement, with `gradients` as the neighbours' term of Eq. 9."""
        return refine_taste(self.indexed, self.places, self.subgraph, gradients, self.training, weights)


class Baseline(Protocol[Message]):
    def send(self, indexed: IndexedPack, places: Ints) -> Message:
        """What a device with these eligible places gives each of its neighbours."""

    def learn(self, learner: BaselineDevice, received: Sequence[Message]) -> Taste:
        """What a device makes of its own places and its neighbours' messages."""


@dataclass(frozen=True)
class Gradients:
    """DecKG's own (Eq. 1): the gradient of the sender's loss at the pretrained embeddings."""

    def send(self, indexed: IndexedPack, places: Ints) -> Gradient:
        return local_gradient(indexed, places)

    def learn(self, learner: BaselineDevice, received: Sequence[Gradient]) -> Taste:
        return learner.refine(received)


@dataclass(frozen=True)
class Parameters:
    """As DCLR: each device trains alone and sends its model, and the receiver averages them in."""

    strength: float = 1.0  # at 1, a row moves by μ times the weighted mean of the neighbours' changes

    def send(self, indexed: IndexedPack, places: Ints) -> Taste:
        return refine_taste(indexed, places, None, (), Training())

    def learn(self, learner: BaselineDevice, received: Sequence[Taste]) -> Taste:
        # Each model becomes the constant gradient that would, over all the steps, move the rows as far.
        share = self.strength / (learner.training.rate * learner.training.horizon)
        gradients = []
        for model in received:
            length = max(float(np.linalg.norm(model.user)), 1e-12)
            scales = model.lifts * np.float32(-share / (length * USER_LENGTH))
            gradients.append(Gradient(model.keys, scales, model.user * np.float32(USER_LENGTH / length)))
        return learner.refine(gradients)


@dataclass(frozen=True, eq=False)
class Distillation:
    """As DARD: devices send only their scores for public reference places, so their models may differ."""

    references: Ints  # (R,) distinct pack rows
    temperature: float = 2.0
    strength: float = 1.0  # the distillation loss counts as much as this many own places

    def send(self, indexed: IndexedPack, places: Ints) -> Floats:
        return self._scores(indexed, refine_taste(indexed, places, None, (), Training())).astype(np.float16)

    def learn(self, learner: BaselineDevice, received: Sequence[Floats]) -> Taste:
        if not received:
            return learner.refine(())
        indexed, start = learner.indexed, unrefined(learner.indexed, learner.places)
        teachers = softmax(np.array(received, np.float32) / self.temperature, axis=1)
        student = softmax(self._scores(indexed, start) / self.temperature)
        # Scores carry no user vector for Eq. 6, so a teacher counts by how well it explains own places.
        trust = teachers[:, np.isin(self.references, learner.places)].sum(axis=1) + 1 / len(student)
        # The cross-entropy's slope in each score. Like the local loss's gradient, it is kept where it lifts.
        slopes = self.strength * (student - trust @ teachers / trust.sum())
        attributes, weights = own_edges(indexed, self.references)
        entities = np.concatenate([self.references, attributes.ravel() + len(indexed.catalogue)])
        entities, rows = np.unique(entities, return_inverse=True)
        scales = np.bincount(rows, np.concatenate([slopes, (weights * slopes).ravel()])).astype(np.float32)
        gradient = Gradient(indexed.catalogue.keys_of(entities[scales < 0]), scales[scales < 0], start.user)
        return learner.refine([gradient], weights=np.ones(1))

    def _scores(self, indexed: IndexedPack, taste: Taste) -> Floats:
        return Scores(indexed, taste).without_tags(PlaceBatch(indexed.catalogue, self.references))
