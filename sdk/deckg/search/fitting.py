"""Which places fit a request, and how well.

Each part of the request gives each place a strength from 0 to 100, and a place's fit is their weighted mean.
A tag that is asked for must hold, and so must one of the kinds that are named. Other words only help.
"""

from dataclasses import dataclass, replace

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue
from deckg.pack.keys import key, runs
from deckg.pack.phrasebook import Strength
from deckg.search.index import SearchIndex
from deckg.search.interpretation import Interpretation, Term
from deckg.search.lexicon import Meaning
from deckg.search.names import EVERY_WORD, IN_NAME_OF_ITS_KIND, WHOLE_NAME, in_groups_of, misspelt, name_fits
from deckg.search.parts import RequestPart, parts_of

IN_NAME = 75  # the strength of a word in a name
LEAST_FIT = 50  # for a request with no sure part
KEPT = 0.7  # of the best fit
LOG_ODDS = 0.25  # for each point of fit, against the owner's taste, the hour and the distance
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
    parts, nobody = parts_of(catalogue.name_index, index.lexicon, text), np.zeros(len(catalogue), bool)
    parts = parts if names else [replace(part, named=nobody) for part in parts]
    wanted = _alternatives_joined([part for part in parts if part.after not in ("not", "near")])
    unwanted = [part for part in parts if part.after == "not"]
    strengths = [_strengths(catalogue, index, part, lookup or len(wanted) > 1) for part in wanted]
    if lookup:  # so that a name can be found while it is being typed
        begun = (
            catalogue.name_index.beginning(part.typed).view(np.uint8) * np.uint8(Strength.PART)
            for part in wanted
        )
        strengths = [np.maximum(*pair) for pair in zip(strengths, begun, strict=True)]

    weights = _weights(wanted)
    possible = _required(wanted, strengths, weights, len(catalogue), lookup)
    for part in unwanted:
        possible &= _strengths(catalogue, index, part, False) < IN_NAME
    if not lookup and not any(_asks_for_those_on_request(index, part) for part in wanted):
        possible &= ~index.on_request
    by_name = name_fits(catalogue, index, text, parts, lookup) if names else nobody.view(np.uint8)
    rows = np.flatnonzero(possible | (by_name > 0))

    fits = np.zeros(len(rows), np.float32)
    for weight, strength in zip(weights, strengths, strict=True):
        fits += np.float32(weight / sum(weights)) * strength.take(rows)
    fits = np.maximum(fits, by_name.take(rows))
    best = float(fits.max(initial=0))
    kept = fits >= (0 if lookup else _least_fit(wanted, weights, best))
    rows, fits = rows[kept], fits[kept]

    if len(rows) and parts and (best >= WHOLE_NAME or by_name.take(rows).min() >= EVERY_WORD):
        name = " ".join(word for part in parts for word in part.words)
        reading = Interpretation((Term(" ".join(runs(text)), name=name),), (), len(rows))
    else:
        reading = _reading(catalogue, parts, dict(zip(wanted, strengths, strict=True)), rows)
    if names and (reading.left_out or not len(rows)) and (meant := misspelt(catalogue, index, text)):
        called = catalogue.name_index.called(runs(meant))
        reading = Interpretation((Term(" ".join(runs(text)), name=meant),), (), len(called))
        return Fit(called, np.zeros(len(called), np.float32), reading)
    return Fit(rows, (fits - best) * np.float32(LOG_ODDS), reading)


def _alternatives_joined(parts: list[RequestPart]) -> list[RequestPart]:
    """ "Pizza or sushi" is one part."""
    joined: list[RequestPart] = []
    for part in parts:
        if part.after != "or" or not joined:
            joined.append(part)
            continue
        last = joined.pop()
        one, other = last.meaning, part.meaning
        senses = dict(sorted([*one.senses.items(), *other.senses.items()]))
        attributes = dict(sorted([*one.attributes.items(), *other.attributes.items()]))
        typed, named = f"{last.typed} or {part.typed}", last.named | part.named
        joined.append(replace(last, typed=typed, meaning=Meaning(senses, attributes), named=named))
    return joined


def _is_vague(part: RequestPart) -> bool:
    return key(part.words) in _VAGUE or part.meaning.senses.get("category:Shop", 0) >= Strength.NEED


def _weights(parts: list[RequestPart]) -> list[float]:
    is_vague = list(map(_is_vague, parts))
    others = (part for part, vague in zip(parts, is_vague, strict=True) if not vague)
    says_more = any(part.is_sure or part.meaning.attributes or not part.is_common for part in others)
    return [
        0.25 if vague and says_more else _weight(part) for part, vague in zip(parts, is_vague, strict=True)
    ]


def _weight(part: RequestPart) -> float:
    if part.is_sure or not part.is_common:
        return 1
    return 0.6 if part.meaning.strength >= Strength.PART else 0.3


def _strengths(catalogue: Catalogue, index: SearchIndex, part: RequestPart, any_name: bool) -> Ints:
    """(P,) without `any_name`, the name of a kind counts only in the names of places of much that kind."""
    strengths, attributes = np.zeros(len(catalogue), np.uint8), part.meaning.attributes
    for attribute in sorted(attributes, key=attributes.__getitem__):
        strengths[index.members[attribute]] = attributes[attribute]
    named = np.flatnonzero(part.named)
    by_name = np.full(len(named), IN_NAME if part.is_exact else Strength.PART, np.uint8)
    if max(attributes.values(), default=0) >= Strength.KINDRED:
        # "Park Hotel" is no park, but "Sushi Sun" is likely to have sushi.
        is_kin = in_groups_of(catalogue, index, part.meaning.surest, named)
        by_name[:] = np.where(is_kin, IN_NAME_OF_ITS_KIND, IN_NAME * any_name)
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
    of_kind = np.max([strength for _, other, strength in kinds if other <= clause], axis=0)
    surely = possible & (of_kind >= Strength.PART)
    return np.asarray(surely if surely.any() or not has_tag else possible & (of_kind >= Strength.BORROWED))


def _least_fit(parts: list[RequestPart], weights: list[float], best: float) -> float:
    """A word of little weight raises the places that it fits, but puts no other out."""
    if not any(part.is_sure and weight == 1 for part, weight in zip(parts, weights, strict=True)):
        return max(KEPT * best, LEAST_FIT)
    return KEPT * (
        best if best > Strength.NAME else min(best, Strength.NAME * weights.count(1) / sum(weights))
    )


def _asks_for_those_on_request(index: SearchIndex, part: RequestPart) -> bool:
    """Whether the part names a kind that is mostly offices or sensitive places, or else is a name."""
    if not part.meaning.attributes:
        return (part.is_sure or not part.is_common) and bool(part.named.any())
    samples = (index.members[attribute][:256] for attribute in part.meaning.surest)
    return any(2 * np.count_nonzero(index.on_request.take(rows)) > len(rows) for rows in samples)


def _reading(
    catalogue: Catalogue, parts: list[RequestPart], wanted: dict[RequestPart, Ints], rows: Ints
) -> Interpretation:
    terms, left_out = [], [f"near {part.typed}" for part in parts if part.after == "near"]
    for part, strengths in wanted.items():
        is_borne_out = strengths.take(rows).any() if len(rows) else part.is_sure
        if is_borne_out:
            terms.append(_term(catalogue, part))
        elif not _is_vague(part):
            left_out.append(part.typed)
    terms += [replace(_term(catalogue, part), excluded=True) for part in parts if part.after == "not"]
    return Interpretation(tuple(terms), tuple(left_out), len(rows))


def _term(catalogue: Catalogue, part: RequestPart) -> Term:
    meaning = part.meaning
    here = max(meaning.attributes.values(), default=0)
    if part.named.any() and here < IN_NAME:
        return Term(part.typed, name=" ".join(part.words))
    if here >= (Strength.PART if part.is_sure else 1):
        paths = [catalogue.attributes[attribute] for attribute in meaning.surest]
    else:
        paths = [sense for sense, strength in meaning.senses.items() if strength == meaning.strength]
    labels = dict.fromkeys(path.partition(":")[2].rpartition(CATEGORY_SEPARATOR)[2] for path in paths)
    return Term(part.typed, tuple(labels)[:MAX_SHOWN], None if labels else " ".join(part.words))
