"""A history as a CSV table."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from deckg.errors import InputError
from deckg.history.formats import Visit
from deckg.reading.table import CATEGORY, LAT, LON, NAME, PERSON, PLACE_ID, WHEN, Rows, Table

MAX_LINES = 2_000_000

COLUMNS = {
    "place_id": PLACE_ID,
    "name": (*NAME, "place", "venue", "poi", "location", "where"),
    "category": CATEGORY,
    "lat": LAT,
    "lon": LON,
    **WHEN,
    "minutes": ("duration minutes", "duration min", "dwell minutes", "dwell min"),
    "user_id": PERSON,
}
_NEEDS = [("place_id",), ("name",), ("lat", "lon")]


def read_spreadsheet(
    path: Path, *, columns: Mapping[str, str], day_first: bool | None, person: str | None
) -> Iterator[Visit]:
    table = Table(path, COLUMNS, _NEEDS, max_lines=MAX_LINES, chosen=columns, day_first=day_first)
    if person is not None and "user_id" not in table:
        raise InputError(f"{path} has no user_id column in which to find {person!r}")
    if not {"time", "date"} & {*table.headings, *columns} and (dated := table.unread_dates()):
        raise InputError(
            f"{path}: say when the visits were with --column time=NAME, choosing among {', '.join(dated)};"
            " --column time= imports them without times"
        )
    owner, found = person, False
    for rows in table.batches():
        people = rows.texts("user_id")
        owner = people[0] if owner is None else owner
        if person is None and (others := set(people) - {owner}):
            raise InputError(
                f"{path} holds several people's visits, such as {owner!r} and {min(others)!r} in"
                f" {table.headings['user_id']}; choose one with --person"
            )
        found |= owner in people
        yield from (visit for visit, who in zip(_visits(rows), people, strict=True) if who == owner)
    if not found:
        raise InputError(f"{path} has no visit by {person!r}")


def _visits(rows: Rows) -> Iterator[Visit]:
    try:
        times = rows.times()
    except InputError as error:
        if others := rows.table.unread_dates():
            raise InputError(
                f"{error}; or choose among {', '.join(others)} with --column time=NAME"
            ) from None
        if "the day or the month first" in str(error):
            raise InputError(f"{error}, or give --day-first or --month-first") from None
        raise
    texts = (rows.texts(column) for column in ("place_id", "name", "category"))
    cells = zip(times, rows.positions(), *texts, rows.numbers("minutes"), strict=True)
    for when, (lat, lon), place_id, name, category, minutes in cells:
        yield Visit(when, lat, lon, place_id, name, category, minutes)
