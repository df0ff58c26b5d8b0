"""A request taken for the name of a place. Fits are on the scale of `deckg.search.fitting`."""

import numpy as np

from deckg.arrays import Ints, Mask
from deckg.pack.catalogue import Catalogue, Edge
from deckg.pack.keys import runs
from deckg.pack.phrasebook import Strength
from deckg.search.index import SearchIndex
from deckg.search.parts import RequestPart

WHOLE_NAME = 125  # the fit of a place whose name is the request
OF_ITS_KIND = 20  # more, if it is also of a kind that the request names: the university, and not its station
EVERY_WORD = 105  # the fit of a place whose name holds all of the request
IN_NAME_OF_ITS_KIND = 85  # "Sushi" in the name of a restaurant that lacks the tag
SHORTEST_STEM = 6  # letters
LONGEST_NAME = 5  # words
MAX_COMPARED = 100  # names


def name_fits(
    catalogue: Catalogue, index: SearchIndex, text: str, parts: list[RequestPart], lookup: bool
) -> Ints:
    """(P,) each place's fit, if the request is taken for a name."""
    fits, kinds = np.zeros(len(catalogue), np.uint8), [part for part in parts if part.is_sure]
    if len(kinds) < len(parts) and (
        len(parts) > 1 or parts[0].meaning.strength < Strength.PART or not parts[0].meaning.attributes
    ):
        if not kinds or parts[0].clause == parts[-1].clause:  # "hotel in Helsinki" is not its Hôtel de Ville
            fits[np.all([part.named for part in parts], axis=0)] = EVERY_WORD
        fits[catalogue.name_index.having(runs(text))] = EVERY_WORD
    if 0 < len(kinds) < len(parts) and not any(part.after for part in parts):
        fits[_named_with_kind(catalogue, index, [part for part in parts if not part.is_sure], kinds)] = (
            EVERY_WORD
        )
    for words in (runs(text), [word for part in parts for word in part.words]):
        is_one_part = len(parts) == 1 and len(words) == len(parts[0].words) and not lookup
        fits[catalogue.name_index.called(words)] = _whole_name_fit(parts[0]) if is_one_part else WHOLE_NAME
    if 0 < len(kinds) < len(parts) and len(rows := np.flatnonzero(fits == WHOLE_NAME)):
        fits[rows[np.any([_is_meant(index, kind, rows) for kind in kinds], axis=0)]] += OF_ITS_KIND
    return fits


def _whole_name_fit(part: RequestPart) -> int:
    """A boutique called "Lunch" is not the first thing that a request for lunch wants."""
    if part.meaning.strength == Strength.NAME:
        return IN_NAME_OF_ITS_KIND
    return Strength.NAME if part.meaning.strength >= Strength.TERM else WHOLE_NAME


def _named_with_kind(
    catalogue: Catalogue, index: SearchIndex, name: list[RequestPart], kinds: list[RequestPart]
) -> Ints:
    """The rows that "Kappeli restaurant" means: some words are in the name, and the others say what it is."""
    rows = np.flatnonzero(np.all([part.named | _with_stem(catalogue, part) for part in name], axis=0))
    if not len(rows):
        return rows
    is_whole = np.isin(rows, catalogue.name_index.called([word for part in name for word in part.words]))
    # One common word in a name may be chance, unless it also describes the place.
    is_rare = not all(part.is_common for part in name)
    is_telling = np.any([is_rare | _is_meant(index, part, rows) for part in name], axis=0)
    is_of_kind = np.all([_is_meant(index, kind, rows) for kind in kinds], axis=0)
    if (found := is_of_kind & (is_whole | is_telling | (len(name) > 1))).any():
        return np.asarray(rows[found])
    # People call a museum a gallery, and fast food a restaurant. A diet or a cuisine is not so loose.
    for kind in kinds:
        is_whole &= _is_meant(index, kind, rows) | in_groups_of(
            catalogue, index, _categories(catalogue, kind), rows
        )
    return np.asarray(rows[is_whole & is_telling])


def _with_stem(catalogue: Catalogue, part: RequestPart) -> Mask:
    """(P,) for a name that is inflected, or joined to its kind: "Esplanade" in "Esplanadinpuisto"."""
    stem = "".join(part.words)[:-1]
    return catalogue.name_index.beginning(stem if len(stem) >= SHORTEST_STEM else "")


def _categories(catalogue: Catalogue, part: RequestPart) -> list[int]:
    """The categories that the part surely means."""
    sure = (a for a, strength in part.meaning.attributes.items() if strength >= Strength.KINDRED)
    return [a for a in sure if catalogue.attributes[a].startswith("category:")]


def _is_meant(index: SearchIndex, part: RequestPart, rows: Ints) -> Mask:
    """(n,) whether each place has a category or a tag that the part means."""
    meant = np.zeros(len(index.on_request), bool)
    for attribute, strength in part.meaning.attributes.items():
        if strength >= Strength.PART:
            meant[index.members[attribute]] = True
    return meant.take(rows)


def in_groups_of(catalogue: Catalogue, index: SearchIndex, attributes: list[int], rows: Ints) -> Mask:
    """(n,) whether each place shares its top category with places that have one of these attributes."""
    groups, usual = catalogue.edges[Edge.TOP], np.zeros(len(catalogue.attributes), bool)
    for attribute in attributes:
        usual[groups.take(index.members[attribute][:32])] = True
    return np.asarray(usual.take(groups.take(rows)))


def misspelt(catalogue: Catalogue, index: SearchIndex, text: str) -> str | None:
    """The name that is meant by one with a slip that happens to be a word too, as in "Thirty Bear"."""
    if not 1 < len(words := runs(text)) <= LONGEST_NAME:
        return None
    from rapidfuzz.distance import OSA

    held = np.sum([catalogue.name_index.having([word]) for word in words], axis=0, dtype=np.uint8)
    typed = " ".join(words)
    for row in np.flatnonzero(held == len(words) - 1)[:MAX_COMPARED].tolist():
        if OSA.distance(typed, name := catalogue.search_names[row], score_cutoff=1) <= 1:
            return name
    return None
