"""JSON files: the exports of Google Timeline, Google Maps and Swarm, OwnTracks' records, and GeoJSON."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from deckg.errors import InputError
from deckg.history.formats import Point, Record, Visit, minutes_between
from deckg.reading.files import File, extension, open_text
from deckg.reading.headings import CATEGORY, NAME, WHEN, recognise
from deckg.reading.jsonstream import dig, records, text_of
from deckg.reading.table import MAX_LINE
from deckg.reading.values import (
    as_time,
    date_order,
    parse_date_or_time,
    parse_degrees,
    parse_number,
    parse_position,
    parse_time,
    parse_zone,
    usable_position,
)
from deckg.text import words

MAX_RECORD_VALUES = 100_000
MAX_FEATURE_VALUES = 500_000  # in a .geojson file, where a whole track may be one line

_LISTS = ("semanticSegments", "timelineObjects", "items", "checkins", "locations", "features", "data")
# The bulk of an export, none of it about visits.
_UNUSED = frozenset(
    {"rawSignals", "timelinePath", "activity", "userLocationProfile", "timelineMemory"}
    | {"activitySegment", "simplifiedRawPath", "otherCandidateLocations", "timelineEdits"}
)
_PROPERTIES = {
    "name": NAME,
    "category": CATEGORY,
    "time": (*WHEN["time"], "date", "tst"),
    "accuracy": ("horizontal accuracy", "acc"),
}

Entry = dict[str, Any]


def read_export(path: File) -> Iterator[Record]:
    room = MAX_FEATURE_VALUES if extension(path) == ".geojson" else MAX_RECORD_VALUES
    for number, entry in enumerate(records(path, _LISTS, max_values=room, skip=_UNUSED), 1):
        try:
            yield from _read(entry)
        except ValueError as error:
            raise InputError(f"{path}, entry {number}: {error}") from None


def read_recording(path: File) -> Iterator[Record]:
    """An OwnTracks Recorder's .rec file, in which each line ends with a message in JSON."""
    with open_text(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
            try:
                if (start := line.find("{")) >= 0:
                    yield from _read(msgspec.json.decode(line[start:]))
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None


def _read(entry: Entry) -> Iterator[Record]:
    if "visit" in entry:
        yield _timeline(entry)
    elif "placeVisit" in entry:
        yield from _takeout(entry["placeVisit"])
    elif "createdAt" in entry:
        yield _swarm(entry) if _is_check_in(entry) else None
    elif isinstance(page := dig(entry, "response", "checkins", "items"), list):  # of Foursquare's API
        yield from (record for item in page if isinstance(item, dict) for record in _read(item))
    elif "latitudeE7" in entry:  # Records.json
        position = usable_position(_from_e7(entry["latitudeE7"]), _from_e7(entry.get("longitudeE7")))
        yield from _fix(entry.get("timestamp") or entry.get("timestampMs"), position, entry.get("accuracy"))
    elif "tst" in entry and text_of(entry.get("_type")).lower() in ("location", ""):  # OwnTracks
        yield from _fix(entry["tst"], _position(entry.get("lat"), entry.get("lon")), entry.get("acc"))
    elif "geometry" in entry:
        yield from _feature(entry["geometry"], entry.get("properties"))


def _fix(time: Any, position: tuple[float, float], accuracy: Any = None) -> Iterator[Point]:
    if when := _time(time):
        yield when.timestamp(), *position, parse_number(text_of(accuracy))


def _feature(geometry: Any, properties: Any) -> Iterator[Record]:
    coordinates, properties = dig(geometry, "coordinates"), properties if isinstance(properties, dict) else {}
    if times := properties.get("coordTimes") or dig(properties, "coordinateProperties", "times"):
        lines = (coordinates, times) if isinstance(dig(times, 0), list) else ([coordinates], [times])
        for line in _pairs(*lines):
            for point, time in _pairs(*line):
                yield from _fix(time, _position(dig(point, 1), dig(point, 0)))
        return
    position = _position(dig(coordinates, 1), dig(coordinates, 0))
    place = properties.get("location") or properties.get("Location")
    if isinstance(place, dict) or {"google_maps_url", "Google Maps URL"} & properties.keys():
        yield _google_maps(properties, place, position)
        return
    values = list(properties.values())
    found = {column: text_of(values[at]) for column, at in recognise(properties, _PROPERTIES).items()}
    if not found.get("time"):  # a mark on a map says nothing about having been there
        yield None
        return
    when = parse_date_or_time(found["time"])
    yield Visit(
        as_time(when),
        *position,
        name=found.get("name", ""),
        category=found.get("category", ""),
        accuracy=parse_number(found.get("accuracy", "")),
        date_alone=not isinstance(when, datetime),
    )


def _pairs(first: Any, second: Any) -> Iterator[tuple[Any, Any]]:
    if not (isinstance(first, list) and isinstance(second, list) and len(first) == len(second)):
        raise ValueError("a line needs one time for each of its points")
    return zip(first, second, strict=True)


def _google_maps(properties: Entry, place: Any, position: tuple[float, float]) -> Visit:
    """A saved place or a review. Takeout changed its keys in 2023."""
    stars = properties.get("five_star_rating_published", properties.get("Star Rating"))
    return Visit(
        _time(properties.get("date") or properties.get("Published")),
        *position,
        name=text_of(dig(place, "name") or dig(place, "Business Name") or properties.get("Title")),
        rating=parse_number(text_of(stars)),
        saved=stars is None,
        review=stars is not None,
    )


def _timeline(segment: Entry) -> Visit:
    place = dig(segment, "visit", "topCandidate")
    # Android has {"latLng": "60.1°, 24.9°"}, and iOS "geo:60.1,24.9".
    point = text_of(dig(place, "placeLocation", "latLng") or dig(place, "placeLocation"))
    # The offset in the text may be that of the phone when it exported; without one, the position decides.
    start = _time(segment.get("startTime"), segment.get("startTimeTimezoneUtcOffsetMinutes") or 0)
    return Visit(
        start,
        *parse_position(point),
        place_id=text_of(dig(place, "placeId") or dig(place, "placeID")),
        minutes=minutes_between(start, _time(segment.get("endTime"))),
        private=_is_private(dig(place, "semanticType")),
    )


def _takeout(visit: Any) -> Iterator[Visit]:
    place, span = dig(visit, "location"), dig(visit, "duration")
    start, end = (
        _time(dig(span, key) or dig(span, f"{key}Ms")) for key in ("startTimestamp", "endTimestamp")
    )
    yield Visit(
        start,
        *usable_position(
            _from_e7(dig(place, "latitudeE7") or dig(visit, "centerLatE7")),
            _from_e7(dig(place, "longitudeE7") or dig(visit, "centerLngE7")),
        ),
        place_id=text_of(dig(place, "placeId")),
        name=text_of(dig(place, "name")),
        minutes=minutes_between(start, end),
        private=_is_private(dig(place, "semanticType")),
    )
    children = dig(visit, "childVisits")  # the shops within a visit to a mall
    for child in children if isinstance(children, list) else ():
        yield from _takeout(child)


def _is_check_in(item: Entry) -> bool:
    """Swarm's tips, photos and lists have a time and a venue too."""
    kind = words(text_of(item.get("type")))
    return kind in (["checkin"], ["shout"], ["venueless"]) if kind else not {"text", "suffix"} & item.keys()


def _swarm(item: Entry) -> Visit:
    venue = item.get("venue")
    located = dig(venue, "location") or item.get("location") or item
    return Visit(
        _time(item["createdAt"], item.get("timeZoneOffset")),
        *_position(dig(located, "lat"), dig(located, "lng")),
        place_id=text_of(dig(venue, "id")),
        name=text_of(dig(venue, "name")),
        category=text_of(dig(venue, "categories", 0, "name")),
        own_clock=bool(text_of(item.get("timeZoneOffset"))),
    )


def _time(value: Any, minutes_east: Any = None) -> datetime | None:
    """These apps mean UTC where they write no offset."""
    if not (text := text_of(value)):
        return None
    when = parse_time(text, lambda: date_order([text]))
    when = when if when.tzinfo else when.replace(tzinfo=UTC)
    return when.astimezone(parse_zone(zone)) if (zone := text_of(minutes_east)) else when


def _position(lat: Any, lon: Any) -> tuple[float, float]:
    return usable_position(parse_degrees(text_of(lat)), parse_degrees(text_of(lon)))


def _from_e7(value: Any) -> float:
    number = parse_number(text_of(value))
    return (number - 2**32 if number > 1.8e9 else number) / 1e7  # some exports wrap negative numbers


def _is_private(semantic_type: Any) -> bool:
    return not {"home", "work"}.isdisjoint(words(text_of(semantic_type)))
