"""What a signal is: the forms that it comes in, and what it may read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from deckg.arrays import Floats, Ints, Mask, positions
from deckg.pack.catalogue import CATEGORY_SEPARATOR, NOTHING, Edge, Place
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import Groups, IndexedPack, Tiles
from deckg.ranking.reasons import Because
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
    def paired_rows(self) -> Ints:
        return self.scores.lifted_places[positions(self.endorsed, self.scores.lifted_places) < 0]

    @cached_property
    def votes(self) -> Floats:
        """What each endorsed place counts for in the owner's taste."""
        return np.where(positions(self.liked, self.endorsed) < 0, np.float32(1), np.float32(2))

    def example(self, among: Mask | Floats) -> Place | None:
        """The endorsed place to name in a reason. It is never a sensitive one: others may see the screen."""
        merits = self.votes * among * ~self.indexed.layout.on_request.take(self.endorsed)
        return self.indexed.catalogue.place(self.endorsed.item(merits.argmax())) if merits.any() else None


class Signal:
    """One or more named numbers for each place, worked out together. Each is zero where data is missing."""

    names: ClassVar[tuple[str, ...]]
    weights: ClassVar[Mapping[str, float]] = {}  # to start from, for names whose weights are not fitted
    reason = ""  # in English, unless `because` says more
    interest = 1.0  # how much its reason is worth saying, beside another's that did as much for a pick

    def __init__(self, context: SignalContext) -> None:
        self.context, self.catalogue, self.own = context, context.indexed.catalogue, context.endorsed

    def exact(self, rows: Ints) -> Exact:
        raise NotImplementedError

    def rough(self) -> Rough:
        """For the whole catalogue, to choose candidates by. A slow `exact` needs a quicker one."""
        return {name: (EVERYWHERE, of) for name, of in self.exact(np.arange(len(self.catalogue))).items()}

    def left_out(self) -> Exact:
        """At each endorsed place, as if the owner had never been there. The head is trained on this."""
        return self.exact(self.own)

    def because(self, name: str, row: int) -> Because | None:
        """Asked where `name` speaks for a pick. None if there is nothing both true and worth saying."""
        return Because(name, self.reason) if self.reason else None

    def label(self, attribute: int) -> str:
        return self.catalogue.label_of(attribute).rpartition(CATEGORY_SEPARATOR)[2]


class AttributeSignal(Signal):
    """It follows from an attribute, so one table serves as both forms."""

    def tables(self, less: int) -> dict[str, tuple[Edge, Floats]]:
        """(A,) without `less` of the owner's places that have the attribute."""
        raise NotImplementedError

    def counts(self, attributes: Ints, votes: Floats | None = None) -> Floats:
        counts = np.bincount(attributes, votes, len(self.catalogue.attributes)).astype(np.float32)
        counts[NOTHING] = 0
        return counts

    @cached_property
    def _whole(self) -> dict[str, tuple[Edge, Floats]]:
        return self.tables(0)

    def exact(self, rows: Ints) -> Exact:
        return {name: of.take(self.catalogue.edges[e].take(rows)) for name, (e, of) in self._whole.items()}

    def rough(self) -> Rough:
        return dict(self._whole)

    def left_out(self) -> Exact:
        return {name: of[self.catalogue.edges[e, self.own]] for name, (e, of) in self.tables(1).items()}
