"""What OpenStreetMap, Overture and Foursquare say of a place beyond a catalogue's own columns.

Their data comes as tables, GeoJSON and Parquet, nested or flattened, and means the same in each.
"""

import re
from collections.abc import Mapping
from typing import Any

from deckg.pack.kinds import is_sensitive
from deckg.reading.jsonstream import dig, text_of
from deckg.reading.values import MISSING, parse_number
from deckg.text import words
from deckg_server.catalogue.details import Details, details_of, osm_details
from deckg_server.catalogue.entries import Entry, category_path
from deckg_server.catalogue.osm import OSM_IDS, TAGS, is_revealing, osm_entry
from deckg_server.catalogue.taxonomy import OSM_GROUPS, label_of, overture_category

MIN_CONFIDENCE = 0.3  # Overture's estimate that a place exists

# Where Overture's releases, and flattened copies of them, keep each fact. A dot stands for nesting.
_NAME = ("names.primary", "primary_name")
_CODE = ("taxonomy.primary", "categories.primary", "categories.main", "primary_category", "basic_category")
_OTHER_CODES = ("categories.alternate", "taxonomy.alternates", "alternate_categories")
_OVERTURE = (*_NAME, *_CODE, *_OTHER_CODES, "taxonomy.hierarchy", "brand.names.primary", "confidence")
_DETAILS = ("names.common", "names.rules", "addresses", "websites", "phones")
_STATE = ("operating_status", "date_closed", "unresolved_flags")
FACTS = (*_OVERTURE, *_DETAILS, *_STATE, *TAGS)  # the properties and columns that are read here

# A table may well have a column called "place" or "building"; these keys only OpenStreetMap has.
_OSM_KEYS = OSM_GROUPS.keys() - {"place", "building", "office", "club"}
# Foursquare's labels hold commas, so where a list has no quotes, only a top level shows that one begins.
_NEXT_LABEL = re.compile(
    r"""(?<=['"]),? ?(?=['"])|, ?(?=['"]?(?:Arts and Ent|Business and Prof|Community and Gov|Dining and Dr"""
    r"|Event\b|Health and Med|Landmarks and Out|Retail\b|Sports and Rec|Travel and Trans))"
)


def completed(entry: Entry, facts: Mapping[str, Any]) -> Entry | str:
    """The place with what its publisher's properties add, or the reason to skip it."""
    flags = set(words(" ".join(labels(facts.get("unresolved_flags")))))
    closed = text_of(facts.get("date_closed")).lower() not in MISSING or "closed" in flags
    if closed or facts.get("operating_status") == "permanently_closed":
        return "closed for good"
    if flags & {"doesnt", "delete"}:  # doesnt_exist
        return "that were reported not to exist"
    entry = entry._replace(sensitive=entry.sensitive or "privatevenue" in flags)
    if isinstance(facts.get("names"), dict) or _first(facts, (*_NAME, *_CODE[:3])):
        return _overture_entry(entry, facts)
    tags = {key: text for key, value in facts.items() if (text := text_of(value)).lower() not in MISSING}
    if (entry.id.startswith(OSM_IDS) or not _OSM_KEYS.isdisjoint(facts)) and not facts.get("category"):
        tagged = osm_entry(entry.id, {"name": entry.name} | tags, entry.lat, entry.lon)
        if isinstance(tagged, str):
            return tagged
        sensitive, details = tagged.sensitive or entry.sensitive, entry.details.merged(tagged.details)
        return tagged._replace(weight=entry.weight, sensitive=sensitive, details=details)
    details = entry.details.merged(osm_details(tags))
    return entry._replace(sensitive=entry.sensitive or is_revealing(tags), details=details)


def overture_name(facts: Mapping[str, Any]) -> str:
    return text_of(_first(facts, _NAME))


def labels(value: Any) -> list[str]:
    """The items of a list, also of one that was written into a cell: ['a', 'b'] or [a, b]."""
    if isinstance(value, list):
        return list(filter(None, map(text_of, value)))
    text = text_of(value)
    if text.startswith("[") and text.endswith("]"):
        items = (item.strip(" '\"").replace("\\'", "'") for item in _NEXT_LABEL.split(text[1:-1]))
        return list(filter(None, items))
    return [text] if text else []


def first_category(value: Any) -> tuple[str, bool, Details]:
    """The path of the first of the categories, whether any other is sensitive, and the others as tags."""
    first, *others = labels(value) or [""]
    return category_path(first), any(map(is_sensitive, others)), details_of(others)


def _overture_entry(entry: Entry, facts: Mapping[str, Any]) -> Entry | str:
    if parse_number(text_of(facts.get("confidence"))) < MIN_CONFIDENCE:
        return f"that probably do not exist (confidence under {MIN_CONFIDENCE})"
    hierarchy = _codes(_fact(facts, "taxonomy.hierarchy")) or _codes(_first(facts, _CODE))
    others = [code for name in _OTHER_CODES for code in _codes(_fact(facts, name))]
    return entry._replace(
        category=overture_category(*hierarchy) if hierarchy else entry.category,
        brand=text_of(_fact(facts, "brand.names.primary")) or entry.brand,
        sensitive=entry.sensitive or any(map(is_sensitive, others)),
        details=entry.details.merged(_overture_details(facts, others)),
    )


def _overture_details(facts: Mapping[str, Any], other_codes: list[str]) -> Details:
    common, rules = _fact(facts, "names.common"), _fact(facts, "names.rules")
    names = list(common.values()) if isinstance(common, dict) else []
    names += [dig(rule, "value") for rule in rules] if isinstance(rules, list) else []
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
