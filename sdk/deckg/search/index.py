"""All that searching needs, worked out once for each pack. It is arrays only, so it can be mapped."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, Mask
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue, Edge, entity_keys
from deckg.pack.lists import Lists
from deckg.pack.phrasebook import Phrasebook
from deckg.search.lexicon import Lexicon

MAX_LABELS = 20_000  # categories and tags; beyond that, the rarest are not searched
MAX_LEVELS = 6


@dataclass(frozen=True, eq=False)
class SearchIndex:
    lexicon: Lexicon
    members: Lists  # by attribute: the rows with a tag, or in a category at any level
    on_request: Mask  # (P,) offices and sensitive places, which are offered only to those who ask for them

    @classmethod
    def of(cls, catalogue: Catalogue, phrasebook: Phrasebook | None) -> "SearchIndex":
        levels = _levels(catalogue).take(catalogue.edges[Edge.CATEGORY], axis=1)
        attributes = np.concatenate([levels[levels > 0], catalogue.tags.attributes])
        places = np.broadcast_to(np.arange(len(catalogue), dtype=np.int32), levels.shape)
        rows = np.concatenate([places[levels > 0], catalogue.tags.rows()])
        members = Lists.of(attributes, rows, len(catalogue.attributes))
        sizes = np.diff(members.offsets)
        commonest = np.argsort(-sizes, kind="stable")[: min(MAX_LABELS, np.count_nonzero(sizes))]
        lexicon = Lexicon.of({a: catalogue.attributes[a] for a in commonest.tolist()}, phrasebook)
        return cls(lexicon, members, catalogue.sensitive | catalogue.offices)


def _levels(catalogue: Catalogue) -> Ints:
    """(levels, A) for each category: itself, and then the categories above it."""
    levels = np.zeros((MAX_LEVELS, len(catalogue.attributes)), np.int32)
    for attribute, path in catalogue.categories.items():
        parts = path.split(CATEGORY_SEPARATOR, MAX_LEVELS - 1)
        above = entity_keys(
            f"category:{CATEGORY_SEPARATOR.join(parts[:end])}" for end in range(1, len(parts))
        )
        levels[: len(parts), attribute] = (
            attribute,
            *np.maximum(catalogue.entities(above) - len(catalogue), 0),
        )
    return levels[levels.any(axis=1)]
