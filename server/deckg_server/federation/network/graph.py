"""The sub-graphs around people and their candidates: the inputs G of Eq. 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import squared_distances
from deckg_server.federation.inputs.plan import ModelSettings, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.ratings import Biases
from deckg_server.federation.network.relations import Relations, follow
from deckg_server.federation.spectral.scores import BANDS, scorers_of, shortlist
from deckg_server.federation.spectral.spectrum import unit_rows
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import COARSE

CANDIDATES = 128
SLICES = 4
DECAY_DAYS = np.array([3, 30])
KERNEL_METRES = (200, 2000)


@dataclass(frozen=True)
class MetaPath:
    name: str
    from_person: bool
    to_people: bool
    hop: int
    features: int  # of each edge
    needs: tuple[Part, ...]


_SOCIAL, _IMPLICIT = (Part.NEIGHBOURS,), (Part.NEIGHBOURS, Part.IMPLICIT_PEOPLE)
_RELATED = Part.PLACE_GRAPH, Part.IMPLICIT_PLACES
HISTORY = MetaPath("person-place", True, False, 1, 9, ())
FRIENDS = MetaPath("person-friend", True, True, 1, 2, _SOCIAL)
IMPLICIT = MetaPath("person-implicit", True, True, 1, 2, _IMPLICIT)
FRIENDS_PLACES = MetaPath("person-friend-place", True, False, 2, 4, _SOCIAL)
IMPLICIT_PLACES = MetaPath("person-implicit-place", True, False, 2, 4, _IMPLICIT)
VISITORS = MetaPath("place-person", False, True, 1, 6, _SOCIAL)
RELATED = MetaPath("place-related", False, False, 1, 2, _RELATED)
RELATED_VISITORS = MetaPath("place-related-person", False, True, 2, 1, _SOCIAL + _RELATED)
PATHS = HISTORY, FRIENDS, IMPLICIT, FRIENDS_PLACES, IMPLICIT_PLACES, VISITORS, RELATED, RELATED_VISITORS

# The blended score; two scorers with their bands; three counts; four on ratings; each path's edges.
SIGNALS = 1 + 2 * (1 + len(BANDS)) + 3 + 4 + 2 * sum(path.features for path in PATHS)


@dataclass(frozen=True, eq=False)
class PathNeighbours:
    """Along one meta-path. From people, G is B and Q is C; from candidates, G is B × C and Q is 1."""

    nodes: Ints  # (G, K), -1 where there is none
    edges: Floats  # (G, Q, F, K) how each neighbour relates to the pair being scored
    slices: Ints | None = None  # (G, K) the time slice of each step of a behaviour sequence


@dataclass(frozen=True, eq=False)
class Batch:
    people: Ints  # (B,)
    places: Ints  # (B, C)
    neighbours: dict[MetaPath, PathNeighbours]
    signals: Floats  # (B, C, SIGNALS)
    expected: Floats  # (B, C) ratings, by the biases alone


class Graph:
    def __init__(self, visits: MemberVisits, statistics: PlaceStatistics, settings: ModelSettings) -> None:
        self.visits, self.statistics, self.settings = visits, statistics, settings
        self.relations = Relations.of(
            visits, statistics, settings.neighbours, np.random.default_rng(settings.seed)
        )
        self.biases = Biases.of(visits, statistics)
        self._scorers = scorers_of(statistics)
        self._shortlist = shortlist(visits, statistics, self._scorers, self.relations.related, CANDIDATES)
        self.candidates = self._shortlist.places
        self._pair_numbers = visits.matrix(np.arange(len(visits.pairs)) + 1.0).astype(np.int64)

    def batch(self, people: Ints, places: Ints) -> Batch:
        """Everything that the network needs in order to score `places` (B, C) for `people` (B,)."""
        places = np.maximum(places, 0)
        neighbours = self._around_people(people, places) | self._around_places(people, places)
        neighbours = {path: found for path, found in neighbours.items() if (found.nodes >= 0).any()}
        signals = [*self._scores(people, places), *self._facts(people, places)]
        for path in PATHS:
            signals += _edge_totals(neighbours.get(path), (*places.shape, path.features))
        expected = self.biases.expected(people[:, None], places).astype(np.float32)
        return Batch(people, places, neighbours, np.concatenate(signals, axis=2, dtype=np.float32), expected)

    def _uses(self, *parts: Part) -> bool:
        return not set(parts) & set(self.settings.without)

    def _around_people(self, people: Ints, places: Ints) -> dict[MetaPath, PathNeighbours]:
        relations, pairs = self.relations, self.visits.pairs
        steps = _trimmed(relations.history[people])
        own = follow(pairs.place, steps)
        likeness = self._likeness(places, own)
        behaviour = [column[:, None, :] for column in self._behaviour(steps)]
        edges = [*likeness, *behaviour, likeness[0] * behaviour[-1]]
        found = {HISTORY: _neighbours(own, edges, self._slices(steps))}
        for near, far, table in (
            (FRIENDS, FRIENDS_PLACES, relations.friends),
            (IMPLICIT, IMPLICIT_PLACES, relations.implicit),
        ):
            if self._uses(*near.needs) and (table[people] >= 0).any():
                others = _trimmed(table[people])
                went = self._pair(others[:, None, :], places[:, :, None])
                found[near] = _neighbours(others, self._opinion(np.where(pairs.public[went], went, -1)))
                theirs = follow(pairs.place, follow(relations.shown, others).reshape(len(people), -1))
                found[far] = _neighbours(theirs, self._likeness(places, theirs))
        return found

    def _around_places(self, people: Ints, places: Ints) -> dict[MetaPath, PathNeighbours]:
        relations, pairs, found = self.relations, self.visits.pairs, {}
        asker, candidates = np.repeat(np.arange(len(people)), places.shape[1])[:, None], places.ravel()
        alike = np.zeros((len(people), len(self.visits.people)), np.float32)
        if self._scorers:
            alike = self._directions[people] @ self._directions.T

        def add(path: MetaPath, nodes: Ints, edges: list[Floats], slices: Ints | None = None) -> None:
            if self._uses(*path.needs):
                found[path] = _neighbours(nodes, [edge[:, None, :] for edge in edges], slices)

        steps = _trimmed(relations.visitors[candidates])
        visitors, behaviour = follow(pairs.person, steps), self._behaviour(steps)
        kinship = alike[asker, visitors]
        add(VISITORS, visitors, [kinship, *behaviour, kinship * behaviour[-1]], self._slices(steps))
        related = relations.related[candidates]
        add(RELATED, related, self._opinion(self._pair(people[asker], related)))
        theirs = follow(pairs.person, follow(relations.visitors[:, 0], related))
        add(RELATED_VISITORS, theirs, [alike[asker, theirs]])
        return found

    @cached_property
    def _directions(self) -> Floats:
        return unit_rows(self._shortlist.profiles[0].vectors[:, :COARSE])

    def _pair(self, people: Ints, places: Ints) -> Ints:
        """The row in `pairs` of each person's place, or -1."""
        people, places = np.broadcast_arrays(people, places)
        return np.asarray(self._pair_numbers[people.ravel(), places.ravel()] - 1).reshape(people.shape)

    def _opinion(self, rows: Ints) -> list[Floats]:
        went = (rows >= 0).astype(np.float32)
        return [went, went * self.biases.surprise[rows]]

    def _likeness(self, candidates: Ints, others: Ints) -> list[Floats]:
        """(B, C, K) each: co-visits, nearness at two scales, and a shared category."""
        fields, nothing = self.visits.fields, np.zeros((*candidates.shape, others.shape[1]), np.float32)
        if not self._uses(Part.PLACE_GRAPH):
            return [nothing] * 4
        cosine = self._scorers[0].between_places(candidates, others) if self._scorers else nothing
        nearness = [nothing] * len(KERNEL_METRES)
        if len(fields.located):
            ends = zip(fields.points[candidates], fields.points[others], strict=True)
            squares = np.stack([squared_distances(*pair) for pair in ends])
            nearness = [1 / (1 + squares / metres**2) for metres in KERNEL_METRES]
        category = fields.categories[candidates][:, :, None]
        same = (category == fields.categories[others][:, None, :]) & (category > 0)
        return [cosine * np.abs(cosine), *nearness, same.astype(np.float32)]

    def _behaviour(self, steps: Ints) -> list[Floats]:
        """Eq. 4 and 5, b: each step's time decay at two rates, how often it was repeated, and its rating."""
        return [column[steps] for column in self._behaviours]

    @cached_property
    def _behaviours(self) -> list[Floats]:
        pairs = self.visits.pairs
        decay = self.visits.timed / (1 + (pairs.last.max() - pairs.last) / 86_400 / DECAY_DAYS[:, None])
        return [
            column.astype(np.float32) for column in (*decay, np.log(pairs.count) / 2, self.biases.surprise)
        ]

    def _slices(self, steps: Ints) -> Ints | None:
        return self._slice_of_pair[steps] if self.visits.timed else None

    @cached_property
    def _slice_of_pair(self) -> Ints:
        """Time slices hold equally many pairs, the oldest first."""
        last = self.visits.pairs.last
        return np.digitize(last, np.quantile(last, np.arange(1, SLICES) / SLICES))

    def _scores(self, people: Ints, places: Ints) -> list[Floats]:
        blend = np.zeros((*places.shape, 1), np.float32)
        scorers = [np.zeros((*places.shape, 1 + len(BANDS)), np.float32)] * 2
        for index, scorer in enumerate(self._scorers):
            profiles, scale = self._shortlist.profiles[index], self._shortlist.scales[index]
            bands = scorer.by_band(profiles.vectors[people], places) / scale[people][:, None, None]
            score = bands.sum(axis=2, keepdims=True)
            blend += profiles.weight[people][:, None, None] * score
            scorers[index] = np.arcsinh(2 * np.concatenate([score, bands], axis=2))
        return [np.arcsinh(2 * blend), *scorers]

    def _facts(self, people: Ints, places: Ints) -> list[Floats]:
        visitors = self.statistics.visitors[places]
        own_places = np.diff(self.visits.visited.indptr)[people][:, None]
        bias, spread = self.biases.place[places], self.biases.spread[people][:, None]
        counts = np.log1p(visitors) - 2.5, 3 / (1 + visitors), np.log1p(own_places) - 3
        columns = *counts, self.biases.person[people][:, None], spread, 4 * bias, 8 * bias * spread
        return [np.broadcast_to(column, places.shape)[..., None] for column in columns]


def _trimmed(nodes: Ints) -> Ints:
    """Without the columns that hold nothing."""
    return nodes[:, : max(1, int((nodes >= 0).sum(axis=1).max()))]


def _neighbours(nodes: Ints, features: list[Floats], slices: Ints | None = None) -> PathNeighbours:
    edges = np.stack(np.broadcast_arrays(*features), axis=2)
    edges *= (nodes >= 0)[:, None, None, :]
    return PathNeighbours(nodes, edges, slices)


def _edge_totals(found: PathNeighbours | None, shape: tuple[int, ...]) -> list[Floats]:
    """The second term of Eq. 7: each edge feature's sum and norm over all of a path's neighbours."""
    if found is None:
        return [np.zeros(shape, np.float32)] * 2
    edges = found.edges.reshape(*shape, -1)
    return [
        np.arcsinh(np.einsum("bcfk->bcf", edges)),
        np.arcsinh(np.einsum("bcfk,bcfk->bcf", edges, edges) ** 0.5),
    ]
