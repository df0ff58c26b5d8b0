"""The tables that go with a catalogue: extra triples, many people's check-ins, and friendships."""

import math
from collections import Counter
from datetime import UTC, timedelta
from os import PathLike
from pathlib import Path

import numpy as np

from deckg.errors import InputError
from deckg.reading.table import PERSON, PLACE_ID, WHEN, Table
from deckg.text import fold
from deckg_server.catalogue.tables import CheckIns, Triples

MAX_LINES = 50_000_000

_TRIPLES = {
    "head": ("subject", "source", "from", "h"),
    "relation": ("predicate", "rel", "type", "r"),
    "tail": ("object", "target", "to", "t"),
}
_CHECK_INS = {
    "user_id": PERSON,
    "place_id": (*PLACE_ID, "place", "venue", "poi", "item"),
    "rating": ("stars", "score"),
    **WHEN,
}
_FRIENDS = {
    "user_id": (*PERSON, "user 1", "user a", "source", "from"),
    "friend_id": ("friend", "user 2", "user b", "target", "to"),
}


def read_triples(path: str | PathLike[str]) -> Triples:
    rows = Table(Path(path), _TRIPLES, [list(_TRIPLES)], max_lines=MAX_LINES).read()
    return Triples(
        rows.parsed("head", _entity), _one_spelling(rows.filled("relation")), rows.parsed("tail", _entity)
    )


def read_check_ins(path: str | PathLike[str]) -> CheckIns:
    """A time without an offset is on the city's clock. A missing rating is NaN."""
    table = Table(Path(path), _CHECK_INS, [("user_id", "place_id")], max_lines=MAX_LINES)
    if "time" not in table and "date" not in table and (dated := table.unread_dates()):
        raise InputError(f"{path}: the column {dated[0]!r} holds dates; call it time, or remove it")
    rows = table.read()
    people, places = rows.filled("user_id"), rows.filled("place_id")
    times = offsets = ratings = None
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
    if "rating" in table:
        stars = rows.numbers("rating")
        ratings = None if all(map(math.isnan, stars)) else np.array(stars)
    return CheckIns(people, places, times, offsets, ratings)


def read_friends(path: str | PathLike[str]) -> list[tuple[str, str]]:
    rows = Table(Path(path), _FRIENDS, [list(_FRIENDS)], max_lines=MAX_LINES).read()
    return list(zip(rows.filled("user_id"), rows.filled("friend_id"), strict=True))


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
