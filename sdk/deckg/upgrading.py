"""Carrying visits and marks over to a new pack, by the device's own comparison of the two.

Ids are the operator's to choose. If marks followed them, each pack could un-hide a place and spend it again.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from sqlite3 import Connection

import numpy as np

from deckg.arrays import Ints
from deckg.history.check_ins import closed_places
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import Listing, successors
from deckg.pack.texts import Texts, hashes
from deckg.privacy import forgetting
from deckg.privacy.aliases import Alias
from deckg.privacy.marks import Marks
from deckg.store import Store

_ID_COLUMNS = [
    *(
        (table, "place_id")
        for table in ("check_ins", "sources", "hidden", "spent", "confided", "closed", "aliases")
    ),
    ("sources", "named_place"),
]
_TRACKED = " UNION ".join(
    f"SELECT {column} FROM {table} WHERE {column} NOT NULL" for table, column in _ID_COLUMNS
)
_CANDIDATES = "SELECT DISTINCT value FROM sources, json_each(candidates)"
_VISITED = "SELECT DISTINCT place_id FROM check_ins WHERE place_id NOT NULL"


def carry_over(store: Store, old: Catalogue | None, new: Catalogue) -> None:
    """`old` is None if the last pack cannot be read. Its ids are then taken at their word."""
    with store.transaction() as db:
        tracked = {place_id for (place_id,) in db.execute(_TRACKED)}
        ids = sorted(tracked | {place_id for (place_id,) in db.execute(_CANDIDATES)})
        forgotten = Marks(store)
        if not ids and not forgotten:
            return
        listed, closed = len(old) if old else 0, closed_places(store)
        rows = old.rows(ids) if old else np.full(len(ids), -1)
        gone = [closed.get(ids[i]) or Place(ids[i], *[None] * 6) for i in np.flatnonzero(rows < 0)]
        rows[rows < 0] = listed + np.arange(len(gone))
        after = successors(_listing(old, gone), Listing(new.ids, new.names, new.lat, new.lon))
        before = dict(zip(ids, rows.tolist(), strict=True))

        if old:
            _remember(
                db,
                old,
                {id_: row for id_, row in before.items() if row < listed and id_ in tracked},
                new,
                after,
            )
        _rename(db, dict(_new_ids(before, after, new)))
        db.executemany(
            "DELETE FROM closed WHERE place_id = ?", [[new.ids[row]] for row in after[rows] if row >= 0]
        )
        changed = _changed(old, new, after[:listed])
        _hide_lookalikes(db, new, changed)
        forgotten.carry_over(old, new, after, changed)
        forgetting.drop_descriptions(store)


def _listing(old: Catalogue | None, gone: list[Place]) -> Listing:
    """The places of the last pack, and then those of the owner's that it had dropped already."""
    ids, names = Texts.of(place.id for place in gone), Texts.of(place.name or "" for place in gone)
    lat, lon = np.array([(place.lat, place.lon) for place in gone], float).reshape(-1, 2).T
    if not old:
        return Listing(ids, names, lat, lon)
    return Listing(old.ids + ids, old.names + names, np.append(old.lat, lat), np.append(old.lon, lon))


def _remember(db: Connection, old: Catalogue, rows: dict[str, int], new: Catalogue, after: Ints) -> None:
    """Keep what only the last pack says of the owner's places."""
    visited = {place_id for (place_id,) in db.execute(_VISITED)}
    for place_id, row in rows.items():
        digests = [(place_id, digest) for digest in Alias.of_place(old, row).digests()]
        db.executemany("INSERT OR IGNORE INTO aliases (place_id, digest) VALUES (?, ?)", digests)
        if after[row] < 0:
            place = old.place(row)
            db.execute(
                "REPLACE INTO closed (place_id, name, category, lat, lon) VALUES (?, ?, ?, ?, ?)",
                [place_id, place.name, place.category, place.lat, place.lon],
            )
        # So that neither relabelling a clinic nor moving twins apart can draw their visits out.
        for was, still in ((old.sensitive, new.sensitive), (old.twins, new.twins)):
            if place_id in visited and was[row] and not (after[row] >= 0 and still[after[row]]):
                db.execute("REPLACE INTO hidden (place_id) VALUES (?)", [place_id])


def _new_ids(before: dict[str, int], after: Ints, new: Catalogue) -> Iterator[tuple[str, str]]:
    """For the places whose id changes. A closed place gives its id up if another place has taken it."""
    for (place_id, row), taken in zip(before.items(), new.rows(before) >= 0, strict=True):
        if after[row] >= 0 and new.ids[after[row]] != place_id:
            yield place_id, new.ids[after[row]]
        elif after[row] < 0 and taken:
            yield place_id, f"{place_id}-closed-{secrets.token_hex(8)}"


def _rename(db: Connection, new_ids: dict[str, str]) -> None:
    """In two steps, since places may trade ids, and no table may hold one twice even for a moment."""
    if not new_ids:
        return
    interim = {secrets.token_hex(16): place_id for place_id in new_ids}
    for step in (
        {old: key for key, old in interim.items()},
        {key: new_ids[old] for key, old in interim.items()},
    ):
        db.create_function("renamed", 1, step.get)
        for table, column in _ID_COLUMNS:
            db.execute(f"UPDATE {table} SET {column} = renamed({column}) WHERE renamed({column}) NOT NULL")
        db.execute(
            "UPDATE sources SET candidates ="
            " (SELECT json_group_array(ifnull(renamed(value), value)) FROM json_each(candidates))"
        )


def _changed(old: Catalogue | None, new: Catalogue, after: Ints) -> list[int]:
    """The rows of `new` that could pass for a place that they did not pass for before."""
    changed = np.ones(len(new), bool)
    if old:
        rows = np.flatnonzero(after >= 0)
        now = after[rows]
        moved = ((old.lat[rows] != new.lat[now]) | (old.lon[rows] != new.lon[now])) & (
            old.located[rows] | new.located[now]
        )
        renamed = hashes(old.search_names)[rows] != hashes(new.search_names)[now]
        changed[now] = renamed | (old.twins[rows] & ~new.twins[now])
        for i in np.flatnonzero(moved & ~changed[now]):
            changed[now[i]] = Alias.of_place(old, rows[i]).digests() != Alias.of_place(new, now[i]).digests()
    return np.flatnonzero(changed).tolist()


def _hide_lookalikes(db: Connection, new: Catalogue, changed: list[int]) -> None:
    """A place that now looks as another of the owner's once did may be that one, with none of its marks."""
    owners = defaultdict(set)
    for place_id, digest in db.execute("SELECT place_id, digest FROM aliases"):
        owners[digest].add(place_id)
    for row in changed if owners else ():
        alias = Alias.of_place(new, row)
        if new.twins[row] or not alias.may_be_among(owners):  # a twin is withheld as it is
            continue
        if any(owners.get(digest, set()) - {new.ids[row]} for digest in alias.probes()):
            db.execute("REPLACE INTO hidden (place_id) VALUES (?)", [new.ids[row]])
