"""The vocabulary, from the npm package of the iD editor's tagging schema."""

import json
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.text import tidy
from deckg_server.vocabulary.table import Concept, Words, encode

# The schema's presets under these keys are kinds of place. The rest are roads, pipes, fences and the like.
_KEYS = """
    aerialway aeroway amenity attraction building club craft education healthcare historic landuse leisure
    man_made natural office place police polling_station public_transport railway shop tourism waterway"""
# Fields whose every option is a tag, and fields that are a tag when they have one value.
_CHOICES = "cuisine diet_multi sport religion healthcare/speciality social_facility social_facility_for"
_FEATURES = {
    "internet_access": "wlan",
    **dict.fromkeys(("wheelchair", "outdoor_seating", "takeaway", "delivery", "drive_through"), "yes"),
    **dict.fromkeys(("air_conditioning", "changing_table", "organic", "second_hand", "dog"), "yes"),
}
_TRANSLATION = re.compile(r"package/dist/translations/(?!index)([\w@-]+)\.min\.json")
_WANTED = ("package/package.json", "package/dist/presets.min.json", "package/dist/fields.min.json")


def derive(package: Path) -> bytes:
    """The vocabulary's file, from what `npm pack @openstreetmap/id-tagging-schema` saves."""
    try:
        files = dict(_files(package))
        about, presets, fields = (files.pop(name) for name in _WANTED)
        kinds = {
            name: Concept(True, preset["tags"])
            for name, preset in presets.items()
            if name.partition("/")[0] in _KEYS.split()
        }
        tags = list(_tags(fields))
        words = {
            language: found
            for file in files.values()
            for language, texts in file.items()
            if (found := _words(texts.get("presets", {}), kinds, tags))
        }
        concepts = kinds | {f"{key}={value}": Concept(False, {key: value}) for key, value, _, _ in tags}
        return encode(f"{about['name']} {about['version']}", concepts, words)
    except (tarfile.TarError, EOFError, ValueError, KeyError) as error:
        raise InputError(f"{package} is not the tagging schema's npm package: {error!r}") from None


def _files(package: Path) -> Iterator[tuple[str, Any]]:
    with tarfile.open(package) as archive:
        for member in archive:
            wanted = member.name in _WANTED or _TRANSLATION.fullmatch(member.name)
            if wanted and (file := archive.extractfile(member)):
                yield member.name, json.load(file)


def _tags(fields: dict[str, Any]) -> Iterator[tuple[str, str, str, str | None]]:
    """Each tag's key and value, and the field and option under which its words stand."""
    for name, field in fields.items():
        if name in _FEATURES:
            yield field["key"], _FEATURES[name], name, None
        elif name in _CHOICES.split():
            for option in field.get("options", ()):
                prefix = field["key"].endswith(":")  # diet:vegan=yes, but cuisine=thai
                yield field["key"] + option * prefix, "yes" if prefix else option, name, option


def _words(
    texts: dict[str, Any], kinds: dict[str, Concept], tags: list[tuple[str, str, str, str | None]]
) -> dict[str, Words]:
    words = {}
    for name, text in texts.get("presets", {}).items():
        if name in kinds:
            names = f"{text.get('name', '')}\n{text.get('aliases', '')}"
            words[name] = Words(_split(names, "\n"), _split(text.get("terms", ""), "[,،、，]"))
    for key, value, name, option in tags:
        field = texts.get("fields", {}).get(name, {})
        label = field.get("options", {}).get(option, "") if option else field.get("label", "")
        label = label.get("title", "") if isinstance(label, dict) else label
        terms = "" if option else field.get("terms", "")
        words[f"{key}={value}"] = Words(_split(label, "\n"), _split(terms, "[,،、，]"))
    return {name: found for name, found in words.items() if found.names or found.terms}


def _split(text: str, separator: str) -> list[str]:
    """Some translators have left the hint, which stands in angle brackets, in place of their terms."""
    pieces = map(tidy, re.split(separator, re.sub("<[^>]*>?", "", text)))
    return list(dict.fromkeys(filter(None, pieces)))
