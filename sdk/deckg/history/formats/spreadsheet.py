"""A history as a table."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time, timedelta

from deckg.errors import InputError
from deckg.history.formats import Record, Visit, minutes_between
from deckg.reading.files import File
from deckg.reading.headings import CATEGORY, LAT, LON, NAME, PERSON, PLACE_ID, POSITION, WHEN, key
from deckg.reading.table import Rows, Table
from deckg.reading.values import is_date, is_position, is_time_of_day, parse_position, parse_time

MAX_LINES = 2_000_000

COLUMNS = {
    "place_id": PLACE_ID,
    "name": (*NAME, "place", "venue", "poi", "location", "where"),
    "category": CATEGORY,
    "entry": ("type", "kind", "record type", "segment type", "entry type"),  # a visit, or a journey
    "lat": LAT,
    "lon": LON,
    "position": POSITION,
    **WHEN,
    "end": ("end time", "end timestamp", "ended at", "finished at", "departure", "departed", "left", "until"),
    "minutes": ("duration minutes", "duration min", "dwell minutes", "dwell min"),
    "accuracy": ("horizontal accuracy", "acc"),
    "rating": ("stars", "my rating", "star rating"),
    "user_id": PERSON,
}
_NEEDS = [("place_id",), ("name",), ("lat", "lon"), ("position",)]
_LIST_OF_SAVED = {"title", "note", "url"}  # the headings of a list from Google Maps

_STAYS = frozenset({"visit", "placevisit", "place", "stay", "stop"})
_JOURNEYS = frozenset({"activity", "activitysegment", "timelinepath", "journey", "trip", "move", "travel"})
_WAY_OF_TRAVEL = re.compile(
    r"(walking|running|cycling|driving|flying|motorcycling|moving|unknown[ _]activity[ _]type"
    r"|(in|on)[ _](an? )?(passenger[ _])?(bus|tram|train|subway|ferry|taxi|vehicle|bicycle|foot))",
    re.IGNORECASE,
)


def open_table(path: File, columns: Mapping[str, str], day_first: bool | None) -> Table:
    table = Table(path, COLUMNS, _NEEDS, max_lines=MAX_LINES, chosen=columns, day_first=day_first)
    if _LIST_OF_SAVED.issubset(map(key, table.header)) and not {"time", "date"} & table.headings.keys():
        return Table(path, {"name": ("title",), "note": ()}, _NEEDS, max_lines=MAX_LINES)
    if "time" not in table and "time" not in columns:
        # Without its time, a second visit would look like the first one again.
        unread = table.unused_with(is_time_of_day if "date" in table else is_date)
        if unread := [name for name in unread if "duration" not in key(name) and "date" not in columns]:
            raise InputError(
                f"{path}: say when the visits were with --column time=NAME, choosing among"
                f" {', '.join(unread)}; --column time= imports them without times"
            )
    return table


def read_table(table: Table, person: str | None) -> Iterator[Record]:
    if person is not None and "user_id" not in table:
        raise InputError(f"{table.path} has no user_id column in which to find {person!r}")
    owner, found = person, False
    for rows in table.batches():
        people = rows.texts("user_id")
        owner = people[0] if owner is None else owner
        if person is None and (others := set(people) - {owner}):
            raise InputError(
                f"{table.path} holds several people's visits, such as {owner!r} and {min(others)!r} in"
                f" {table.headings['user_id']}; choose one with --person"
            )
        found |= owner in people
        records = _saved(rows) if "note" in table else _visits(rows)
        yield from (record for record, who in zip(records, people, strict=True) if who == owner)
    if not found:
        raise InputError(f"{table.path} has no visit by {person!r}")


def _saved(rows: Rows) -> Iterator[Record]:
    for name, note in zip(rows.texts("name"), rows.texts("note"), strict=True):
        yield Visit(None, name=name, saved=True, note=note)


def _visits(rows: Rows) -> Iterator[Record]:
    ids, names, categories, ends, zones = map(rows.texts, ("place_id", "name", "category", "end", "zone"))
    entries = list(map(key, rows.texts("entry" if "entry" in rows.table else "category")))
    tells_journeys = not _STAYS.isdisjoint(entries)
    lengths, accuracies, ratings = rows.numbers("minutes"), rows.texts("accuracy"), rows.texts("rating")
    for row, ((when, date_alone), (lat, lon)) in enumerate(zip(_times(rows), rows.positions(), strict=True)):
        name, category, minutes = names[row], categories[row], lengths[row]
        if _WAY_OF_TRAVEL.fullmatch(name) or (entries[row] in _JOURNEYS and (tells_journeys or not name)):
            yield None
            continue
        if math.isnan(lat) and is_position(name):  # under a heading such as Location
            name, (lat, lon) = "", parse_position(name)
        if when and math.isnan(minutes) and (end := _end(when, ends[row], rows.table)):
            # From a date alone to a time of day is no length, but from one date to another it is.
            minutes = math.nan if date_alone and end.time() != time() else minutes_between(when, end)
        yield Visit(
            when,
            lat,
            lon,
            ids[row],
            name,
            "" if "entry" not in rows.table and entries[row] in _STAYS else category,
            minutes,
            rating=float(ratings[row].count("★")) or _leading_number(ratings[row]),
            accuracy=_leading_number(accuracies[row]),
            own_clock=bool(zones[row] and when and when.utcoffset()),
            date_alone=date_alone,
        )


def _times(rows: Rows) -> list[tuple[datetime | None, bool]]:
    try:
        return rows.times_and_precisions()
    except InputError as error:
        if others := rows.table.unused_with(is_date):
            raise InputError(
                f"{error}; or choose among {', '.join(others)} with --column time=NAME"
            ) from None
        if "the day or the month first" in str(error):
            raise InputError(f"{error}, or give --day-first or --month-first") from None
        if "the year or the day first" in str(error):
            raise InputError(f"{error}, or give --day-first if it ends with the year") from None
        raise


def _end(start: datetime, text: str, table: Table) -> datetime | None:
    """None if it is no time, since a visit can do without its length."""
    if not (text and ((is_clock := is_time_of_day(text)) or text.isdigit() or is_date(text))):
        return None
    with suppress(ValueError):
        end = parse_time(f"{start:%F} {text}" if is_clock else text, lambda: table.day_first)
        end = end if end.tzinfo and start.tzinfo else end.replace(tzinfo=start.tzinfo)
        return end + timedelta(days=is_clock and end < start)
    return None


def _leading_number(text: str) -> float:
    """Of "4/5" or "12 m". Such a column is no reason to refuse a file."""
    return float(match[0].replace(",", ".")) if (match := re.match(r"\d{1,9}([.,]\d+)?", text)) else math.nan
