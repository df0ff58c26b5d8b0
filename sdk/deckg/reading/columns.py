"""The names under which people's tables and GeoJSON properties carry each of our columns."""

import re
from collections.abc import Iterable, Mapping, Sequence

from deckg.text import words

# For each column, its other names, the most telling first.
Names = Mapping[str, Sequence[str]]

PLACE_ID = ("venue id", "poi id", "fsq place id", "fsq id", "business id", "location id", "loc id", "item id")
NAME = ("place name", "venue name", "poi name", "location name", "business name", "title")
CATEGORY = (
    *("category path", "category name", "venue category", "venue category name", "fsq category labels"),
    *("main category", "primary category", "categories", "place type", "type", "kind"),
)
LAT = ("latitude", "lat dd", "gps lat", "gps latitude", "venue lat", "y")
LON = ("longitude", "lng", "long", "lon dd", "gps lon", "gps longitude", "venue lon", "x")
PERSON = ("user", "person id", "person", "uid", "username", "member id", "visitor id")
# A time of day and a date may stand in two columns.
WHEN: Names = {
    "time": (
        *("timestamp", "date time", "local time", "check in time", "visited at", "created at", "start time"),
        *("utc time", "utc timestamp", "time utc", "timestamp utc", "arrival", "start", "when", "at"),
    ),
    "date": ("visit date", "check in date", "start date", "day"),
    "zone": ("time zone", "time zone offset", "utc offset", "tz offset", "tz", "offset"),
}

_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def key(heading: str) -> str:
    """What is left of a heading without case, punctuation and spacing: "Place ID" and "placeId" agree."""
    return "".join(words(heading))


def recognise(headings: Iterable[str], names: Names) -> dict[str, int]:
    """Where each column stands among `headings`. A unit in brackets, as in "Latitude (°)", is ignored."""
    found: dict[str, int] = {}
    for position, heading in enumerate(headings):
        if heading:
            found.setdefault(key(_UNIT.sub("", heading)), position)
            found.setdefault(key(heading), position)
    columns: dict[str, int] = {}
    for column, others in names.items():
        for name in map(key, (column, *others)):
            if name in found and found[name] not in columns.values():
                columns[column] = found[name]
                break
    return columns
