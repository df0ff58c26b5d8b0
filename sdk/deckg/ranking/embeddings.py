"""Refine the user vector and the sub-graph's embeddings on the device (DecKG §4.5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Array, Floats, Ints, Keys, best, expect, positions, sums_by
from deckg.pack.catalogue import NOTHING, Catalogue
from deckg.pack.subgraph import SubGraph
from deckg.protocol.disclosures import SENT_ROWS, USER_LENGTH, Gradient
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.indexed_pack import IndexedPack
from deckg.runtime import shipped

UNVISITED = 128  # places that each visited one is ranked against


@dataclass(frozen=True)
class Training:
    steps: int = 8
    user_rate: float = 1.0
    rate: float = 20.0  # γ
    pull: float = 0.1  # towards the pretrained values, each step
    mu: float = 0.5  # μ: the neighbours' share of the loss

    @property
    def horizon(self) -> float:
        """How many steps' worth of a constant gradient is left in a row at the end, after the pull."""
        return sum((1 - self.pull) ** step for step in range(self.steps))


@dataclass(frozen=True, eq=False)
class Taste:
    """A user vector, and how far refinement moved each entity's embedding along it."""

    user: Floats  # (d,)
    keys: Keys  # (n,)
    lifts: Floats  # (n,)

    def __post_init__(self) -> None:
        expect("user", self.user, np.float32, None)
        expect("lifts", self.lifts, np.float32, len(self.keys))


def unrefined(indexed: IndexedPack, places: Ints) -> Taste:
    """Where refinement starts: the direction from the average place to the owner's places."""
    # The small constant gives a direction even in a catalogue of bare ids, whose embeddings are all zero.
    user = (indexed.pack.vectors(places) - indexed.mean_vector + 1e-4).sum(axis=0)
    return Taste(_at_full_length(user), np.zeros(0, np.uint64), np.zeros(0, np.float32))


def refine_taste(
    indexed: IndexedPack,
    places: Ints,
    subgraph: SubGraph | None,
    gradients: Sequence[Gradient],
    training: Training,
    weights: Floats | None = None,
) -> Taste:
    """Start from the pretrained embeddings each time, so nothing that was forgotten or unpaired lingers."""
    catalogue, user = indexed.catalogue, unrefined(indexed, places).user
    neighbours = PeerGradients(catalogue, places, user, gradients, weights)
    mu = training.mu if neighbours.count else 0
    trained: Ints = np.zeros(0, np.int64)
    lifts = np.zeros(0, np.float32)
    if len(places):
        table = _Rows(indexed, places, subgraph)
        fixed = table.inputs | {
            "neighbours_gradient": neighbours.gradient(table.entities),
            "rates": _floats(training.user_rate / len(places), training.rate, training.pull, mu),
        }
        trained, embeddings = table.entities, fixed["first_embeddings"]
        for _ in range(training.steps):
            user, embeddings, lifts = shipped("embedding_step")(user=user, embeddings=embeddings, **fixed)
        # The few places that stood for all unvisited ones are no worse than the rest.
        lifts = np.where(trained < len(catalogue), np.maximum(lifts, 0), lifts)
    else:
        user = _at_full_length(neighbours.direction())

    # The local loss does not touch the neighbours' other rows, so there the steps are a geometric series.
    others = positions(trained, neighbours.entities) < 0
    distance = training.rate * mu * training.horizon
    entities = np.concatenate([trained, neighbours.entities[others]])
    lifts = np.concatenate([lifts, -distance * neighbours.along(user)[others]], dtype=np.float32)
    return Taste(user, catalogue.keys_of(entities[lifts != 0]), lifts[lifts != 0])


def local_gradient(indexed: IndexedPack, places: Ints) -> Gradient:
    """The gradient to give a paired device. It depends on `places` and the pack, and on nothing learned."""
    start = unrefined(indexed, places)
    if not len(places):
        return Gradient(start.keys, start.lifts, start.user)
    table = _Rows(indexed, places, None)
    first = table.inputs["first_embeddings"]
    _, _, lifts = shipped("embedding_step")(
        user=start.user,
        embeddings=first,
        neighbours_gradient=np.zeros_like(first),
        rates=_floats(0, 1, 0, 0),
        **table.inputs,
    )
    kept = np.sort(best(np.where(lifts > 0, lifts, -np.inf), SENT_ROWS))
    scales = -lifts[kept] / np.float32(USER_LENGTH**2)
    return Gradient(indexed.catalogue.keys_of(table.entities[kept]), scales, start.user)


def _floats(*values: float) -> Floats:
    return np.array(values, np.float32)


def _at_full_length(vector: Floats) -> Floats:
    return vector * np.float32(USER_LENGTH / max(float(np.linalg.norm(vector)), 1e-12))


class _Rows:
    """The rows that training touches: the sub-graph, and from the pack whatever else the loss names."""

    def __init__(self, indexed: IndexedPack, places: Ints, subgraph: SubGraph | None) -> None:
        catalogue, count = indexed.catalogue, len(indexed.catalogue)
        # Rows are in the order of a hash, so evenly spaced ones are a fair sample.
        unvisited = np.setdiff1d(np.linspace(0, count - 1, UNVISITED, dtype=np.int64), places)
        if not len(unvisited):
            unvisited = places
        scored = np.union1d(places, unvisited)
        attributes, weights = own_edges(indexed, scored)
        edge, column = np.nonzero(weights)
        tagged, tags, tag_weights = tag_edges(indexed, scored)
        sources = np.concatenate([attributes[edge, column], tags]).astype(np.int64) + count
        edges = np.stack([sources, scored[np.concatenate([column, tagged])]])

        given: Ints = np.zeros(0, np.int64)
        links: Ints = np.zeros((2, 0), np.int64)
        if subgraph and subgraph.embeddings.shape[1] == indexed.pack.embeddings.shape[1]:
            given = catalogue.entities(subgraph.keys)
            links = given[subgraph.triples[::2]]
            links = links[:, (links >= count).all(axis=0)]
            links = np.hstack([links, links[::-1]])
        self.entities = np.unique(np.concatenate([scored, edges[0], given[given >= count]]))
        first = indexed.pack.vectors(self.entities)
        if subgraph and len(given):
            first[np.searchsorted(self.entities, given[given >= count])] = subgraph.embeddings[given >= count]
        links = np.searchsorted(self.entities, links)
        degrees = np.bincount(links[0], minlength=len(self.entities))
        self.inputs: dict[str, Array] = {
            "first_user": unrefined(indexed, places).user,
            "first_embeddings": first,
            "links": links,
            "link_weights": (1 / np.sqrt(degrees[links].prod(axis=0))).astype(np.float32),
            "edges": np.searchsorted(self.entities, edges),
            "edge_weights": np.concatenate([weights[edge, column], tag_weights]),
            "visited": np.searchsorted(self.entities, places),
            "unvisited": np.searchsorted(self.entities, unvisited),
        }


def own_edges(indexed: IndexedPack, rows: Ints) -> tuple[Ints, Floats]:
    """(F, n) the places' attributes, and η of Eq. 3 for each; 0 where there is none."""
    attributes = indexed.catalogue.edges.take(rows, axis=1)
    present = attributes != NOTHING
    degrees = present.sum(axis=0, dtype=np.float32) * indexed.catalogue.sizes.take(attributes)
    return attributes, present / np.sqrt(np.maximum(degrees, 1))


def tag_edges(indexed: IndexedPack, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """For each tag of the places: the place's position in `rows`, the tag, and η."""
    owners, tags = indexed.catalogue.tags.of(rows)
    degrees = np.bincount(owners).astype(np.float32).take(owners) * indexed.catalogue.sizes.take(tags)
    return owners, tags, 1 / np.sqrt(degrees)


class Scores:
    """The refined embeddings' score of places: what pretraining says, and what refinement has added.

    Refinement adds to a place's own row, and to its attributes, from which the change comes along the edges.
    """

    def __init__(self, indexed: IndexedPack, taste: Taste) -> None:
        self._indexed, self._user = indexed, taste.user
        entities = indexed.catalogue.entities(taste.keys)
        lifts = np.zeros(len(indexed.pack.embeddings), np.float32)
        lifts[entities[entities >= 0]] = taste.lifts[entities >= 0]
        self.lifted_places = entities[(entities >= 0) & (entities < len(indexed.catalogue))]
        self.place_lifts, of_attributes = np.split(lifts, [len(indexed.catalogue)])
        # η of Eq. 3 has a factor for each end of an edge, and this is the attribute's.
        self._sent = of_attributes / np.sqrt(np.maximum(indexed.catalogue.sizes, 1))

    def pretrained(self, places: PlaceBatch) -> Floats:
        embeddings = self._indexed.pack.embeddings.take(places.rows, axis=0)
        return shipped("match")(embeddings=embeddings, user=self._user)[0]

    def along_edges(self, places: PlaceBatch) -> Floats:
        degrees = (places.edges != NOTHING).sum(axis=0, dtype=np.float32)
        return np.asarray(self._sent.take(places.edges).sum(axis=0) / np.sqrt(np.maximum(degrees, 1)))

    def along_tags(self, places: PlaceBatch) -> Floats:
        owners, tags = places.tags
        degrees = np.bincount(owners).take(owners)
        return sums_by(owners, self._sent.take(tags) / np.sqrt(degrees), len(places))

    def without_tags(self, places: PlaceBatch) -> Floats:
        return self.pretrained(places) + self.along_edges(places) + self.place_lifts.take(places.rows)


# Eq. 8 divides by the sum of similarities, so a lone stranger would count as much as fifty kindred
# spirits. This much is added to the sum; a housemate with many places in common scores about as much.
RESERVE = 1.0


class PeerGradients:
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
