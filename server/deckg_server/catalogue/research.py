"""The tables that go with a catalogue: extra triples, many people's check-ins, and friendships."""

import math
import shlex
from collections import Counter
from datetime import UTC, timedelta
from os import PathLike
from pathlib import Path

import numpy as np

from deckg.errors import InputError
from deckg.reading.headings import PERSON, PLACE_ID, WHEN, Names
from deckg.reading.table import Table
from deckg.reading.values import is_date
from deckg.text import fold
from deckg_server.catalogue.columns import ChosenColumns, ids_in
from deckg_server.catalogue.tables import CheckIns, Triples

MAX_LINES = 50_000_000

_TRIPLES = {
    "head": ("subject", "source", "from", "h"),
    "relation": ("predicate", "rel", "type", "r"),
    "tail": ("object", "target", "to", "t"),
}
CHECK_IN_COLUMNS = {
    "user_id": PERSON,
    "place_id": (*PLACE_ID, "place", "venue", "poi", "item"),
    "rating": ("stars", "score"),
    **WHEN,
}
_FRIENDS = {
    "user_id": (*PERSON, "user 1", "user a", "source", "source id", "from"),
    "friend_id": ("friend", "user 2", "user b", "target", "target id", "to"),
}


def read_triples(path: str | PathLike[str], columns: ChosenColumns | None = None) -> Triples:
    rows = _table(path, _TRIPLES, list(_TRIPLES), columns).read()
    return Triples(
        rows.parsed("head", _entity), _one_spelling(rows.filled("relation")), rows.parsed("tail", _entity)
    )


def read_check_ins(
    path: str | PathLike[str], columns: ChosenColumns | None = None, *, anonymous: bool = False
) -> CheckIns:
    """A time without an offset is on the city's clock. A missing rating is NaN.

    An `anonymous` table may lack `user_id`, which is then "".
    """
    table = _table(path, CHECK_IN_COLUMNS, ["place_id"] if anonymous else ["user_id", "place_id"], columns)
    timeless = "time" not in table and "date" not in table and not (columns and columns.leaves_out("time"))
    if timeless and (dated := table.unused_with(is_date)):
        raise InputError(
            f"{path}: the column {dated[0]!r} holds dates; read it with"
            f" --column time={shlex.quote(dated[0])}, or do without times with --column time="
        )
    rows = table.read()
    people = ids_in(rows, "user_id") if "user_id" in table else [""] * len(rows)
    places = ids_in(rows, "place_id")
    times = offsets = ratings = zoneless = None
    if any(rows.time_texts()):
        seconds, east = [], []
        for row, when in enumerate(rows.times()):
            if when is None:
                raise InputError(f"{rows.where(row)}: the time is missing; give every row one, or none")
            seconds.append((when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp())
            east.append(when.utcoffset())
        times = np.array(seconds)
        if any(offset is not None for offset in east):
            offsets = np.array([(offset or timedelta()).total_seconds() for offset in east], np.int32)
            zoneless = np.array([offset is None for offset in east]) if None in east else None
    if "rating" in table:
        stars = rows.numbers("rating")
        ratings = None if all(map(math.isnan, stars)) else np.array(stars)
    return CheckIns(people, places, times, offsets, ratings, zoneless)


def read_friends(path: str | PathLike[str], columns: ChosenColumns | None = None) -> list[tuple[str, str]]:
    rows = _table(path, _FRIENDS, list(_FRIENDS), columns).read()
    return list(zip(ids_in(rows, "user_id"), ids_in(rows, "friend_id"), strict=True))


def _table(path: str | PathLike[str], names: Names, needs: list[str], columns: ChosenColumns | None) -> Table:
    return (columns or ChosenColumns()).table(Path(path), names, [needs], max_lines=MAX_LINES)


def _one_spelling(relations: list[str]) -> list[str]:
    """Spellings such as SELLS and sells. are one relation, under the commonest of them."""
    commonest: dict[str, str] = {}
    spelling = {
        name: commonest.setdefault(fold(name).rstrip("."), name)
        for name, _ in Counter(relations).most_common()
    }
    return [spelling[name] for name in relations]


def _entity(text: str) -> str:
    kind, _, name = text.partition(":")
    if not kind or not name:
        raise ValueError(f"{text[:40]!r} should be written kind:id, such as place:42")
    return f"{kind.strip().lower()}:{name.strip()}"
