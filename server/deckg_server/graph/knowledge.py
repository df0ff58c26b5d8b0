"""From the operator's tables to a knowledge graph, and the catalogue that devices get."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from deckg.arrays import Floats, Ints, Keys, offsets_of, positions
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

Triple = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    catalogue: Catalogue
    relations: list[str]
    triples: Ints  # (3, T) head, relation and tail, sorted; entities are numbered as in the catalogue

    @property
    def entities(self) -> int:
        return len(self.catalogue) + len(self.catalogue.attributes)


def build_graph(places: Places, triples: Triples | None, report: Callable[[str], None]) -> KnowledgeGraph:
    keys, cells, count = place_keys(places.ids), cells_of(places), len(places)
    order = np.argsort(keys)
    paths = {category: _prefixes(category) for category in set(places.categories)}
    own = _own_attributes(places, paths, cells)
    named = {(child, "subcategory_of", parent) for path in paths.values() for parent, child in pairwise(path)}
    if triples:
        named |= _resolve(triples, set(places.ids), set().union(*paths.values()), report)
    details = [places.details[row] for row in order.tolist()]
    tagged = _tags(details)
    own_relations = (*_OWN_RELATIONS, "tag") if tagged else _OWN_RELATIONS
    relations = sorted({*own_relations, "borders", "near", *(r for _, r, _ in named)})
    if len(relations) > MAX_RELATIONS:
        raise InputError(
            f"the triples have over {MAX_RELATIONS} relations; are the columns in the right order?"
        )

    labels = set().union(*own, (h for h, _, _ in named), (t for _, _, t in named), (t for _, t in tagged))
    entity, attributes, attribute_keys = _number(labels, keys[order])
    relation = {name: i for i, name in enumerate(relations)}
    edges = np.array([[entity[label] for label in column] for column in own], np.int32) - count
    extra = np.array([(entity[h], relation[r], entity[t]) for h, r, t in named], np.int32).reshape(-1, 3).T

    is_segment = np.pad([label.startswith("segment:") for label in attributes], (count, 0))
    if not is_segment[extra[::2]].all(axis=0).any():
        touching, close = adjacency(cells, edges[Edge.SEGMENT], len(attributes))
        for name, pairs in (("borders", touching), ("near", close)):
            extra = np.hstack([extra, np.insert(pairs + count, 1, relation[name], axis=0)])
    of_segments = extra[:, is_segment[extra[::2]].all(axis=0)]
    bordering = np.array([fold(name) in _BORDERS for name in relations])[of_segments[1]]

    edges = edges[:, order]
    links = np.array([(row, relation["tag"], entity[tag]) for row, tag in tagged], np.int32)
    tags = _distinct(links.reshape(-1, 3).T)
    catalogue = Catalogue(
        keys=keys[order],
        ids=_texts(places.ids, order),
        names=_texts(places.names, order),
        search_names=_texts([name and " ".join(words(name)) for name in places.names], order),
        opening_hours=_texts(places.opening_hours, order),
        lat=places.lat[order].astype(np.float32),
        lon=places.lon[order].astype(np.float32),
        prominence=_prominence(places)[order].astype(np.float32),
        featured=np.log(np.maximum(places.weight[order], 1e-6), dtype=np.float32),
        marked_sensitive=(places.sensitive | sensitive_tagged(places))[order],
        edges=np.vstack([edges, _extra_edges(extra, count)]),
        attribute_keys=attribute_keys,
        attributes=Texts.of(attributes),
        borders=_both_ways(of_segments[::2, bordering] - count),
        near=_both_ways(of_segments[::2, ~bordering] - count),
        vouched=places.vouched[order],
        tags=Tags(offsets_of(tags[0], count), tags[2] - count),
        other_names=Texts.optional(map(_other_names, np.array(places.names, object)[order], details)),
        addresses=Texts.optional(place.address for place in details),
        websites=Texts.optional(place.website for place in details),
        phones=Texts.optional(place.phone for place in details),
    )
    every = np.hstack([extra, tags, *_own_triples(edges, [relation[name] for name in _OWN_RELATIONS])])
    return KnowledgeGraph(catalogue, relations, _distinct(every[:, every[0] != every[2]]))


def _own_attributes(places: Places, paths: dict[str, list[str]], cells: list[str]) -> list[list[str]]:
    """For each of `_OWN_RELATIONS`, each place's attribute, or ""."""
    segments = (given or cell for given, cell in zip(places.segments, cells, strict=True))
    return [
        [paths[category][-1] for category in places.categories],
        [paths[category][:2][-1] for category in places.categories],
        [paths[category][0] for category in places.categories],
        [brand and f"brand:{brand}" for brand in places.brands],
        [segment and f"segment:{segment}" for segment in segments],
    ]


def _tags(details: list[Details]) -> list[tuple[int, str]]:
    """Pairs of a row and a tag. "wifi" and "Wi-Fi" are one tag, which is spelled as most places spell it."""
    spellings = Counter(tag for place in details for tag in place.tags)
    usual: dict[str, str] = {}
    labels = {
        tag: usual.setdefault("".join(words(tag)) or tag, f"tag:{tag[0].upper()}{tag[1:]}")
        for tag in sorted(spellings, key=lambda tag: (-spellings[tag], tag))[:MAX_TAGS]
    }
    kept = ((row, tag) for row, place in enumerate(details) for tag in place.tags[:MAX_TAGS_OF_A_PLACE])
    return [(row, labels[tag]) for row, tag in kept if tag in labels]


def _other_names(name: str, details: Details) -> str:
    others = [other for other in details.other_names if fold(other) != fold(name)]
    return NAME_SEPARATOR.join(others[:MAX_OTHER_NAMES])


def _number(labels: set[str], places: Keys) -> tuple[dict[str, int], list[str], Keys]:
    """Each label's entity, given the places' sorted keys; and the attributes in their order, with keys."""
    of_places = [label for label in labels if label.startswith("place:")]
    attributes = ["", *labels.difference(of_places, [""])]
    keys = np.concatenate([np.zeros(1, np.uint64), entity_keys(attributes[1:])])  # NOTHING stays first
    attributes = [attributes[i] for i in np.argsort(keys)]
    entity = dict(zip(of_places, positions(places, entity_keys(of_places)).tolist(), strict=True))
    entity |= {label: i for i, label in enumerate(attributes, len(places))}
    return entity, attributes, np.sort(keys)


def _texts(column: list[str], order: Ints) -> Texts:
    return Texts.of(np.array(column, object)[order])


def _prominence(places: Places) -> Floats:
    appeals = {category: appeal(category) if category else 0.0 for category in set(places.categories)}
    draw = np.array([appeals[category] for category in places.categories])
    return np.asarray(draw + NOTABLE * places.notable * np.maximum(draw, 0))


def _prefixes(category: str) -> list[str]:
    """ "Food > Café" gives category:Food and category:Food > Café."""
    levels = category.split(CATEGORY_SEPARATOR)
    return [category and f"category:{CATEGORY_SEPARATOR.join(levels[: i + 1])}" for i in range(len(levels))]


def _resolve(
    triples: Triples, ids: set[str], categories: set[str], report: Callable[[str], None]
) -> set[Triple]:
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
        if kind.lower() == "place" and name not in ids:
            return ""
        paths = by_last_level.get(label, ())
        return paths[0] if len(paths) == 1 and label not in categories else label

    resolved = {label: resolve(label) for label in {*triples.heads, *triples.tails}}
    rows = zip(triples.heads, triples.relations, triples.tails, strict=True)
    kept = [(resolved[h], r, resolved[t]) for h, r, t in rows if resolved[h] and resolved[t]]
    if skipped := len(triples.heads) - len(kept):
        report(f"Skipped {skipped:,} triples that name places outside the catalogue.")
    return set(kept)


def _own_triples(edges: Ints, relations: list[int]) -> list[Ints]:
    count, found = edges.shape[1], []
    for edge, relation in enumerate(relations):
        repeated = edges[edge] == edges[edge - 1] if edge in (Edge.GROUP, Edge.TOP) else False
        rows = np.flatnonzero((edges[edge] != NOTHING) & ~np.asarray(repeated))
        found.append(np.array([rows, np.full_like(rows, relation), edges[edge, rows] + count]))
    return found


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
    columns = columns[:, np.lexsort(columns[::-1])]
    first = np.ones(columns.shape[1], bool)
    first[1:] = (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    return np.ascontiguousarray(columns[:, first], np.int32)
