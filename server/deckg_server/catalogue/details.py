"""What a catalogue says of a place beyond its name, kind and position: tags, other names, how to reach it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from deckg.pack.catalogue import is_website
from deckg.reading.values import MISSING
from deckg.text import tidy
from deckg_server.catalogue.taxonomy import label_of

MAX_LABEL = 100  # characters of a tag
MAX_TEXT = 300  # of another name, an address, a website or a phone number

_DIETS = {
    **{diet: diet.capitalize() for diet in ("vegan", "vegetarian", "halal", "kosher", "pescetarian")},
    **{f"{food}_free": f"{food.capitalize()}-free" for food in ("gluten", "lactose", "dairy")},
}
# OpenStreetMap's keys that give a tag unless they say no.
_FEATURES = {
    "wheelchair": "Wheelchair access",
    "internet_access": "Wi-Fi",
    "wifi": "Wi-Fi",
    "outdoor_seating": "Outdoor seating",
    "takeaway": "Takeaway",
    "delivery": "Delivery",
    "drive_through": "Drive-through",
    "air_conditioning": "Air conditioning",
    "changing_table": "Changing table",
    "organic": "Organic",
    "second_hand": "Second-hand",
    "dog": "Dogs welcome",
    "microbrewery": "Microbrewery",
    "live_music": "Live music",
    "karaoke": "Karaoke",
    "breakfast": "Breakfast",
    "lunch": "Lunch",
    "cocktails": "Cocktails",
}
_NO = {"no", "n", "false", "f", "0", "0.0", "none", "unknown", "bad", "wired", "terminal", "service"}
# Keys each of whose values is a tag.
_CHOICES = "cuisine sport religion healthcare:speciality artwork_type museum beauty hairdresser clothes theme"
_VAGUE = {"yes", "no", "none", "multi", "other"}
_CLOTHES = {"women": "Womenswear", "men": "Menswear", "children": "Children's clothes"}
_OTHER_NAMES = re.compile(r"(alt|short|official|int|loc|old)_name(:[a-z]{2,3})?|name:[a-z]{2,3}([-_]\w+)?")
_STREET = ("addr:street", "addr:housenumber")

KEYS = (
    *(*_FEATURES, *_CHOICES.split(), *(f"diet:{diet}" for diet in _DIETS), *_STREET, "addr:full"),
    *("contact:website", "contact:phone", "alt_name", "short_name"),
)


class Details(NamedTuple):
    tags: tuple[str, ...] = ()  # labels
    other_names: tuple[str, ...] = ()
    address: str = ""
    website: str = ""
    phone: str = ""

    def merged(self, other: "Details") -> "Details":
        """The tags and names of both. Otherwise `other` only fills gaps."""
        if other == NO_DETAILS:
            return self
        return Details(
            tuple(dict.fromkeys(self.tags + other.tags)),
            tuple(dict.fromkeys(self.other_names + other.other_names)),
            self.address or other.address,
            self.website or other.website,
            self.phone or other.phone,
        )


NO_DETAILS = Details()


def details_of(
    tags: Iterable[str] = (),
    other_names: Iterable[str] = (),
    address: str = "",
    website: str = "",
    phone: str = "",
) -> Details:
    """From texts as a source has them, in which semicolons separate items. What is unfit is left out."""
    labels = (tag.rpartition(">")[2].strip()[:MAX_LABEL] for tag in _items(tags))
    link = next(iter(_items([website])), "")
    link = f"https://{link}" if re.match(r"[\w-]+(\.[\w-]+)+(/|$)", link) else link
    return Details(
        tuple(dict.fromkeys(filter(None, labels))),
        tuple(_items(other_names)),
        ", ".join(_items([address]))[:MAX_TEXT],
        link if is_website(link) else "",
        next(iter(_items([phone])), ""),
    )


def osm_details(tags: Mapping[str, str]) -> Details:
    names = sorted(filter(_OTHER_NAMES.fullmatch, tags), key=lambda key: (key != "name:en", key))
    street = " ".join(map(tags.get, _STREET, ("", ""))) if _STREET[0] in tags else tags.get("addr:full", "")
    return details_of(
        osm_labels(tags),
        map(tags.__getitem__, names),
        street,
        tags.get("website") or tags.get("contact:website", ""),
        tags.get("phone") or tags.get("contact:phone", ""),
    )


def osm_labels(tags: Mapping[str, str]) -> list[str]:
    """The labels of the tags that OpenStreetMap's own give a place."""
    labels, diets = [], {}
    for key, text in tags.items():
        values = [value for value in map(str.strip, re.split("[;,]", text.lower())) if value]
        if key in _FEATURES and not _NO.issuperset(values):
            limited = key == "wheelchair" and "limited" in values
            labels.append("Some wheelchair access" if limited else _FEATURES[key])
        elif key == "lgbtq" and not {"primary", "only", "yes"}.isdisjoint(values):
            labels.append("LGBTQ")
        elif key.startswith("diet:") and not {"yes", "only", "true", "1"}.isdisjoint(values):
            diets[key.removeprefix("diet:")] = "only" in values
        elif key in _CHOICES.split():
            diets |= {value: True for value in values if value in _DIETS and f"diet:{value}" not in tags}
            values = [value for value in values if value not in _VAGUE and value not in _DIETS]
            labels += [(key == "clothes" and _CLOTHES.get(value)) or label_of(value) for value in values]
    if "vegan" in diets:
        diets["vegetarian"] = diets["vegan"] or diets.get("vegetarian", False)
    for diet in filter(diets.__contains__, _DIETS):
        labels += [_DIETS[diet]] * diets[diet] + [f"{_DIETS[diet]} options"]
    return labels


def _items(texts: Iterable[str]) -> list[str]:
    items = (tidy(item) for text in texts for item in text.split(";"))
    return list(
        dict.fromkeys(item for item in items if item.lower() not in MISSING and len(item) <= MAX_TEXT)
    )
