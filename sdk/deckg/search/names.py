"""A request taken for the name of a place. Fits are on the scale of `deckg.search.fitting`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from deckg.arrays import Ints, Mask
from deckg.pack.catalogue import Catalogue, Edge
from deckg.pack.lists import NO_ROWS, are_in, intersection, union
from deckg.pack.name_index import NameIndex
from deckg.pack.phrasebook import Strength
from deckg.search.index import SearchIndex
from deckg.search.parts import SHORTEST_STEM, RequestPart, Wording

WHOLE_NAME = 125  # the fit of a place whose name is the request
OF_ITS_KIND = 20  # more, if it is also of a kind that the request names: the university, and not its station
BRANCH = 120  # of "Alko Kamppi", if several places of its kind are called just "Alko"
CHAIN = 110  # of a chain that is called by an everyday word, as "Subway" is
EVERY_WORD = 105  # of a place whose name holds all of the request
IN_NAME_OF_ITS_KIND = 85  # "Sushi" in the name of a restaurant that lacks the tag
SHORTEST_CHAIN = 3  # places
LONGEST_NAME = 5  # words


@dataclass(frozen=True, eq=False)
class NameFits:
    rows: Ints  # (n,) ascending
    fits: Ints  # (n,)


NO_NAMES = NameFits(NO_ROWS, NO_ROWS)


def name_fits(catalogue: Catalogue, index: SearchIndex, wording: Wording, lookup: bool) -> NameFits:
    """The places that the whole request may be the name of."""
    matches = _matches(catalogue, index, wording, lookup) if wording.parts else ()
    if not (found := [(rows, fit) for rows, fit in matches if len(rows)]):
        return NO_NAMES
    rows = union(*(some for some, _ in found))
    fits = np.zeros(len(rows), np.uint8)
    for some, fit in found:
        fits[rows.searchsorted(some)] = fit
    if wording.kinds and wording.others and len(whole := (fits == WHOLE_NAME).nonzero()[0]):
        is_of_a_kind = np.any([_is_meant(index, kind, rows[whole]) for kind in wording.kinds], axis=0)
        fits[whole[is_of_a_kind]] += OF_ITS_KIND
    return NameFits(rows, fits)


def _matches(
    catalogue: Catalogue, index: SearchIndex, wording: Wording, lookup: bool
) -> Iterator[tuple[Ints, int]]:
    """Pairs of some rows and their fit. A later pair overrules an earlier one."""
    names, parts, first = catalogue.name_index, wording.parts, wording.parts[0]
    is_plain = not any(part.after for part in parts)
    if wording.kinds and wording.others and is_plain:
        yield _named_with_kind(catalogue, index, wording.others, wording.kinds), EVERY_WORD
    elif len(wording.kinds) == 2 and is_plain:
        for name, kind in permutations(parts):  # "Subway sandwich" asks for no station
            if name.meaning.strength < Strength.NAME and len(called := names.called(name.words)):
                yield called.compress(_is_meant(index, kind, called)), CHAIN

    is_one_term = len(parts) == 1 and first.meaning.strength >= Strength.PART and first.meaning.attributes
    if may_be_name := wording.others and not is_one_term:
        # The parts lack the small words, but "hotel in Helsinki" is not its Hôtel de Ville.
        by_parts = is_plain and (not wording.kinds or first.clause == parts[-1].clause)
        yield intersection(*(p.named for p in parts)) if by_parts else names.having(wording.typed), EVERY_WORD

    spellings, understood = [wording.typed], wording.understood
    if understood != wording.typed and not any(part.after in ("not", "or") for part in parts):
        spellings.append(understood)
    for words in spellings:
        called = names.called(words)
        is_one_part = len(parts) == 1 and words == understood and not lookup
        fit = _whole_name_fit(first, len(called)) if is_one_part else WHOLE_NAME
        if may_be_name or (len(called) and fit == WHOLE_NAME):
            if len(words) == 2:
                yield names.having(["".join(words)]), EVERY_WORD  # "fed ex"
            yield (longer := names.opening_with(words)), EVERY_WORD
            if len(called) > 1 and len(longer):
                yield longer.compress(_in_groups(catalogue, called, longer)), BRANCH
        yield called, fit


def _whole_name_fit(part: RequestPart, namesakes: int) -> int:
    """A boutique called "Lunch" is not the first thing that a request for lunch wants."""
    if part.meaning.strength == Strength.NAME:
        return IN_NAME_OF_ITS_KIND
    if part.is_sure:
        return CHAIN if namesakes >= SHORTEST_CHAIN else Strength.NAME
    return WHOLE_NAME


def _named_with_kind(
    catalogue: Catalogue, index: SearchIndex, name: list[RequestPart], kinds: list[RequestPart]
) -> Ints:
    """The rows that "Kappeli restaurant" means: some words are in the name, and the others say what it is."""
    names = catalogue.name_index
    if not len(rows := intersection(*(_with_stem(names, part) for part in name))):
        return rows
    is_of_kind = np.all([_is_meant(index, kind, rows) for kind in kinds], axis=0)
    if len(name) > 1 and is_of_kind.any():
        return rows.compress(is_of_kind)
    is_whole = are_in(rows, names.called([word for part in name for word in part.words]))
    # One common word in a name may be chance, unless it also describes the place.
    is_rare = not all(part.is_common for part in name)
    is_telling = np.any([is_rare | _is_meant(index, part, rows) for part in name], axis=0)
    if (found := is_of_kind & (is_whole | is_telling)).any():
        return rows.compress(found)
    # People call a museum a gallery, and fast food a restaurant. A diet or a cuisine is not so loose.
    found = is_telling & (is_whole | is_rare)
    for kind in kinds:
        found &= _is_meant(index, kind, rows) | are_akin(catalogue, index, _categories(catalogue, kind), rows)
    return rows.compress(found)


def _with_stem(names: NameIndex, part: RequestPart) -> Ints:
    """Also the names that inflect it, or join it to their kind: "Esplanade" in "Esplanadinpuisto"."""
    stem = "".join(part.words)[:-1]
    return union(part.named, names.beginning(stem)) if len(stem) >= SHORTEST_STEM else part.named


def _categories(catalogue: Catalogue, part: RequestPart) -> list[int]:
    """The categories that the part surely means."""
    sure = (a for a, strength in part.meaning.attributes.items() if strength >= Strength.KINDRED)
    return [a for a in sure if catalogue.attributes[a].startswith("category:")]


def _is_meant(index: SearchIndex, part: RequestPart, rows: Ints) -> Mask:
    """(n,) whether each place has a category or a tag that the part means."""
    meant = np.zeros(len(rows), bool)
    for attribute, strength in part.meaning.attributes.items():
        if strength >= Strength.PART:
            meant |= are_in(rows, index.members[attribute])
    return meant


def are_akin(catalogue: Catalogue, index: SearchIndex, attributes: list[int], rows: Ints) -> Mask:
    """(n,) whether each place shares its top category with places that have one of these attributes."""
    return _in_groups(
        catalogue, np.concatenate([NO_ROWS, *(index.members[a][:32] for a in attributes)]), rows
    )


def _in_groups(catalogue: Catalogue, examples: Ints, rows: Ints) -> Mask:
    """(n,) whether each of `rows` has the top category of one of the `examples`."""
    groups, usual = catalogue.edges[Edge.TOP], np.zeros(len(catalogue.attributes), bool)
    usual[groups.take(examples)] = True
    return np.asarray(usual.take(groups.take(rows)))


def misspelt(names: NameIndex, typed: list[str], suspects: set[str]) -> list[str] | None:
    """The name that is meant, if one of the `suspects` is a slip that is a word too, as in "Thirty Bear"."""
    for at, word in enumerate(typed if len(typed) <= LONGEST_NAME else []):
        for number in names.words.slips(word)[0] if word in suspects else []:
            if len(names.called(meant := [*typed[:at], names.words[number], *typed[at + 1 :]])):
                return meant
    return None
