"""A request taken for the name of a place. Fits are on the scale of `deckg.search.fitting`."""

from collections.abc import Iterator

import numpy as np

from deckg.arrays import Ints, Mask
from deckg.pack.catalogue import Catalogue, Edge
from deckg.pack.lists import NO_ROWS, are_in, intersection, union
from deckg.pack.name_index import NameIndex
from deckg.pack.phrasebook import Strength
from deckg.search.index import SearchIndex
from deckg.search.parts import RequestPart

WHOLE_NAME = 125  # the fit of a place whose name is the request
OF_ITS_KIND = 20  # more, if it is also of a kind that the request names: the university, and not its station
BRANCH = 120  # of a place like that one, whose name opens with the request: "Alko Kamppi" beside "Alko"
CHAIN = 110  # of a chain that is called by an everyday word, as "Subway" is
EVERY_WORD = 105  # of a place whose name holds all of the request
IN_NAME_OF_ITS_KIND = 85  # "Sushi" in the name of a restaurant that lacks the tag
SHORTEST_CHAIN = 3  # places
SHORTEST_STEM = 6  # letters
LONGEST_NAME = 5  # words


def name_fits(
    catalogue: Catalogue, index: SearchIndex, typed: list[str], parts: list[RequestPart], lookup: bool
) -> tuple[Ints, Ints]:
    """The rows that the `typed` words may be the name of, ascending, and each one's fit."""
    if not (found := [match for match in _matches(catalogue, index, typed, parts, lookup) if len(match[0])]):
        return NO_ROWS, NO_ROWS
    rows = union(*(some for some, _ in found))
    fits = np.zeros(len(rows), np.uint8)
    for some, fit in found:
        fits[are_in(rows, some)] = fit
    kinds = [part for part in parts if part.is_sure]
    if 0 < len(kinds) < len(parts) and len(whole := (fits == WHOLE_NAME).nonzero()[0]) > 1:
        fits[whole[np.any([_is_meant(index, kind, rows[whole]) for kind in kinds], axis=0)]] += OF_ITS_KIND
    return rows, fits


def _matches(
    catalogue: Catalogue, index: SearchIndex, typed: list[str], parts: list[RequestPart], lookup: bool
) -> Iterator[tuple[Ints, int]]:
    """Pairs of some rows and their fit. A later pair overrules an earlier one."""
    if not parts:
        return
    names, is_plain = catalogue.name_index, not any(part.after for part in parts)
    kinds, others = [part for part in parts if part.is_sure], [part for part in parts if not part.is_sure]
    understood = [word for part in parts for word in part.words]
    meaning = parts[0].meaning
    may_be_name = others and (len(parts) > 1 or meaning.strength < Strength.PART or not meaning.attributes)
    if kinds and others and is_plain:
        yield _named_with_kind(catalogue, index, others, kinds), EVERY_WORD
    # "Hotel in Helsinki" is not its Hôtel de Ville.
    if may_be_name and is_plain and (not kinds or parts[0].clause == parts[-1].clause):
        yield intersection(*(part.named for part in parts)), EVERY_WORD
    elif may_be_name:
        yield names.having(typed), EVERY_WORD

    can_be_cut = all(part.after in ("", "near") for part in parts)  # "pizza, not Domino's" is no name
    for words in [typed] if understood == typed or not can_be_cut else [typed, understood]:
        called = names.called(words)
        is_one_part = len(parts) == 1 and words == understood and not lookup
        fit = _whole_name_fit(parts[0], len(called)) if is_one_part else WHOLE_NAME
        if may_be_name or (len(called) and fit == WHOLE_NAME):
            if len(words) == 2:
                yield names.having(["".join(words)]), EVERY_WORD  # "fed ex"
            yield (longer := names.opening_with(words)), EVERY_WORD
            if len(called) and len(longer):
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
