"""What OpenStreetMap, Overture and Foursquare say of a place beyond a catalogue's own columns.

Their data comes as tables, GeoJSON and Parquet, nested or flattened, and means the same in each.
"""

import re
from collections.abc import Mapping
from typing import Any

from deckg.pack.kinds import is_sensitive
from deckg.reading.headings import key
from deckg.reading.jsonstream import dig, text_of
from deckg.reading.values import MISSING, parse_number
from deckg.text import words
from deckg_server.catalogue.details import Details, details_of, osm_details
from deckg_server.catalogue.entries import Entry, category_path
from deckg_server.catalogue.nested import unflattened
from deckg_server.catalogue.osm import TAGS, is_revealing, osm_entry
from deckg_server.catalogue.taxonomy import OSM_GROUPS, label_of, overture_category

MIN_CONFIDENCE = 0.3  # Overture's estimate that a place exists

# Where Overture's releases, and flattened copies of them, keep each fact. A dot stands for nesting.
_NAME = ("names.primary", "primary_name")
_CODE = ("taxonomy.primary", "categories.primary", "categories.main", "primary_category", "basic_category")
_OTHER_CODES = ("categories.alternate", "taxonomy.alternates", "alternate_categories")
_OVERTURE = (*_NAME, *_CODE, *_OTHER_CODES, "taxonomy.hierarchy", "brand.names.primary", "confidence")
_DETAILS = ("names.common", "names.rules", "addresses", "websites", "phones")
_OLD_BRANDS = ("common", "brandNamesCommon", "brand_names_common")
_STATE = ("operating_status", "date_closed", "unresolved_flags")
FACTS = (*_OVERTURE, *_DETAILS, *_STATE, *TAGS)  # the properties and columns that are read here
NESTED = ("names", "categories", "taxonomy", "brand", *_DETAILS)  # which a table holds as text

# A table may well have a column called "place" or "building"; these keys only OpenStreetMap has.
_OSM_KEYS = OSM_GROUPS.keys() - {"place", "building", "office", "club"}
# Foursquare's labels hold commas, so where a list has no quotes, only a top level shows that one begins.
_NEXT_LABEL = re.compile(
    r"""(?<=['"]),? ?(?=['"])|, ?(?=['"]?(?:Arts and Ent|Business and Prof|Community and Gov|Dining and Dr"""
    r"|Event\b|Health and Med|Landmarks and Out|Retail\b|Sports and Rec|Travel and Trans))"
)


def is_tagged(facts: Mapping[str, Any]) -> bool:
    """Whether a place has an OpenStreetMap tag, such as amenity=fast_food, as mappers spell it."""
    return any(re.fullmatch(r"[a-z_; ]+", text_of(facts[name])) for name in _OSM_KEYS & facts.keys())


def completed(entry: Entry, facts: Mapping[str, Any], *, tagged: bool) -> Entry | str:
    """The place with what its facts add, or the reason to skip it. `tagged` facts are OpenStreetMap's."""
    flags = set(words(" ".join(labels(facts.get("unresolved_flags")))))
    closed = text_of(facts.get("date_closed")).lower() not in MISSING or "closed" in flags
    if closed or text_of(facts.get("operating_status")).lower() in ("permanently_closed", "closed"):
        return "closed for good"
    if flags & {"doesnt", "delete"}:  # doesnt_exist
        return "that were reported not to exist"
    entry = entry._replace(sensitive=entry.sensitive or "privatevenue" in flags)
    if isinstance(facts.get("names"), dict) or _first(facts, (*_NAME, *_CODE[:3])):
        return _overture_entry(entry, facts)
    tags = {name: text for name, value in facts.items() if (text := text_of(value)).lower() not in MISSING}
    if tagged:
        own = {"name": entry.name, "brand": entry.brand, "opening_hours": entry.opening_hours}
        if isinstance(found := osm_entry(entry.id, tags | own, entry.lat, entry.lon), str):
            return found
        return found._replace(
            segment=entry.segment,
            weight=entry.weight,
            notable=found.notable or entry.notable,
            sensitive=found.sensitive or entry.sensitive,
            details=entry.details.merged(found.details),
        )
    details = entry.details.merged(osm_details(tags))
    category = entry.category or tags.get("amenity", "")
    return entry._replace(category=category, sensitive=entry.sensitive or is_revealing(tags), details=details)


def overture_name(facts: Mapping[str, Any]) -> str:
    if (text := text_of(facts.get("names"))).startswith("{"):
        raise ValueError(f"its names, {text[:40]!r}, are cut short or have a quote out of place")
    older = dig(facts, "names", "common", 0, "value")
    return text_of(_first(facts, _NAME) or older)


def labels(value: Any) -> list[str]:
    """The items of a list, also of one that was written into a cell: ['a', 'b'] or [a, b]."""
    if isinstance(value, str) and ">" not in value:
        value = unflattened(value)
    if isinstance(value, list):
        return list(filter(None, map(text_of, value)))
    text = text_of(value)
    if text.startswith("[") and text.endswith("]"):
        items = (item.strip(" '\"").replace("\\'", "'") for item in _NEXT_LABEL.split(text[1:-1]))
        return list(filter(None, items))
    return [text] if text else []


def first_category(value: Any, heading: str) -> tuple[str, bool, Details]:
    """The path of the first of the categories, whether any other is sensitive, and the others as tags."""
    if isinstance(value, str) and key(heading) == "categories" and not re.search(r"[>\[]|, and ", value):
        value = value.split(",")  # as Yelp lists them
    first, *others = labels(value) or [""]
    return category_path(first), any(map(is_sensitive, others)), details_of(others)


def _overture_entry(entry: Entry, facts: Mapping[str, Any]) -> Entry | str:
    try:
        confidence = parse_number(text_of(facts.get("confidence")))
    except ValueError as error:
        raise ValueError(f"its confidence: {error}") from None
    if confidence < MIN_CONFIDENCE:
        return f"that probably do not exist (confidence under {MIN_CONFIDENCE})"
    hierarchy = _codes(_fact(facts, "taxonomy.hierarchy")) or _codes(_first(facts, _CODE))
    others = [code for name in _OTHER_CODES for code in _codes(_fact(facts, name))]
    return entry._replace(
        category=overture_category(*hierarchy) if hierarchy else entry.category,
        brand=text_of(_fact(facts, "brand.names.primary") or _old_brand(facts)) or entry.brand,
        sensitive=entry.sensitive or any(map(is_sensitive, others)),
        details=entry.details.merged(_overture_details(facts, others)),
    )


def _old_brand(facts: Mapping[str, Any]) -> Any:
    return next(filter(None, (dig(facts, "brand", "names", old, 0, "value") for old in _OLD_BRANDS)), None)


def _overture_details(facts: Mapping[str, Any], other_codes: list[str]) -> Details:
    common, rules = _fact(facts, "names.common"), _fact(facts, "names.rules")
    names = list(common.values()) if isinstance(common, dict) else []
    names += [dig(name, "value") for some in (common, rules) if isinstance(some, list) for name in some]
    website, phone = (next(iter(labels(facts.get(name))), "") for name in ("websites", "phones"))
    # A cuisine is one tag, whoever lists it: thai_restaurant gives "Thai".
    tags = (label_of(code.removesuffix("_restaurant")) for code in other_codes)
    return details_of(
        tags, map(text_of, names), text_of(dig(facts, "addresses", 0, "freeform")), website, phone
    )


def _codes(value: Any) -> list[str]:
    codes = (code.strip() for label in labels(value) for code in label.split(","))
    return [code for code in codes if code.lower() not in MISSING]


def _fact(facts: Mapping[str, Any], name: str) -> Any:
    return facts.get(name) or dig(facts, *name.split("."))


def _first(facts: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next(filter(None, (_fact(facts, name) for name in names)), None)
