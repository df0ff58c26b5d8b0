"""One round in the life of a fleet: every device syncs, exchanges, refines and recommends.

Each step calls the code that real devices and the real server run. A device is given its own
history, the pack and the messages addressed to it, and nothing else.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from deckg.arrays import Ints, best
from deckg.pack.subgraph import SubGraph, read_subgraph
from deckg.privacy import mechanisms
from deckg.protocol.disclosures import MIN_CIRCLE, WHOLE_CITY, Counts, Gradient
from deckg.protocol.noise import keyed_generator
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores, Taste
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.partners import places_in
from deckg.ranking.recommender import Query, Recommender
from deckg.ranking.refinement import Inputs, Learned, refine
from deckg.ranking.visits import Visits
from deckg.ranking.weights import read_weights
from deckg_export.quantise import quantise
from deckg_server.city import Build
from deckg_server.graph.neighbours import Evidence, Neighbourhood, circle_count, district_count
from deckg_server.graph.subgraph import Cutter
from deckg_server.simulation.exchanges import BaselineDevice
from deckg_server.simulation.literal_decoys import LiteralDecoys
from deckg_server.simulation.methods import Method
from deckg_server.simulation.parallel import fill_rows
from deckg_server.simulation.randomised_response import flip_bits
from deckg_server.simulation.tallies import unmasked_tally

RANKED = 20


def generator(seed: int, *purpose: object) -> np.random.Generator:
    return keyed_generator(hashlib.sha256(repr((seed, *purpose)).encode()).digest())


class Fleet:
    """Devices go by their position in `names`."""

    def __init__(self, build: Build, people: Mapping[str, Visits], method: Method, seed: int = 0) -> None:
        self.pack = build.pack
        if method.embeddings != "pretrained":
            vectors = generator(seed, "embeddings").normal(size=self.pack.embeddings.shape)
            vectors *= (method.embeddings == "random") / np.linalg.norm(vectors, axis=1, keepdims=True)
            self.pack = replace(self.pack, embeddings=quantise(vectors))
        self.method, self._seed = method, seed
        self.names, self.visits = list(people), list(people.values())
        self.indexed = IndexedPack(self.pack, weights=read_weights(method.weights))
        graph = build.graph
        if not method.meta_paths:
            graph = replace(graph, triples=graph.triples[:, graph.triples[0] < len(self.pack.catalogue)])
        self._cutter = Cutter(self.pack, graph)
        self.eligible = [visits.own[~self.pack.catalogue.withheld[visits.own]] for visits in self.visits]
        self.districts = district_count(self.pack, len(self.names))
        self.budget = method.budget if self.districts > 1 else method.budget.without_vote()

    # What devices send

    @cached_property
    def evidence(self) -> list[Evidence]:
        """Each device's vote and decoys: all that the server sees of it."""
        literal = LiteralDecoys(self.pack, self.method.literal_epsilon)
        found = []
        for name, places in zip(self.names, self.eligible, strict=True):
            rng = generator(self._seed, "sync", name)
            request = mechanisms.sync_request(self.pack, places, self.districts, self.budget, rng)
            evidence = Evidence.of(self.pack, [request])
            match self.method.decoys:
                case "private":
                    decoys = evidence.decoys
                case "literal":
                    decoys = literal.draw(places, rng)
                case "flipped":
                    decoys = flip_bits(places, len(self.pack.catalogue), self.method.literal_epsilon, rng)
                case "random":
                    decoys = rng.integers(len(self.pack.catalogue), size=len(evidence.decoys))
            found.append(replace(evidence, decoys=decoys))
        return found

    @cached_property
    def contributions(self) -> list[Ints]:
        """The rows inside each device's masked input, which nobody else sees."""
        return [
            mechanisms.contribution(
                places, self.budget.tally, self.budget, generator(self._seed, "coin", name)
            )
            for name, places in zip(self.names, self.eligible, strict=True)
        ]

    @cached_property
    def messages(self) -> list[Any]:
        """What each device gives those that it is paired with."""
        exchange = self.method.pairwise
        return [exchange.send(self.indexed, places) for places in self.eligible] if exchange else []

    @property
    def gradients(self) -> list[Gradient]:
        """The messages, where they are those of real devices."""
        return self.messages if self.method.exchange == "gradients" else []

    # Who meets whom

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        neighbourhood = Neighbourhood(self.pack)
        for device, evidence in enumerate(self.evidence):
            neighbourhood.observe(device, evidence)
        return neighbourhood

    @cached_property
    def groups(self) -> dict[bytes, Ints]:
        """The members of each circle, by its round's tag; or of each household."""
        count, size = len(self.names), self.method.group
        if self.method.assigned:
            groups = self.neighbourhood.circles(np.arange(count), largest=size)
        else:
            number = max(1, count // size) if size <= MIN_CIRCLE else circle_count(count, size)
            groups = np.array_split(generator(self._seed, "groups").permutation(count), number)
        return {hashlib.sha256(np.sort(members).tobytes()).digest(): members for members in groups}

    @cached_property
    def _group_of(self) -> dict[int, bytes]:
        return {device: tag for tag, members in self.groups.items() for device in members.tolist()}

    def paired(self, device: int) -> list[int]:
        if not self.method.pairwise:
            return []
        if not self.method.assigned:
            return sorted(set(self.groups[self._group_of[device]].tolist()) - {device})
        neighbours = self.neighbourhood.neighbours(device, self.method.neighbours)
        return sorted(neighbours.geographic + neighbours.semantic)

    # What devices receive

    @cached_property
    def tallies(self) -> dict[bytes, Counts]:
        """Every device gets them all."""
        if self.method.exchange != "tallies":
            return {}
        return {
            tag: unmasked_tally(
                self.pack,
                [self.contributions[device] for device in members],
                len(members),
                self.budget,
                generator(self._seed, "noise", tag),
                district=self._district_of(members),
            )
            for tag, members in self.groups.items()
            if len(members) >= MIN_CIRCLE
        }

    def _district_of(self, circle: Ints) -> int | None:
        if self.districts == 1:
            return WHOLE_CITY
        return self.neighbourhood.district(circle, self.districts) if self.method.assigned else None

    @cached_property
    def _crowd(self) -> Crowd:
        return Crowd.of(self.pack, self.tallies.items())

    def subgraph(self, device: int) -> bytes:
        return self._cutter.cut(self.evidence[device].decoys)

    # What devices make of it

    def inputs(self, device: int) -> Inputs:
        tag = self._group_of.get(device) if self.tallies else None
        contributed = {tag: self.contributions[device]} if tag in self.tallies else {}
        return Inputs(self.indexed, self.visits[device], self._crowd, contributed)

    def _learner(self, device: int) -> BaselineDevice:
        subgraph = read_subgraph(self.subgraph(device))
        return BaselineDevice(self.indexed, self.visits[device].own, subgraph, self.method.training)

    def _received(self, device: int) -> list[Any]:
        return [self.messages[peer] for peer in self.paired(device)]

    def taste(self, device: int) -> Taste:
        """The embeddings' part of `learned`."""
        learner, exchange = self._learner(device), self.method.pairwise
        return exchange.learn(learner, self._received(device)) if exchange else learner.refine(())

    @property
    def _as_shipped(self) -> bool:
        """Whether what paired devices send is used as a real device uses it."""
        return isinstance(self.method.exchange, str) and not self.method.trusting

    def learned(self, device: int) -> Learned:
        if not self._as_shipped:
            # The heads' lessons do not depend on the taste.
            return replace(refine(self.inputs(device)), taste=self.taste(device))
        return refine(self.inputs(device), *self.received(device), self.method.training)

    def received(self, device: int) -> tuple[SubGraph, list[Gradient]]:
        """What a real device refines with."""
        gradients = [self.gradients[peer] for peer in self.paired(device)] if self.gradients else []
        return read_subgraph(self.subgraph(device)), gradients

    def ranking(self, device: int) -> Ints:
        if self.method.head:
            return self.ranking_by_head(
                device, self.learned(device), self._received(device) if self._as_shipped else ()
            )
        return self.ranking_by_score(device, self.taste(device))

    def ranking_by_head(self, device: int, learned: Learned, gradients: Sequence[Gradient] = ()) -> Ints:
        inputs = self._with_partners(device, gradients)
        return Recommender(inputs, learned).ranking(Query(RANKED, time=None, new_only=True))

    def paired_inputs(self, device: int) -> Inputs:
        return self._with_partners(device, self.received(device)[1])

    def _with_partners(self, device: int, gradients: Sequence[Gradient]) -> Inputs:
        partners = {str(i): places_in(self.pack.catalogue, gradient) for i, gradient in enumerate(gradients)}
        return replace(self.inputs(device), partners=partners)

    def ranking_by_score(self, device: int, taste: Taste) -> Ints:
        refined, places = Scores(self.indexed, taste), self._described
        scores = refined.place_lifts.copy()
        scores[places.rows] = refined.without_tags(places) + refined.along_tags(places)
        scores[self.visits[device].own] = -np.inf
        return best(scores, RANKED)

    @cached_property
    def _described(self) -> PlaceBatch:
        """The places with an edge or an embedding. A bare id has only its own lift."""
        catalogue = self.pack.catalogue
        rows = np.flatnonzero(
            catalogue.edges.any(axis=0) | self.pack.embeddings[: len(catalogue)].any(axis=1)
        )
        return PlaceBatch(catalogue, rows)

    def rankings(
        self, devices: Sequence[int] | None = None, *, progress: bool = False
    ) -> dict[str, list[str]]:
        """Each person's top new places."""
        chosen = range(len(self.names)) if devices is None else devices
        self.ranking(chosen[0])  # makes what all devices share, before the workers fork
        rows = fill_rows(len(chosen), RANKED, lambda i: self.ranking(chosen[i]), progress=progress)
        ids = self.pack.catalogue.ids
        return {
            self.names[d]: [ids[row] for row in top if row >= 0]
            for d, top in zip(chosen, rows.tolist(), strict=True)
        }
