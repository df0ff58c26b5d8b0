"""The lasting signals of a place that is new to the owner. To add one, write a class and list it in SIGNALS.

Most are log-ratios: how much likelier the owner is to go to such a place than anyone is. Unlike
counts, those mean the same in a village and in a metropolis, so one head suits both.
"""

import math
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints, sums_by
from deckg.geography import kernel_sums, metres_between, points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Affinity
from deckg.ranking.forms import AttributeSignal, Exact, Rough, Signal
from deckg.ranking.reasons import Because, like_own

CLOSE = 700  # metres


class SharedSegments(AttributeSignal):
    names = ("segments",)
    interest = 0.3
    edges = np.array([Edge.SEGMENT])
    RINGS = np.array([[0.3, 0.2, 0.3]], np.float32)  # shares of outings: same, bordering and near segments
    ELSEWHERE = 0.2

    def values(self, attributes: Ints, less: int) -> Floats:
        (segments,), total = attributes, max(len(self._segments) - less, 0)
        around = np.maximum(self._around.take(segments, axis=1) - less, 0)
        ratios = self.RINGS @ (around / self.context.crowd.segment_shares.take(segments, axis=1))
        return np.asarray(
            np.log((ratios + (self.ELSEWHERE * total + 2)) / (total + 2)) * (segments != NOTHING)
        )

    @cached_property
    def _segments(self) -> Ints:
        segments: Ints = self.own.edges[Edge.SEGMENT]
        return segments.compress(segments != NOTHING)

    @cached_property
    def _around(self) -> Floats:
        return self.catalogue.widened(self._segments)

    def because(self, name: str, row: int) -> Because:
        return Because("area", "In a part of town that you go to")


class Closeness(Signal):
    names = ("within_150m", "within_600m", "within_3km", "within_15km")
    interest = 0.3
    METRES = np.array([150, 600, 3000, 15_000], np.float32)

    def exact(self, places: PlaceBatch) -> Exact:
        return self._around(places.points, 1000) if len(self._anchors) else {}

    def rough(self) -> Rough:
        tiles = self.context.indexed.layout.tiles
        around = self._around(tiles.points, 100) if len(self._anchors) else {}
        return {name: (tiles, values) for name, values in around.items()}

    def left_out(self) -> Exact:
        sums = self._sums(self.own.points, 1000)
        located = np.flatnonzero(~np.isnan(self.own.points[:, 0]))
        sums[:, located[:: self._step(1000)]] -= self._step(1000)  # an own place is an anchor itself
        return dict(zip(self.names, np.arcsinh(np.maximum(sums, 0)), strict=True))

    def because(self, name: str, row: int) -> Because | None:
        if self.METRES[self.names.index(name)] > CLOSE:
            return None
        here = points(self.catalogue.lat[row : row + 1], self.catalogue.lon[row : row + 1])
        (metres,) = metres_between(here, self._positions)
        if not (count := np.count_nonzero(close := metres < CLOSE)):
            return None
        nearest = self.context.example((metres <= metres[close].min())[: len(self.own)])
        name = nearest.name if nearest and nearest.name else "where you have been"
        return Because("close", f"Close to {name}", None, nearest, int(count))

    @cached_property
    def _positions(self) -> Floats:
        """Of the endorsed places, and then of visits outside the catalogue."""
        spots = self.context.visits.spots
        return np.concatenate([self.own.points, points(*spots.T)]) if len(spots) else self.own.points

    @cached_property
    def _anchors(self) -> Floats:
        return self._positions.compress(~np.isnan(self._positions[:, 0]), axis=0)

    def _around(self, at: Floats, most: int) -> Exact:
        return dict(zip(self.names, np.arcsinh(self._sums(at, most)), strict=True))

    def _sums(self, at: Floats, most: int) -> Floats:
        """Kernels around the anchors, of which an even sample of at `most` stands for all."""
        return self._step(most) * kernel_sums(at, self._anchors[:: self._step(most)], self.METRES)

    def _step(self, most: int) -> int:
        return math.ceil(len(self._anchors) / most) or 1


class Preference(AttributeSignal):
    """The owner's places with an attribute, against the number that anyone with as many would have."""

    names = ("category", "category_group", "top_category", "brand", "link")
    edges = np.array([Edge.CATEGORY, Edge.GROUP, Edge.TOP, Edge.BRAND, Edge.EXTRA])
    # These are added to both numbers, so that one visit to a rare kind of place is not a passion.
    DOUBTS = np.array([[1], [1], [1], [0.3], [1]], np.float32)

    def values(self, attributes: Ints, less: int) -> Floats:
        layout, crowd, cells = self.context.indexed.layout, self.context.crowd, self.cells(attributes)
        counts, totals = self._counts
        observed = np.maximum(counts.take(cells) - less, 0, dtype=np.float32)
        expected = np.maximum(totals - less, 0, dtype=np.float32) * crowd.shares.take(cells)
        values: Floats = np.log((observed + self.DOUBTS) / (expected + self.DOUBTS)) * layout.telling.take(
            cells
        )
        # Without tallies, only the owner's visits can show that a kind with few places is much visited.
        values[0] *= np.maximum(1 - 0.3 * (1 - crowd.strength) * layout.log_sizes.take(cells[0]), 0)
        return values

    def because(self, name: str, row: int) -> Because | None:
        if (edge := self.edges.item(at := self.names.index(name))) in (Edge.TOP, Edge.EXTRA):
            return None  # "Food" says nothing
        shared = self._attributes[at] == (attribute := self.catalogue.edges.item(edge, row))
        if not (count := int(np.count_nonzero(shared))):
            return None
        label, example = self.label(attribute), self.context.example(shared[: len(self.own)])
        if edge == Edge.BRAND:
            return Because("brand", f"You go to {label} elsewhere", label, example, count)
        return like_own("category", label, example, count)

    @cached_property
    def _attributes(self) -> Ints:
        """(k, n) of the endorsed places, and then of those elsewhere, which have only a category."""
        edges, layout = self.own.edges, self.context.indexed.layout
        if len(categories := self.context.elsewhere):
            elsewhere = self.catalogue.edges[:, layout.by_category[layout.category_offsets[categories]]]
            elsewhere[Edge.BRAND :] = NOTHING
            edges = np.hstack([edges, elsewhere])
        return edges.take(self.edges, axis=0)

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """The owner's votes for each cell, and (k, 1) along each edge."""
        votes = np.concatenate([self.context.votes, np.ones(len(self.context.elsewhere), np.float32)])
        votes, counts = (
            votes * (self._attributes != NOTHING),
            np.zeros(self.context.crowd.shares.size, np.float32),
        )
        np.add.at(counts, self.cells(self._attributes).ravel(), votes.ravel())
        return counts, votes.sum(axis=1, keepdims=True)


class TagPreference(Signal):
    """The same for a place's tags, summed. Each is expected as often as the owner's kinds have it."""

    names = ("tags", "refined_tags")
    weights = {"tags": 1.0, "refined_tags": 0.25}
    interest = 2.0

    def exact(self, places: PlaceBatch) -> Exact:
        if not len(self.catalogue.tags):
            return {}
        owners, tags = places.tags
        return {
            "tags": sums_by(owners, self._lifts(tags) / self._overlaps.take(tags), len(places)),
            "refined_tags": np.arcsinh(self.context.scores.along_tags(places)),
        }

    def rough(self) -> Rough:
        return self.once_for(self.context.indexed.layout.tag_sets)

    def left_out(self) -> Exact:
        (owners, tags), shares = self.own.tags, self.context.indexed.layout.tag_shares
        votes = self.context.votes[owners]
        lifts = self._lifts(tags, votes, votes * shares.at(self.catalogue, self.own.rows[owners], tags))
        return {"tags": sums_by(owners, lifts / self._overlaps[tags], len(self.own))}

    def because(self, name: str, row: int) -> Because | None:
        lifts = self._lifts(tags := self.catalogue.tags[row])
        if len(self.own) > 5:  # among many places, one with a tag is chance
            lifts *= self._counts[0].take(tags) > 1
        if not len(tags) or lifts[top := lifts.argmax()] < 0.4:
            return None
        (owners, theirs), tag = self.own.tags, tags.item(top)
        shared = sums_by(owners, theirs == tag, len(self.own))
        example = self.context.example(shared * self._typical)
        return like_own("tag", self.label(tag), example, int(np.count_nonzero(shared)))

    @cached_property
    def _typical(self) -> Floats:
        """(n,) above 0: how well each of the owner's places shows their taste."""
        owners, tags = self.own.tags
        return sums_by(owners, np.exp(2 * self._lifts(tags)), len(self.own))

    @property
    def _overlaps(self) -> Floats:
        return self.context.indexed.layout.tag_overlaps

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """(A,) the owner's votes for each tag, and how many are to be expected."""
        (owners, tags), votes = self.own.tags, self.context.votes
        expected = self.context.indexed.layout.tag_shares.expected(self.catalogue, self.own.rows, votes)
        return sums_by(tags, votes.take(owners), len(expected)), expected

    def _lifts(self, tags: Ints, less_observed: Floats | int = 0, less_expected: Floats | int = 0) -> Floats:
        observed, expected = self._counts
        return np.asarray(
            np.log((observed.take(tags) + (1 - less_observed)) / (expected.take(tags) + (1 - less_expected)))
        )


class Aversion(Signal):
    """Disliked places with the same category, brand or tags, against the endorsed ones that have them too."""

    names = ("aversion",)
    weights = {"aversion": -2.0}

    def exact(self, places: PlaceBatch) -> Exact:
        if not len(self.context.disliked):
            return {}
        owners, attributes = self._described(places)
        worst = np.zeros(len(places), np.float32)
        np.maximum.at(worst, owners, self._table.take(attributes))
        return {"aversion": worst}

    def rough(self) -> Rough:
        kinds = self.context.indexed.layout.kinds
        if not len(self.context.disliked):
            return {}
        edges = self.catalogue.edges[:, kinds.examples]
        return {"aversion": (kinds, self._table[edges[[Edge.CATEGORY, Edge.BRAND]]].max(axis=0))}

    def _described(self, places: PlaceBatch) -> tuple[Ints, Ints]:
        (owners, tags), each = places.tags, np.arange(len(places))
        attributes = places.edges[Edge.CATEGORY], places.edges[Edge.BRAND], tags
        return np.concatenate([each, each, owners]), np.concatenate(attributes)

    @cached_property
    def _table(self) -> Floats:
        catalogue, disliked = self.catalogue, PlaceBatch(self.catalogue, self.context.disliked)
        against, in_favour = (
            np.bincount(self._described(places)[1], minlength=len(catalogue.attributes))
            for places in (disliked, self.own)
        )
        by_chance = (len(disliked) + 20) * catalogue.sizes / len(catalogue)
        return np.asarray(np.log1p(against / (1 + in_favour + by_chance)) * (catalogue.sizes > 0), np.float32)


class Embeddings(Signal):
    names = ("pretrained", "propagated", "paired")
    interest = 0.2

    def exact(self, places: PlaceBatch) -> Exact:
        scores = self.context.scores
        found = {
            "pretrained": scores.pretrained(places),
            "propagated": np.arcsinh(scores.along_edges(places)),
        }
        return found | {"paired": self._paired(places.rows)} if len(self.context.paired_rows) else found

    def rough(self) -> Rough:
        return {"paired": (self.context.paired_rows, self._paired(self.context.paired_rows))}

    def left_out(self) -> Exact:
        return {}  # they have been fitted to these very places

    def because(self, name: str, row: int) -> Because:
        if name == "paired":
            return Because("partner", "Someone you paired with goes here")
        return Because("alike", "Like places that you go to")

    def _paired(self, rows: Ints) -> Floats:
        """Against the average place: in a large city, one neighbour's visit already singles a place out."""
        lifts = self.context.scores.place_lifts
        usual = lifts.take(self.context.paired_rows).clip(0).sum() / len(self.catalogue)
        return np.asarray(np.log1p(np.maximum(lifts.take(rows), 0) / (4 * usual + np.float32(0.01))))


class Popularity(Signal):
    names = ("like_minded", "everyone")

    def exact(self, places: PlaceBatch) -> Exact:
        return self._affinity.at(places.rows) if self.context.crowd.table.width else {}

    def rough(self) -> Rough:
        return {name: (self.context.crowd.busiest, of) for name, of in self._affinity.at_busiest().items()}

    def left_out(self) -> Exact:
        return self._affinity.at_own_places()

    def because(self, name: str, row: int) -> Because:
        if name == "like_minded" and len(self.own):
            return Because(name, "Popular with people who go where you go")
        return Because("popular", "Popular across the city")

    @cached_property
    def _affinity(self) -> Affinity:
        return Affinity(self.context.crowd, self.own.rows, self.context.contributed)


class Prominence(Signal):
    names = ("prominence",)

    def exact(self, places: PlaceBatch) -> Exact:
        return {"prominence": places.prominence}

    def rough(self) -> Rough:
        return self.once_for(self.context.indexed.layout.kinds)


class Errand(Signal):
    """Nobody tries a school or a car park for its own sake, unless they go to others of the kind."""

    names = ("errand",)
    weights = {"errand": -2.0}

    def exact(self, places: PlaceBatch, less: int = 0) -> Exact:
        own = np.bincount(self.own.edges[Edge.CATEGORY], minlength=len(self.catalogue.attribute_keys))
        is_strange = own.take(places.edges[Edge.CATEGORY]) <= less
        return {"errand": np.maximum(-places.prominence, 0) * is_strange}

    def rough(self) -> Rough:
        return self.once_for(self.context.indexed.layout.kinds)

    def left_out(self) -> Exact:
        return self.exact(self.own, less=1)


class Commonness(AttributeSignal):
    names = ("category_size", "brand_size", "segment_size")
    edges = np.array([Edge.CATEGORY, Edge.BRAND, Edge.SEGMENT])

    def values(self, attributes: Ints, less: int) -> Floats:
        return self.context.indexed.layout.log_sizes.take(self.cells(attributes))


SIGNALS: tuple[type[Signal], ...] = (
    *(SharedSegments, Closeness),
    *(Preference, TagPreference, Aversion, Embeddings),
    *(Popularity, Prominence, Errand, Commonness),
)
