"""The lasting signals of a place that is new to the owner. To add one, write a class and list it in SIGNALS.

Most are log-ratios: how much likelier the owner is to go to such a place than anyone is. Unlike
counts, those mean the same in a village and in a metropolis, so one head suits both.
"""

from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import kernel_sums, points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.crowd import Affinity
from deckg.ranking.forms import AttributeSignal, Exact, Rough, Signal
from deckg.ranking.reasons import Because, like_own

CLOSE = 700  # metres


class SharedSegments(AttributeSignal):
    names = ("segments",)
    interest = 0.3
    RINGS = np.array([0.3, 0.2, 0.3], np.float32)  # shares of outings: same, bordering and near segments

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        counts = self.counts(self.catalogue.edges[Edge.SEGMENT, self.own])
        total, around = max(counts.sum() - less, 0), np.maximum(self.catalogue.widened(counts) - less, 0)
        ratios = self.RINGS @ (around / self.context.crowd.segment_shares) + (1 - self.RINGS.sum()) * total
        ratios[NOTHING] = total
        return {"segments": (Edge.SEGMENT, np.log((ratios + 2) / (total + 2)))}

    def because(self, name: str, row: int) -> Because:
        return Because("area", "In a part of town that you go to")


class Closeness(Signal):
    names = ("within_150m", "within_600m", "within_3km", "within_15km")
    interest = 0.3
    METRES = (150, 600, 3000, 15_000)

    def exact(self, rows: Ints) -> Exact:
        return self._around(self.context.indexed.points(rows), 1000)

    def rough(self) -> Rough:
        layout = self.context.indexed.layout
        around = self._around(layout.segment_centres, 100)
        return {name: (Edge.SEGMENT, layout.by_segment(values)) for name, values in around.items()}

    def left_out(self) -> Exact:
        return self._around(self._anchors[: len(self.own)], 1000, less=1)

    def because(self, name: str, row: int) -> Because | None:
        if self.METRES[self.names.index(name)] > CLOSE:
            return None
        squares = np.square(self._anchors - self.context.indexed.points(np.array([row]))).sum(axis=1)
        if not (count := int((close := squares < CLOSE**2).sum())):
            return None
        nearest = self.context.example((close & (squares <= squares[close].min()))[: len(self.own)])
        name = nearest.name if nearest and nearest.name else "where you have been"
        return Because("close", f"Close to {name}", None, nearest, count)

    @cached_property
    def _anchors(self) -> Floats:
        return np.vstack([self.context.indexed.points(self.own), points(*self.context.visits.spots.T)])

    def _around(self, at: Floats, most: int, less: int = 0) -> Exact:
        """Kernels around the owner's positions, of which an even sample of at `most` stands for all."""
        step = -(-len(self._anchors) // most) or 1
        sums = kernel_sums(at, self._anchors[::step], self.METRES)
        sums[:, ::step] -= less  # an own place is an anchor itself
        return dict(zip(self.names, np.arcsinh(step * np.maximum(sums, 0)), strict=True))


class Preference(AttributeSignal):
    """The owner's places with an attribute, against the number that anyone with as many would have."""

    names = ("category", "category_group", "top_category", "brand", "link")
    # The figure is added to both, so that one visit to a rare kind of place is not a passion.
    DOUBTS = ((Edge.CATEGORY, 1.0), (Edge.GROUP, 1.0), (Edge.TOP, 1.0), (Edge.BRAND, 0.3), (Edge.EXTRA, 1.0))

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        indexed, crowd, found = self.context.indexed, self.context.crowd, {}
        # Without tallies, only the owner's visits can show that a kind with few places is much visited.
        rarity = np.maximum(1 - 0.3 * (1 - crowd.strength) * indexed.layout.log_sizes[Edge.CATEGORY], 0)
        scales = {Edge.CATEGORY: rarity, Edge.GROUP: indexed.has_groups}
        votes = np.append(self.context.votes, np.ones(len(self.context.elsewhere)))
        for name, (edge, doubt) in zip(self.names, self.DOUBTS, strict=True):
            counts = self.counts(self._attributes[edge], votes)
            expected = max(counts.sum() - less, 0) * crowd.shares[edge]
            ratios = (np.maximum(counts - less, 0) + doubt) / (expected + doubt)
            found[name] = edge, np.log(ratios) * scales.get(edge, 1) * ~indexed.layout.said_by_tags
        return found

    def because(self, name: str, row: int) -> Because | None:
        edge = self.DOUBTS[self.names.index(name)][0]
        shared = self._attributes[edge] == (attribute := self.catalogue.edges.item(edge, row))
        if edge in (Edge.TOP, Edge.EXTRA) or not shared.any():  # "Food" says nothing
            return None
        kind, example = (
            "brand" if edge == Edge.BRAND else "category",
            self.context.example(shared[: len(self.own)]),
        )
        if edge == Edge.BRAND:
            brand = self.label(attribute)
            return Because(kind, f"You go to {brand} elsewhere", brand, example, int(shared.sum()))
        return like_own(kind, self.label(attribute), example, int(shared.sum()))

    @cached_property
    def _attributes(self) -> Ints:
        """(F, n) of the endorsed places, and then of those elsewhere, which have only a category."""
        layout, edges = self.context.indexed.layout, self.catalogue.edges
        elsewhere = edges[:, layout.by_category[layout.category_offsets[self.context.elsewhere]]]
        elsewhere[Edge.BRAND :] = NOTHING
        return np.hstack([edges[:, self.own], elsewhere])


class TagPreference(Signal):
    """The same for a place's tags, summed. Each is expected as often as the owner's kinds have it."""

    names = ("tags", "refined_tags")
    weights = {"tags": 1.0, "refined_tags": 0.25}
    interest = 2.0

    def exact(self, rows: Ints) -> Exact:
        if not len(self.catalogue.tags):
            return {}
        owners, tags = self.catalogue.tags.of(rows)
        return {
            "tags": np.bincount(owners, self._lifts.take(tags) / self._overlaps.take(tags), len(rows)).astype(
                np.float32
            ),
            "refined_tags": np.arcsinh(self.context.scores.along_tags(rows)),
        }

    def rough(self) -> Rough:
        sets = self.context.indexed.layout.tag_sets
        return {name: (sets, of) for name, of in self.exact(sets.examples).items()}

    def left_out(self) -> Exact:
        (owners, tags), (observed, expected) = self._own_tags, self._counts
        votes = self.context.votes[owners]
        shares = self.context.indexed.layout.tag_shares.at(self.catalogue, self.own[owners], tags)
        lifts = self._lift(observed[tags] - votes, expected[tags] - votes * shares)
        return {"tags": np.bincount(owners, lifts / self._overlaps[tags], len(self.own)).astype(np.float32)}

    def because(self, name: str, row: int) -> Because | None:
        lifts = self._lifts.take(tags := self.catalogue.tags[row])
        if len(self.own) > 5:  # among many places, one with a tag is chance
            lifts = lifts * (self._counts[0].take(tags) > 1)
        if lifts.max(initial=0) < 0.4:
            return None
        (owners, theirs), tag = self._own_tags, int(tags[lifts.argmax()])
        shared = np.bincount(owners[theirs == tag], minlength=len(self.own)) > 0
        return like_own(
            "tag", self.label(tag), self.context.example(shared * self._typical), int(shared.sum())
        )

    @cached_property
    def _typical(self) -> Floats:
        """(n,) above 0: how well each of the owner's places shows their taste."""
        owners, tags = self._own_tags
        return np.bincount(owners, np.exp(2 * self._lifts.take(tags)), len(self.own)).astype(np.float32)

    @property
    def _overlaps(self) -> Floats:
        return self.context.indexed.layout.tag_overlaps

    @cached_property
    def _own_tags(self) -> tuple[Ints, Ints]:
        return self.catalogue.tags.of(self.own)

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        (owners, tags), votes = self._own_tags, self.context.votes
        expected = self.context.indexed.layout.tag_shares.expected(self.catalogue, self.own, votes)
        return np.bincount(tags, votes[owners], len(expected)).astype(np.float32), expected

    @cached_property
    def _lifts(self) -> Floats:
        return self._lift(*self._counts)

    @staticmethod
    def _lift(observed: Floats, expected: Floats) -> Floats:
        return np.asarray(np.log((observed + 1) / (expected + 1)))


class Aversion(Signal):
    """Disliked places with the same category, brand or tags, against the endorsed ones that have them too."""

    names = ("aversion",)
    weights = {"aversion": -2.0}

    def exact(self, rows: Ints) -> Exact:
        if not len(self.context.disliked):
            return {}
        owners, attributes = self._described(rows)
        worst = np.zeros(len(rows), np.float32)
        np.maximum.at(worst, owners, self._table.take(attributes))
        return {"aversion": worst}

    def rough(self) -> Rough:
        kinds = self.context.indexed.layout.kinds
        if not len(self.context.disliked):
            return {}
        edges = self.catalogue.edges[:, kinds.examples]
        return {"aversion": (kinds, self._table[edges[[Edge.CATEGORY, Edge.BRAND]]].max(axis=0))}

    def _described(self, rows: Ints) -> tuple[Ints, Ints]:
        owners, tags = self.catalogue.tags.of(rows)
        edges = [self.catalogue.edges[edge].take(rows) for edge in (Edge.CATEGORY, Edge.BRAND)]
        return np.concatenate([np.tile(np.arange(len(rows)), 2), owners]), np.concatenate([*edges, tags])

    @cached_property
    def _table(self) -> Floats:
        catalogue, disliked = self.catalogue, self.context.disliked
        against, in_favour = (
            np.bincount(self._described(rows)[1], minlength=len(catalogue.attributes))
            for rows in (disliked, self.own)
        )
        by_chance = (len(disliked) + 20) * catalogue.sizes / len(catalogue)
        return np.asarray(np.log1p(against / (1 + in_favour + by_chance)) * (catalogue.sizes > 0), np.float32)


class Embeddings(Signal):
    names = ("pretrained", "propagated", "paired")
    interest = 0.2

    def exact(self, rows: Ints) -> Exact:
        pretrained, propagated, lifts = self.context.scores.parts(rows)
        return {"pretrained": pretrained, "propagated": np.arcsinh(propagated), "paired": self._paired(lifts)}

    def rough(self) -> Rough:
        rows = self.context.paired_rows
        return {"paired": (rows, self._paired(self.context.scores.place_lifts[rows]))}

    def left_out(self) -> Exact:
        return {}  # they have been fitted to these very places

    def because(self, name: str, row: int) -> Because:
        if name == "paired":
            return Because("partner", "Someone you paired with goes here")
        return Because("alike", "Like places that you go to")

    def _paired(self, lifts: Floats) -> Floats:
        """Against the average place: in a large city, one neighbour's visit already singles a place out."""
        usual = self.context.scores.place_lifts[self.context.paired_rows].clip(0).sum() / len(self.catalogue)
        return np.asarray(np.log1p(np.maximum(lifts, 0) / (4 * usual + np.float32(0.01))))


class Popularity(Signal):
    names = ("like_minded", "everyone")

    def exact(self, rows: Ints) -> Exact:
        return self._affinity.at(rows)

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
        return Affinity(self.context.crowd, self.own, self.context.contributed)


class Prominence(Signal):
    names = ("prominence",)

    def exact(self, rows: Ints) -> Exact:
        return {"prominence": self.catalogue.prominence.take(rows)}

    def rough(self) -> Rough:
        kinds = self.context.indexed.layout.kinds
        return {"prominence": (kinds, self.catalogue.prominence.take(kinds.examples))}


class Errand(Signal):
    """Nobody tries a school or a car park for its own sake, unless they go to others of the kind."""

    names = ("errand",)
    weights = {"errand": -2.0}

    def exact(self, rows: Ints, less: int = 0) -> Exact:
        categories = self.catalogue.edges[Edge.CATEGORY]
        own = np.bincount(categories.take(self.own), minlength=len(self.catalogue.attributes))
        is_strange = own.take(categories.take(rows)) <= less
        return {"errand": np.maximum(-self.catalogue.prominence.take(rows), 0) * is_strange}

    def rough(self) -> Rough:
        kinds = self.context.indexed.layout.kinds
        return {"errand": (kinds, self.exact(kinds.examples)["errand"])}

    def left_out(self) -> Exact:
        return self.exact(self.own, less=1)


class Commonness(AttributeSignal):
    names = ("category_size", "brand_size", "segment_size")

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        edges = zip(self.names, (Edge.CATEGORY, Edge.BRAND, Edge.SEGMENT), strict=True)
        return {name: (edge, self.context.indexed.layout.log_sizes[edge]) for name, edge in edges}


SIGNALS: tuple[type[Signal], ...] = (
    *(SharedSegments, Closeness),
    *(Preference, TagPreference, Aversion, Embeddings),
    *(Popularity, Prominence, Errand, Commonness),
)
