"""The sub-graphs around people and their candidates: the inputs G of Eq. 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Array, Floats, Ints
from deckg.geography import squared_distances
from deckg_server.federation.inputs.plan import ModelSettings, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network import moment, paths
from deckg_server.federation.network.paths import PATHS, MetaPath, PathNeighbours, edge_totals
from deckg_server.federation.network.ratings import Biases, Raters
from deckg_server.federation.network.relations import Relations, follow, table
from deckg_server.federation.spectral.blend import BLEND_SIGNALS, Blend, Shortlist
from deckg_server.federation.spectral.spectrum import unit_rows
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import COARSE

CANDIDATES = 128
STEPS = 50  # of a person's behaviour sequence
SLICES = 4
DECAY_DAYS = np.array([3, 30])
KERNEL_METRES = (200, 2000)

# The blend's; three counts; four on ratings; each path's edges.
SIGNALS = BLEND_SIGNALS + 3 + 4 + 2 * sum(path.features for path in PATHS)


@dataclass(frozen=True, eq=False)
class Behaviours:
    """Eq. 4 and 5, b: what each pair of person and place brings to a behaviour sequence."""

    features: list[Floats]  # (E,) each: time decay at two rates, how often it was repeated, and its rating
    slices: Ints | None  # (E,) the oldest time slice is 0

    def at(self, steps: Ints) -> tuple[list[Floats], Ints | None]:
        slices = None if self.slices is None else self.slices[steps]
        return [column[steps] for column in self.features], slices


@dataclass(frozen=True, eq=False)
class Askers:
    """Histories to rank places for. Their people need not be in the graph."""

    visits: MemberVisits
    people: Ints  # (A,) rows of the graph's people, -1 for a stranger
    at: Floats | None  # (A,) the time of the next visit, where that is what they ask about
    steps: Ints  # (A, STEPS) rows of `visits.pairs`, the latest first
    behaviours: Behaviours
    raters: Raters
    shortlist: Shortlist

    @property
    def candidates(self) -> Ints:
        """(A, CANDIDATES), -1 past the last. For the next visit, a person's latest places come first."""
        if self.at is None:
            return self.shortlist.places
        own = follow(self.visits.pairs.place, self.steps)
        places = np.hstack([np.where(self.visits.fields.private[own], -1, own), self.shortlist.places])
        gaps_last = np.argsort(places < 0, axis=1, kind="stable")
        return np.take_along_axis(places, gaps_last[:, :CANDIDATES], axis=1)


@dataclass(frozen=True, eq=False)
class Batch:
    people: Ints  # (B,) -1 for a stranger
    places: Ints  # (B, C)
    neighbours: dict[MetaPath, PathNeighbours]
    signals: Floats  # (B, C, SIGNALS)
    moments: Floats  # (B, C, MOMENTS)
    expected: Floats  # (B, C) ratings, by the biases alone

    def inputs(self) -> dict[str, Array]:
        """By the names that the network takes them under, in torch and in ONNX."""
        arrays = {name: value for name, value in vars(self).items() if name != "neighbours"}
        for path, found in self.neighbours.items():
            arrays |= {f"{path.name}_{name}": one for name, one in vars(found).items() if one is not None}
        return arrays


class Graph:
    def __init__(
        self,
        visits: MemberVisits,
        statistics: PlaceStatistics,
        settings: ModelSettings,
        relations: Relations | None = None,
    ) -> None:
        self.visits, self.statistics, self.settings = visits, statistics, settings
        rng = np.random.default_rng(settings.seed)
        self.relations = relations or Relations.of(visits, statistics, settings.neighbours, rng)
        self._biases, self._blend = Biases(visits, statistics), Blend(visits.fields, statistics, settings)
        self._now = visits.time.max()
        # Time slices hold equally many of the member's pairs.
        self._slice_ages = np.quantile(self._now - visits.pairs.last, np.arange(SLICES - 1, 0, -1) / SLICES)

    def askers(self, visits: MemberVisits, people: Ints, at: Floats | None = None) -> Askers:
        """Without `at`, they ask for new places in the time after their history and the graph end."""
        pairs, count = visits.pairs, len(visits.people)
        # The rows of places follow a hash, so without times a long history is sampled at random.
        steps = table(pairs.person, np.arange(len(pairs)), pairs.last, count, STEPS)
        now = np.maximum(pairs.last[steps[:, 0]], self._now) if at is None else at
        raters = self._biases.raters(visits)
        candidates = self._blend.shortlist(visits, self.relations.related, CANDIDATES)
        return Askers(visits, people, at, steps, self._behaviours(visits, raters, now), raters, candidates)

    def everyone(self) -> Askers:
        return self.askers(self.visits, np.arange(len(self.visits.people)))

    def batch(self, askers: Askers, rows: Ints, places: Ints) -> Batch:
        """Everything that the network needs in order to score `places` (B, C) for the askers at `rows`."""
        places = np.maximum(places, 0)
        neighbours = self._around_people(askers, rows, places) | self._around_places(askers, rows, places)
        signals = [self._blend.signals(askers.shortlist, rows, places), *self._facts(askers, rows, places)]
        for path in PATHS:
            signals += edge_totals(neighbours.get(path), (*places.shape, path.features))
        return Batch(
            askers.people[rows],
            places,
            neighbours,
            np.concatenate(signals, axis=2, dtype=np.float32),
            self._moments(askers, rows, places, neighbours[paths.HISTORY]),
            self.expected_ratings(askers, rows, places),
        )

    def expected_ratings(self, askers: Askers, rows: Ints, places: Ints) -> Floats:
        """(B, C) by the biases alone."""
        return (askers.raters.bias[rows, None] + self._biases.place[places]).astype(np.float32)

    def _uses(self, *parts: Part) -> bool:
        return not set(parts) & set(self.settings.without)

    def _around_people(self, askers: Askers, rows: Ints, places: Ints) -> dict[MetaPath, PathNeighbours]:
        relations, pairs = self.relations, self.visits.pairs
        steps = askers.steps[rows]
        own = follow(askers.visits.pairs.place, steps)
        likeness, (behaviour, slices) = self._likeness(places, own), askers.behaviours.at(steps)
        behaviour = [column[:, None, :] for column in behaviour]
        edges = [*likeness, *behaviour, likeness[0] * behaviour[-1]]
        found = {paths.HISTORY: PathNeighbours.of(own, edges, slices)}
        for near, far, related in (
            (paths.FRIENDS, paths.FRIENDS_PLACES, relations.friends),
            (paths.IMPLICIT, paths.IMPLICIT_PLACES, relations.implicit),
        ):
            if self._uses(*near.needs) and len(self.visits.friendships):
                others = follow(related, askers.people[rows])
                went = self.visits.pair_rows(others[:, None, :], places[:, :, None])
                opinion = _opinion(self._raters, np.where(pairs.public[went], went, -1))
                found[near] = PathNeighbours.of(others, opinion)
                theirs = follow(pairs.place, follow(relations.shown, others).reshape(len(rows), -1))
                found[far] = PathNeighbours.of(theirs, self._likeness(places, theirs))
        return found

    def _around_places(self, askers: Askers, rows: Ints, places: Ints) -> dict[MetaPath, PathNeighbours]:
        relations, pairs, found = self.relations, self.visits.pairs, {}
        asker, candidates = np.repeat(np.arange(len(rows)), places.shape[1])[:, None], places.ravel()
        alike: Floats = np.zeros((len(rows), len(self.visits.people)), np.float32)
        if self._blend.leading:
            alike = unit_rows(askers.shortlist.profiles[0].vectors[rows, :COARSE]) @ self._directions.T

        def add(path: MetaPath, nodes: Ints, edges: list[Floats], slices: Ints | None = None) -> None:
            if self._uses(*path.needs):
                found[path] = PathNeighbours.of(nodes, [edge[:, None, :] for edge in edges], slices)

        steps = relations.visitors[candidates]
        visitors, (behaviour, slices) = follow(pairs.person, steps), self._visitors_behaviours.at(steps)
        kinship = alike[asker, visitors]
        add(paths.VISITORS, visitors, [kinship, *behaviour, kinship * behaviour[-1]], slices)
        related = relations.related[candidates].astype(np.int64)
        add(paths.RELATED, related, _opinion(askers.raters, askers.visits.pair_rows(rows[asker], related)))
        theirs = follow(pairs.person, follow(relations.visitors[:, 0], related))
        add(paths.RELATED_VISITORS, theirs, [alike[asker, theirs]])
        return found

    @cached_property
    def _directions(self) -> Floats:
        assert self._blend.leading
        return unit_rows(self._blend.leading.profiles(self.visits).vectors[:, :COARSE])

    @cached_property
    def _raters(self) -> Raters:
        return self._biases.raters(self.visits)

    @cached_property
    def _visitors_behaviours(self) -> Behaviours:
        return self._behaviours(self.visits, self._raters, np.full(len(self.visits.people), self._now))

    @cached_property
    def _busy_hours(self) -> moment.BusyHours:
        return moment.BusyHours(self.visits.shown)

    def _behaviours(self, visits: MemberVisits, raters: Raters, now: Floats) -> Behaviours:
        """A history that has no times is taken to be as old as the member's middle pair."""
        pairs, timed = visits.pairs, self.visits.timed and self._uses(Part.TEMPORAL)
        age = np.where(pairs.last != 0, now[pairs.person] - pairs.last, np.median(self._slice_ages))
        decay = timed / (1 + age / moment.DAY / DECAY_DAYS[:, None])
        features = [one.astype(np.float32) for one in (*decay, np.log(pairs.count) / 2, raters.surprise)]
        return Behaviours(features, (age[:, None] <= self._slice_ages).sum(axis=1) if timed else None)

    def _likeness(self, candidates: Ints, others: Ints) -> list[Floats]:
        """(B, C, K) each: co-visits, nearness at two scales, and a shared category."""
        fields, nothing = self.visits.fields, np.zeros((*candidates.shape, others.shape[1]), np.float32)
        if not self._uses(Part.PLACE_GRAPH):
            return [nothing] * 4
        cosine = self._blend.leading.between_places(candidates, others) if self._blend.leading else nothing
        nearness = [nothing] * len(KERNEL_METRES)
        if len(fields.located):
            ends = zip(fields.points[candidates], fields.points[others], strict=True)
            squares = np.stack([squared_distances(*pair) for pair in ends])
            nearness = [1 / (1 + squares / metres**2) for metres in KERNEL_METRES]
        category = fields.categories[candidates][:, :, None]
        same = (category == fields.categories[others][:, None, :]) & (category > 0)
        return [cosine * np.abs(cosine), *nearness, same.astype(np.float32)]

    def _facts(self, askers: Askers, rows: Ints, places: Ints) -> list[Floats]:
        visitors = self.statistics.visitors[places]
        own_places = np.diff(askers.visits.visited.indptr)[rows, None]
        bias, spread = self._biases.place[places], askers.raters.spread[rows, None]
        counts = np.log1p(visitors) - 2.5, 3 / (1 + visitors), np.log1p(own_places) - 3
        columns = *counts, askers.raters.bias[rows, None], spread, 4 * bias, 8 * bias * spread
        return [np.broadcast_to(column, places.shape)[..., None] for column in columns]

    def _moments(self, askers: Askers, rows: Ints, places: Ints, history: PathNeighbours) -> Floats:
        """(B, C, MOMENTS), which only the score of the next visit reads."""
        moments, visits = np.zeros((*places.shape, moment.MOMENTS), np.float32), askers.visits
        if askers.at is None:
            return moments
        own, of_pairs, others = visits.pair_rows(rows[:, None], places), moment.habits(visits), []
        if self._uses(Part.MOMENT):
            of_pairs += moment.rhythms(visits, askers.at)
            hours = (askers.at[rows] - visits.pairs.last[askers.steps[rows, 0]]) / moment.HOUR
            like_last = history.edges[:, :, :4, 0].transpose(2, 0, 1)
            faded = 2 * like_last / (1 + hours[:, None] / moment.FADE_HOURS[0])
            others = [*self._busy_hours.at(askers.at[rows], places), *like_last, *faded]
        columns = [*(column[own] * (own >= 0) for column in of_pairs), *others]
        moments[..., : len(columns)] = np.stack(columns, axis=2)
        return moments


def _opinion(raters: Raters, pair_rows: Ints) -> list[Floats]:
    went = (pair_rows >= 0).astype(np.float32)
    return [went, went * raters.surprise[pair_rows]]
