"""What a signal is: the forms that it comes in, and what it may read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from deckg.arrays import Floats, Ints, Mask, positions
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Edge, Place
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import Groups, IndexedPack
from deckg.ranking.reasons import Because
from deckg.ranking.tiles import Tiles
from deckg.ranking.visits import Visits

Exact = dict[str, Floats]  # by name, (n,); a signal that is left out is zero
# By name: values for the attributes along an edge, for groups of places, for tiles, or at some rows.
Rough = dict[str, tuple[Edge | Groups | Tiles | Ints | slice, Floats]]
EVERYWHERE = slice(None)


@dataclass(frozen=True, eq=False)
class SignalContext:
    """What lasting signals may read. Of the visits, that is where they were, and not when."""

    indexed: IndexedPack
    visits: Visits
    crowd: Crowd
    contributed: Mapping[bytes, Ints]
    scores: Scores
    endorsed: Ints  # rows, ascending: visited or liked, and not disliked
    liked: Ints
    disliked: Ints
    elsewhere: Ints  # the category of each of the owner's places outside the catalogue

    @cached_property
    def own(self) -> PlaceBatch:
        """The endorsed places."""
        return PlaceBatch(self.indexed.catalogue, self.endorsed)

    @cached_property
    def paired_rows(self) -> Ints:
        return self.scores.lifted_places[positions(self.endorsed, self.scores.lifted_places) < 0]

    @cached_property
    def votes(self) -> Floats:
        """What each endorsed place counts for in the owner's taste."""
        return (positions(self.liked, self.endorsed) >= 0) + np.float32(1)

    def example(self, among: Mask | Floats) -> Place | None:
        """The endorsed place to name in a reason. It is never a sensitive one: others may see the screen."""
        merits = self._as_examples * among
        return self.indexed.catalogue.place(self.endorsed.item(merits.argmax())) if merits.any() else None

    @cached_property
    def _as_examples(self) -> Floats:
        return self.votes * ~self.indexed.layout.on_request.take(self.endorsed)


class Signal:
    """One or more named numbers for each place, worked out together. Each is zero where data is missing."""

    names: ClassVar[tuple[str, ...]]
    weights: ClassVar[Mapping[str, float]] = {}  # to start from, for names whose weights are not fitted
    reason = ""  # in English, unless `because` says more
    interest = 1.0  # how much its reason is worth saying, beside another's that did as much for a pick

    def __init__(self, context: SignalContext) -> None:
        self.context, self.catalogue, self.own = context, context.indexed.catalogue, context.own

    def exact(self, places: PlaceBatch) -> Exact:
        raise NotImplementedError

    def rough(self) -> Rough:
        """For the whole catalogue, to choose candidates by. A slow `exact` needs a quicker one."""
        everywhere = PlaceBatch(self.catalogue, np.arange(len(self.catalogue)))
        return {name: (EVERYWHERE, values) for name, values in self.exact(everywhere).items()}

    def left_out(self) -> Exact:
        """At each endorsed place, as if the owner had never been there. The head is trained on this."""
        return self.exact(self.own)

    def because(self, name: str, row: int) -> Because | None:
        """Asked where `name` speaks for a pick. None if there is nothing both true and worth saying."""
        return Because(name, self.reason) if self.reason else None

    def once_for(self, groups: Groups) -> Rough:
        """The rough form of a signal that is the same for all places of a group."""
        examples = self.context.indexed.examples(groups)
        return {name: (groups, values) for name, values in self.exact(examples).items()}

    def label(self, attribute: int) -> str:
        return self.catalogue.label_of(attribute).rpartition(CATEGORY_SEPARATOR)[2]


class AttributeSignal(Signal):
    """Each of its k names follows from the attribute along one edge, so one formula serves as all forms."""

    edges: ClassVar[Ints]  # (k,)

    def values(self, attributes: Ints, less: int) -> Floats:
        """(k, n) for (k, n) attributes, without `less` of the owner's places that have each."""
        raise NotImplementedError

    def cells(self, attributes: Ints) -> Ints:
        """Where (k, n) attributes stand in a flattened (edges, A) table."""
        return attributes + self.edges[:, None] * len(self.catalogue.attribute_keys)

    def exact(self, places: PlaceBatch, less: int = 0) -> Exact:
        return dict(zip(self.names, self.values(places.edges.take(self.edges, axis=0), less), strict=True))

    def rough(self) -> Rough:
        everything = np.arange(len(self.catalogue.attribute_keys))
        tables = self.values(np.tile(everything, (len(self.edges), 1)), 0)
        return dict(zip(self.names, zip(map(Edge, self.edges), tables, strict=True), strict=True))

    def left_out(self) -> Exact:
        return self.exact(self.own, less=1)
