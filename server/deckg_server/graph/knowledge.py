"""From the operator's tables to a knowledge graph, and the catalogue that devices get."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress, pairwise

import numpy as np

from deckg.arrays import Floats, Ints, Keys, offsets_of, positions, spans
from deckg.errors import InputError
from deckg.pack.catalogue import (
    CATEGORY_SEPARATOR,
    MAX_OTHER_NAMES,
    NAME_SEPARATOR,
    NOTHING,
    Catalogue,
    Edge,
    entity_keys,
    place_keys,
)
from deckg.pack.tags import MAX_TAGS, MAX_TAGS_OF_A_PLACE, Tags
from deckg.pack.texts import Texts
from deckg.text import fold, words
from deckg_server.catalogue.appeal import appeal
from deckg_server.catalogue.details import Details
from deckg_server.catalogue.sensitivity import sensitive_tagged
from deckg_server.catalogue.tables import Places, Triples
from deckg_server.graph.segments import adjacency, cells_of

MAX_RELATIONS = 256
MAX_EXTRA_EDGES = 3  # of the operator's relations that start at places, the pack carries the commonest
NOTABLE = 0.6  # a Wikidata tag adds this share of a kind's appeal: a famous bank is still a bank

_OWN_RELATIONS = ("category", "category_group", "category_top", "brand", "segment")
_BORDERS = {"borders", "border", "adjacent", "touches"}
_TEXTS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    catalogue: Catalogue
    relations: list[str]
    triples: Ints  # (3, T) head, relation and tail, sorted; entities are numbered as in the catalogue

    @property
    def entities(self) -> int:
        return len(self.catalogue) + len(self.catalogue.attributes)


def build_graph(places: Places, triples: Triples | None, report: Callable[[str], None]) -> KnowledgeGraph:
    """The places are read in their file's order, and only finished columns are put in the order of the keys.

    Reading a large city's Python objects out of order would miss the processor's cache at every step.
    """
    keys, cells, count = place_keys(places.ids), cells_of(places), len(places)
    order = np.argsort(keys)
    paths = {category: _prefixes(category) for category in set(places.categories)}
    own = _own_attributes(places, paths, cells)
    tagged, tag_labels = _tags(places.details)
    named = _named_triples(paths, places.ids, triples, report)
    relations = sorted({*_OWN_RELATIONS, "borders", "near", *named.relations, *(["tag"] if tagged else [])})
    if len(relations) > MAX_RELATIONS:
        raise InputError(
            f"the triples have over {MAX_RELATIONS} relations; are the columns in the right order?"
        )

    relation = {name: i for i, name in enumerate(relations)}
    entities = _Entities(keys[order], set().union(*own, tag_labels, named.heads, named.tails))
    edges = np.array([entities.of(column) for column in own]) - count
    tags = _distinct(np.array([np.argsort(order)[tagged], entities.of(tag_labels)]))
    numbered = np.array([relation[name] for name in named.relations], np.int32)
    extra = np.array([entities.of(named.heads), numbered, entities.of(named.tails)])

    is_segment = np.pad([label.startswith("segment:") for label in entities.attributes], (count, 0))
    if not is_segment[extra[::2]].all(axis=0).any():
        touching, close = adjacency(cells, edges[Edge.SEGMENT], len(entities.attributes))
        for name, pairs in (("borders", touching), ("near", close)):
            extra = np.hstack([extra, _triples(pairs + count, relation[name])])
    of_segments = extra[:, is_segment[extra[::2]].all(axis=0)]
    bordering = np.array([fold(name) in _BORDERS for name in relations])[of_segments[1]]

    edges = edges.take(order, axis=1)
    catalogue = Catalogue(
        keys=keys[order],
        ids=_in_order(Texts.of(places.ids), order),
        names=_in_order(Texts.of(places.names), order),
        search_names=_in_order(Texts.of(name and " ".join(words(name)) for name in places.names), order),
        opening_hours=_in_order(Texts.of(places.opening_hours), order),
        lat=places.lat[order].astype(np.float32),
        lon=places.lon[order].astype(np.float32),
        prominence=_prominence(places)[order].astype(np.float32),
        featured=np.log(np.maximum(places.weight[order], 1e-6), dtype=np.float32),
        marked_sensitive=(places.sensitive | sensitive_tagged(places))[order],
        edges=np.vstack([edges, _extra_edges(extra, count)]),
        attribute_keys=entities.attribute_keys,
        attributes=Texts.of(entities.attributes),
        borders=_both_ways(of_segments[::2, bordering] - count),
        near=_both_ways(of_segments[::2, ~bordering] - count),
        vouched=places.vouched[order],
        tags=Tags(offsets_of(tags[0], count), tags[1] - count),
        other_names=_in_order(Texts.optional(map(_other_names, places.names, places.details)), order),
        addresses=_in_order(Texts.optional(place.address for place in places.details), order),
        websites=_in_order(Texts.optional(place.website for place in places.details), order),
        phones=_in_order(Texts.optional(place.phone for place in places.details), order),
    )
    every = [extra[:, extra[0] != extra[2]], *_own_triples(edges, relation)]
    if tagged:
        every.append(_triples(tags, relation["tag"]))
    return KnowledgeGraph(catalogue, relations, _distinct(np.hstack(every)))


class _Entities:
    """Numbers the places in the order of their keys, and then the attributes in the order of theirs."""

    def __init__(self, sorted_places: Keys, labels: set[str]) -> None:
        of_places = [label for label in labels if label.startswith("place:")]
        attributes = ["", *labels.difference(of_places, [""])]
        keys = np.concatenate([np.zeros(1, np.uint64), entity_keys(attributes[1:])])  # NOTHING stays first
        self.attributes, self.attribute_keys = [attributes[i] for i in np.argsort(keys)], np.sort(keys)
        rows = positions(sorted_places, entity_keys(of_places))
        self._numbers = dict(zip(of_places, rows.tolist(), strict=True))
        self._numbers |= {label: i for i, label in enumerate(self.attributes, len(sorted_places))}

    def of(self, labels: list[str]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, labels), np.int32, len(labels))


def _own_attributes(places: Places, paths: dict[str, list[str]], cells: list[str]) -> list[list[str]]:
    """For each of `_OWN_RELATIONS`, each place's attribute, or ""."""
    segments = [given or cell for given, cell in zip(places.segments, cells, strict=True)]
    return [
        _labels(places.categories, lambda category: paths[category][-1]),
        _labels(places.categories, lambda category: paths[category][:2][-1]),
        _labels(places.categories, lambda category: paths[category][0]),
        _labels(places.brands, lambda brand: brand and f"brand:{brand}"),
        _labels(segments, lambda segment: segment and f"segment:{segment}"),
    ]


def _labels(values: list[str], label_of: Callable[[str], str]) -> list[str]:
    """Places that share a label share one string."""
    return list(map(cache(label_of), values))


def _tags(details: list[Details]) -> tuple[list[int], list[str]]:
    """Rows, and a tag of each. "wifi" and "Wi-Fi" are one tag, which is spelled as most places spell it."""
    spellings = Counter(tag for place in details for tag in place.tags)
    usual: dict[str, str] = {}
    labels = {
        tag: usual.setdefault("".join(words(tag)) or tag, f"tag:{tag[0].upper()}{tag[1:]}")
        for tag in sorted(spellings, key=lambda tag: (-spellings[tag], tag))[:MAX_TAGS]
    }
    rows, tags = [], []
    for row, place in enumerate(details):
        for tag in place.tags[:MAX_TAGS_OF_A_PLACE]:
            if tag in labels:
                rows.append(row)
                tags.append(labels[tag])
    return rows, tags


def _other_names(name: str, details: Details) -> str:
    others = [other for other in details.other_names if fold(other) != fold(name)]
    return NAME_SEPARATOR.join(others[:MAX_OTHER_NAMES])


def _in_order(texts: Texts, order: Ints) -> Texts:
    if not texts.data:
        return texts
    data = np.frombuffer(texts.data, np.uint8)
    starts = np.append(0, np.flatnonzero(data == 0) + 1)
    parts = np.array_split(order, 1 + len(order) // _TEXTS_AT_ONCE)
    return Texts(memoryview(b"".join(data[spans(starts, rows)[1]].tobytes() for rows in parts)))


def _prominence(places: Places) -> Floats:
    appeals = {category: appeal(category) if category else 0.0 for category in set(places.categories)}
    draw = np.array([appeals[category] for category in places.categories])
    return np.asarray(draw + NOTABLE * places.notable * np.maximum(draw, 0))


def _prefixes(category: str) -> list[str]:
    """ "Food > Café" gives category:Food and category:Food > Café."""
    levels = category.split(CATEGORY_SEPARATOR)
    return [category and f"category:{CATEGORY_SEPARATOR.join(levels[: i + 1])}" for i in range(len(levels))]


def _named_triples(
    paths: dict[str, list[str]], ids: list[str], given: Triples | None, report: Callable[[str], None]
) -> Triples:
    """From each category to its parent, and then the operator's."""
    parents = {child: parent for path in paths.values() for parent, child in pairwise(path)}
    given = _resolve(given, ids, set().union(*paths.values()), report) if given else Triples([], [], [])
    relations = ["subcategory_of"] * len(parents) + given.relations
    return Triples([*parents, *given.heads], relations, [*parents.values(), *given.tails])


def _resolve(
    triples: Triples, ids: list[str], categories: set[str], report: Callable[[str], None]
) -> Triples:
    """Name the operator's entities as the catalogue does. A category may go by its last level alone."""
    by_last_level = defaultdict(list)
    for label in categories - {""}:
        last = label.removeprefix("category:").split(CATEGORY_SEPARATOR)[-1]
        by_last_level[f"category:{last}"].append(label)

    def resolve(label: str) -> str:
        kind, _, name = (part.strip() for part in label.partition(":"))
        if not (kind and name):
            raise InputError(
                f"the triples name the entity {label!r}; write entities as kind:id, like place:42"
            )
        label = f"{kind.lower()}:{name}"
        paths = by_last_level.get(label, ())
        return paths[0] if len(paths) == 1 and label not in categories else label

    resolved = {label: resolve(label) for label in dict.fromkeys(triples.heads + triples.tails)}
    heads, tails = ([resolved[label] for label in column] for column in (triples.heads, triples.tails))
    unknown = {label for label in resolved.values() if label.startswith("place:")}
    unknown.difference_update(f"place:{place_id}" for place_id in ids)
    kept = [head not in unknown and tail not in unknown for head, tail in zip(heads, tails, strict=True)]
    if skipped := kept.count(False):
        report(f"Skipped {skipped:,} triples that name places outside the catalogue.")
    return Triples(*(list(compress(column, kept)) for column in (heads, triples.relations, tails)))


def _own_triples(edges: Ints, relations: dict[str, int]) -> Iterator[Ints]:
    """A category's level that only repeats the one below it gives no triple."""
    for edge, name in enumerate(_OWN_RELATIONS):
        kept = edges[edge] != NOTHING
        if edge in (Edge.GROUP, Edge.TOP):
            kept &= edges[edge] != edges[edge - 1]
        yield _triples(np.array([np.flatnonzero(kept), edges[edge, kept] + len(kept)]), relations[name])


def _triples(pairs: Ints, relation: int) -> Ints:
    return np.insert(pairs.astype(np.int32), 1, relation, axis=0)


def _extra_edges(triples: Ints, count: int) -> Ints:
    """(n, P) one attribute a place for each of the commonest relations between places and attributes."""
    both = _distinct(np.hstack([triples, triples[::-1]]))
    places, relations, attributes = both[:, (both[0] < count) & (both[2] >= count)]
    common = Counter(sorted(relations.tolist())).most_common(MAX_EXTRA_EDGES)  # ties go to the lower number
    edges = np.full((max(1, len(common)), count), NOTHING, np.int32)
    for row, (relation, _) in zip(edges, common, strict=False):
        row[places[relations == relation]] = attributes[relations == relation] - count
    return edges


def _both_ways(pairs: Ints) -> Ints:
    pairs = pairs[:, pairs[0] != pairs[1]]
    return _distinct(np.hstack([pairs, pairs[::-1]]))


def _distinct(columns: Ints) -> Ints:
    """The distinct columns, sorted by their first row, then their second, and so on."""
    sizes = columns.max(axis=1, initial=0) + 1
    numbers = np.ravel_multi_index(tuple(columns), sizes)
    numbers.sort()
    numbers = np.delete(numbers, np.flatnonzero(numbers[1:] == numbers[:-1]))
    distinct = np.empty((len(columns), len(numbers)), np.int32)
    for row, size in zip(distinct[::-1], sizes[::-1], strict=True):
        np.divmod(numbers, size, out=(numbers, row), casting="unsafe")
    return distinct
