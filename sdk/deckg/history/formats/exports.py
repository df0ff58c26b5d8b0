"""The JSON exports of Google Timeline (Android, iOS and Takeout) and of Swarm."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.history.formats import Visit
from deckg.reading.jsonstream import dig, records, text_of
from deckg.reading.values import parse_degrees, parse_number, parse_time, parse_zone, usable_position
from deckg.text import words

MAX_RECORD_VALUES = 100_000

_LISTS = ("semanticSegments", "timelineObjects", "items")
# The bulk of an export, none of it about visits.
_UNUSED = frozenset(
    {"rawSignals", "timelinePath", "activity", "userLocationProfile", "timelineMemory"}
    | {"activitySegment", "simplifiedRawPath", "otherCandidateLocations", "locations", "timelineEdits"}
)

Record = dict[str, Any]


def read_export(path: Path) -> Iterator[Visit]:
    for number, record in enumerate(records(path, _LISTS, max_values=MAX_RECORD_VALUES, skip=_UNUSED), 1):
        try:
            if "visit" in record:
                yield _timeline(record)
            elif "placeVisit" in record:
                yield from _takeout(record["placeVisit"])
            elif "createdAt" in record:
                yield _swarm(record)
        except ValueError as error:
            raise InputError(f"{path}, entry {number}: {error}") from None


def _timeline(segment: Record) -> Visit:
    place = dig(segment, "visit", "topCandidate")
    # Android has {"latLng": "60.1°, 24.9°"}, and iOS "geo:60.1,24.9".
    point = text_of(dig(place, "placeLocation", "latLng") or dig(place, "placeLocation"))
    lat, _, lon = point.removeprefix("geo:").partition(", " if ", " in point else ",")
    # The offset in the text may be that of the phone when it exported; without one, the position decides.
    start = _time(segment.get("startTime"), segment.get("startTimeTimezoneUtcOffsetMinutes") or 0)
    return Visit(
        start,
        *_position(lat, lon),
        place_id=text_of(dig(place, "placeId") or dig(place, "placeID")),
        minutes=_minutes(start, _time(segment.get("endTime"))),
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
        minutes=_minutes(start, end),
        private=_is_private(dig(place, "semanticType")),
    )
    children = dig(visit, "childVisits")  # the shops within a visit to a mall
    for child in children if isinstance(children, list) else ():
        yield from _takeout(child)


def _swarm(item: Record) -> Visit:
    venue = item.get("venue")
    located = dig(venue, "location") or item.get("location") or item
    return Visit(
        _time(item["createdAt"], item.get("timeZoneOffset")),
        *_position(dig(located, "lat"), dig(located, "lng")),
        place_id=text_of(dig(venue, "id")),
        name=text_of(dig(venue, "name")),
        category=text_of(dig(venue, "categories", 0, "name")),
    )


def _time(value: Any, minutes_east: Any = None) -> datetime | None:
    """These apps mean UTC where they write no offset."""
    if not (text := text_of(value)):
        return None
    when = parse_time(text)
    when = when if when.tzinfo else when.replace(tzinfo=UTC)
    return when.astimezone(parse_zone(zone)) if (zone := text_of(minutes_east)) else when


def _minutes(start: datetime | None, end: datetime | None) -> float:
    return (end - start).total_seconds() / 60 if start and end and end > start else math.nan


def _position(lat: Any, lon: Any) -> tuple[float, float]:
    return usable_position(parse_degrees(text_of(lat)), parse_degrees(text_of(lon)))


def _from_e7(value: Any) -> float:
    number = parse_number(text_of(value))
    return (number - 2**32 if number > 1.8e9 else number) / 1e7  # some exports wrap negative numbers


def _is_private(semantic_type: Any) -> bool:
    return not {"home", "work"}.isdisjoint(words(text_of(semantic_type)))
