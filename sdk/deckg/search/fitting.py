"""Which places fit a request, and how well.

Each part of the request gives each place a strength from 0 to 100, and a place's fit is their weighted mean.
A tag that is asked for must hold, and so must one of the kinds that are named. Other words only help.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from deckg.arrays import Array, Floats, Ints, Mask
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue
from deckg.pack.keys import key
from deckg.pack.lists import NO_ROWS, union
from deckg.pack.phrasebook import Strength
from deckg.search.index import SearchIndex
from deckg.search.interpretation import Interpretation, Term
from deckg.search.lexicon import Meaning
from deckg.search.names import (
    EVERY_WORD,
    IN_NAME_OF_ITS_KIND,
    NO_NAMES,
    WHOLE_NAME,
    NameFits,
    are_akin,
    misspelt,
    name_fits,
)
from deckg.search.parts import RequestPart, Wording

IN_NAME = 75  # the strength of a word in a name
ALSO_IN_NAME = 15  # more, for a word that loosely means the place's kind and is in its name too
LEAST_FIT = 50  # for a request with no sure part
KEPT = 0.7  # of the best fit
LOG_ODDS = 0.25  # for each point of fit, against the owner's taste, the hour and the distance
# The weights of a word that loosely means a kind, of another common word, and of a vague one.
LOOSE_WEIGHT, COMMON_WEIGHT, VAGUE_WEIGHT = 0.6, 0.3, 0.25
MAX_SHOWN = 4  # labels of a term

# These say little beside another word, and so do all words for a shop: "buy medicine", "kebab shop".
_VAGUE_WORDS = "food cuisine eat drink service centre center local"
_VAGUE = frozenset(key([word]) for word in _VAGUE_WORDS.split())


@dataclass(frozen=True, eq=False)
class Fit:
    rows: Ints  # (n,) ascending
    bonuses: Floats  # (n,) log-odds; 0 for the best
    interpretation: Interpretation


def fit(
    catalogue: Catalogue, index: SearchIndex, text: str, *, lookup: bool = False, names: bool = True
) -> Fit:
    """For a `lookup`, every word must hold, and no place is kept back for being sensitive.

    Without `names`, only categories and tags count.
    """
    wording = Wording.of(catalogue.name_index, index.lexicon, text)
    if not names:
        nameless = replace(wording, parts=[replace(part, named=NO_ROWS) for part in wording.parts])
        return _by_parts(catalogue, index, nameless, NO_NAMES, lookup)
    named = name_fits(catalogue, index, wording, lookup)
    # A whole name settles it, unless it may also be an ordinary request, as "Vegan Pizza" and "Latte" may.
    if not lookup and wording.others and len(wording.parts) > 1 and named.fits.max(initial=0) >= WHOLE_NAME:
        return _as_name(named.rows, named.fits, wording, wording.understood)
    found = _by_parts(catalogue, index, wording, named, lookup)
    suspects = found.interpretation.left_out if len(found.rows) else wording.typed
    if wording.others and (meant := misspelt(catalogue.name_index, wording.typed, set(suspects))):
        rows = catalogue.name_index.called(meant)
        return _as_name(rows, np.zeros(len(rows)), wording, meant)
    return found


def _by_parts(
    catalogue: Catalogue, index: SearchIndex, wording: Wording, named: NameFits, lookup: bool
) -> Fit:
    """The places that fit the parts, together with the `named` ones."""
    parts = wording.parts
    wanted = _alternatives_joined([part for part in parts if part.after not in ("not", "near")])
    strengths = [_strengths(catalogue, index, part, lookup or len(wanted) > 1) for part in wanted]
    if lookup:  # so that a name can be found while it is being typed
        for part, strength in zip(wanted, strengths, strict=True):
            begun = catalogue.name_index.beginning(part.typed)
            strength[begun] = np.maximum(strength.take(begun), Strength.PART)

    weights = _weights(wanted)
    possible = _required(wanted, strengths, weights, len(catalogue), lookup)
    for part in parts:
        if part.after == "not":
            possible &= _strengths(catalogue, index, part, False) < IN_NAME
    if not lookup and not any(_asks_for_those_on_request(index, part) for part in wanted):
        possible &= ~index.on_request
    possible[named.rows] = True
    rows = possible.nonzero()[0]

    strengths = [strength.take(rows) for strength in strengths]
    fits = np.zeros(len(rows), np.float32)
    for weight, strength in zip(weights, strengths, strict=True):
        fits += np.float32(weight / sum(weights)) * strength
    at = rows.searchsorted(named.rows)
    fits[at] = np.maximum(fits.take(at), named.fits)
    best = float(fits.max(initial=0))
    if not lookup and not (kept := fits >= _least_fit(wanted, weights, best)).all():
        rows, fits = rows.compress(kept), fits.compress(kept)
        strengths = [strength.compress(kept) for strength in strengths]

    if len(rows) and (best >= WHOLE_NAME or fits.min() >= EVERY_WORD):
        return _as_name(rows, fits, wording, wording.understood)
    reading = _reading(catalogue, parts, dict(zip(wanted, strengths, strict=True)), len(rows))
    return Fit(rows, (fits - best) * np.float32(LOG_ODDS), reading)


def _as_name(rows: Ints, fits: Array, wording: Wording, name: list[str]) -> Fit:
    reading = Interpretation((Term(" ".join(wording.typed), name=" ".join(name)),), (), len(rows))
    return Fit(rows.astype(np.intp), (fits.astype(np.float32) - fits.max()) * np.float32(LOG_ODDS), reading)


def _alternatives_joined(parts: list[RequestPart]) -> list[RequestPart]:
    """Make one part of "pizza or sushi"."""
    joined: list[RequestPart] = []
    for part in parts:
        if part.after != "or" or not joined:
            joined.append(part)
            continue
        last = joined.pop()
        one, other = last.meaning, part.meaning
        senses = dict(sorted([*one.senses.items(), *other.senses.items()]))  # the surer one of a pair stays
        attributes = dict(sorted([*one.attributes.items(), *other.attributes.items()]))
        typed, named = f"{last.typed} or {part.typed}", union(last.named, part.named)
        joined.append(replace(last, typed=typed, meaning=Meaning(senses, attributes), named=named))
    return joined


def _is_vague(part: RequestPart) -> bool:
    return key(part.words) in _VAGUE or part.meaning.senses.get("category:Shop", 0) >= Strength.NEED


def _weights(parts: list[RequestPart]) -> list[float]:
    """How much each part counts. Only a part with the full weight can be required."""
    vague = [part for part in parts if _is_vague(part)]
    others = (part for part in parts if part not in vague)
    says_more = any(part.is_sure or part.meaning.attributes or not part.is_common for part in others)
    return [VAGUE_WEIGHT if says_more and part in vague else _weight(part) for part in parts]


def _weight(part: RequestPart) -> float:
    if part.is_sure or not part.is_common:
        return 1
    return LOOSE_WEIGHT if part.meaning.strength >= Strength.PART else COMMON_WEIGHT


def _strengths(catalogue: Catalogue, index: SearchIndex, part: RequestPart, any_name: bool) -> Ints:
    """(P,) how well each place fits the part, by its category, its tags or its name.

    Unless `any_name` is set, a word for a kind counts only in the names of places that are akin to that kind.
    """
    strengths, attributes = np.zeros(len(catalogue), np.uint8), part.meaning.attributes
    for attribute in sorted(attributes, key=attributes.__getitem__):
        strengths[index.members[attribute].astype(np.intp)] = attributes[attribute]
    named = part.named.astype(np.intp)
    if not len(named):
        return strengths
    so_far = strengths.take(named)
    if max(attributes.values(), default=0) < Strength.KINDRED:
        strengths[named] = np.maximum(so_far + ALSO_IN_NAME, IN_NAME if part.is_exact else Strength.PART)
    elif len(named := named.compress(so_far < IN_NAME_OF_ITS_KIND)):
        # "Park Hotel" is no park, but "Sushi Sun" is likely to have sushi.
        is_akin = are_akin(catalogue, index, part.meaning.surest, named)
        by_name = np.where(is_akin, IN_NAME_OF_ITS_KIND, IN_NAME if any_name else 0)
        strengths[named] = np.maximum(strengths.take(named), by_name)
    return strengths


def _required(
    parts: list[RequestPart], strengths: list[Ints], weights: list[float], places: int, lookup: bool
) -> Mask:
    """(P,) the places that have what the request cannot do without."""
    possible, kinds, has_tag = np.zeros(places, bool), [], False
    for strength in strengths:
        possible |= strength > 0
    for part, strength, weight in zip(parts, strengths, weights, strict=True):
        sure = [sense for sense, s in part.meaning.senses.items() if s >= Strength.NEED]
        if part.is_bound or (lookup and len(parts) > 1):
            possible &= strength > 0
        elif sure and weight == 1 and (len(parts) == 1 or all(sense.startswith("tag:") for sense in sure)):
            possible &= strength >= Strength.PART
            has_tag = True
        elif sure and weight == 1:
            kinds.append((part.meaning.strength < Strength.NAME, part.clause, strength))
    if not kinds:
        return possible
    # "Hotel with sauna" asks for a hotel. With no sushi restaurant in town, sushi at a counter will do.
    clause = min(kind[:2] for kind in kinds)[1]
    of_kind = reduce(np.maximum, [strength for _, other, strength in kinds if other <= clause])
    surely = possible & (of_kind >= Strength.PART)
    return np.asarray(surely if surely.any() or not has_tag else possible & (of_kind >= Strength.BORROWED))


def _least_fit(parts: list[RequestPart], weights: list[float], best: float) -> float:
    """A word of little weight raises the places that it fits, but puts no other out."""
    if len(parts) == 1 and parts[0].meaning.strength >= Strength.TERM:
        best = min(best, Strength.NAME)  # a café called "Espresso" leads, and the other cafés follow
    if not any(part.is_sure and weight == 1 for part, weight in zip(parts, weights, strict=True)):
        return max(KEPT * best, LEAST_FIT)
    if best > Strength.NAME:
        return KEPT * best
    return KEPT * min(best, Strength.NAME * weights.count(1) / sum(weights))


def _asks_for_those_on_request(index: SearchIndex, part: RequestPart) -> bool:
    """Whether the part names a kind that is mostly offices or sensitive places, or else is a name."""
    if not part.meaning.attributes:
        return (part.is_sure or not part.is_common) and len(part.named) > 0
    samples = (index.members[attribute][:256] for attribute in part.meaning.surest)
    return any(2 * np.count_nonzero(index.on_request.take(rows)) > len(rows) for rows in samples)


def _reading(
    catalogue: Catalogue, parts: list[RequestPart], wanted: dict[RequestPart, Ints], places: int
) -> Interpretation:
    terms, left_out = [], [f"near {part.typed}" for part in parts if part.after == "near"]
    for part, strengths in wanted.items():
        is_borne_out = strengths.any() if places else part.is_sure
        if is_borne_out:
            terms.append(_term(catalogue, part))
        elif not _is_vague(part):
            left_out.append(part.typed)
    terms += [replace(_term(catalogue, part), excluded=True) for part in parts if part.after == "not"]
    return Interpretation(tuple(terms), tuple(left_out), places)


def _term(catalogue: Catalogue, part: RequestPart) -> Term:
    meaning = part.meaning
    here = max(meaning.attributes.values(), default=0)
    if len(part.named) and here < IN_NAME:
        return Term(part.typed, name=" ".join(part.words))
    if here >= (Strength.PART if part.is_sure else 1):
        paths = [catalogue.attributes[attribute] for attribute in meaning.surest]
    else:
        paths = [sense for sense, strength in meaning.senses.items() if strength == meaning.strength]
    labels = dict.fromkeys(path.partition(":")[2].rpartition(CATEGORY_SEPARATOR)[2] for path in paths)
    return Term(part.typed, tuple(labels)[:MAX_SHOWN], None if labels else " ".join(part.words))
