"""What is kept about places besides visits: the tables `hidden`, `closed`, `aliases` and `forgotten`."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np

from deckg.arrays import Ints, positions
from deckg.pack.catalogue import Catalogue, Place, place_keys
from deckg.pack.identity import Alias
from deckg.store import Store

PLACE_IDS = [(table, "place_id") for table in ("hidden", "closed", "aliases")]


def hidden(store: Store) -> list[str]:
    return store.column("SELECT place_id FROM hidden ORDER BY 1")


def hide(store: Store, place_id: str) -> None:
    store.query("REPLACE INTO hidden (place_id) VALUES (?)", [place_id])


def unhide(store: Store, place_id: str) -> bool:
    """Returns whether it was hidden."""
    return bool(store.value("DELETE FROM hidden WHERE place_id = ? RETURNING 1", [place_id]))


def closed_places(store: Store) -> dict[str, Place]:
    """The owner's places that the pack has dropped, by id."""
    rows = store.query("SELECT place_id, name, category, NULL, lat, lon, NULL FROM closed")
    return {row[0]: Place(*row) for row in rows}


def close(store: Store, place: Place) -> None:
    replace = "REPLACE INTO closed (place_id, name, category, lat, lon) VALUES (?, ?, ?, ?, ?)"
    store.query(replace, [place.id, place.name, place.category, place.lat, place.lon])


def reopen(store: Store, place_id: str) -> None:
    store.query("DELETE FROM closed WHERE place_id = ?", [place_id])


def aliases(store: Store) -> list[tuple[str, int]]:
    """Ids and digests."""
    return store.query("SELECT place_id, digest FROM aliases")


def add_alias(store: Store, place_id: str, alias: Alias) -> None:
    for digest in alias.digests():
        store.query("INSERT OR IGNORE INTO aliases (place_id, digest) VALUES (?, ?)", [place_id, digest])


def drop_descriptions(store: Store) -> None:
    """Of the places that the owner no longer has."""
    kept = "SELECT place_id FROM check_ins WHERE place_id NOT NULL UNION ALL SELECT place_id FROM hidden"
    shown = f"{kept} UNION ALL SELECT place_id FROM opinions"
    guarded = (
        f"{kept} UNION ALL SELECT place_id FROM spent UNION SELECT place_id FROM opinions WHERE NOT liked"
    )
    store.query(f"DELETE FROM closed WHERE place_id NOT IN ({shown})")
    store.query(f"DELETE FROM aliases WHERE place_id NOT IN ({guarded})")


def clear(store: Store) -> None:
    for table in ("hidden", "closed", "aliases", "forgotten"):
        store.query(f"DELETE FROM {table}")


class ForgottenMarks:
    """They keep each forgotten place out of imports and messages. Use one object within one transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._marks: dict[int, list[int]] = defaultdict(list)  # by digest
        for mark, digest in store.query("SELECT mark, digest FROM forgotten"):
            self._marks[digest].append(mark)

    def __bool__(self) -> bool:
        return bool(self._marks)

    def add(self, place_id: str | None, digests: Iterable[int]) -> None:
        marks = self._marks.get(_key(place_id), []) if place_id else []
        keys = [_key(place_id)] if place_id else []
        self._extend(marks or [secrets.randbits(63)], [*keys, *digests])

    def lift(self, place_id: str, alias: Alias | None = None) -> bool:
        """Returns whether the place had a mark."""
        marks = self._marks.get(_key(place_id)) or (self.of(alias) if alias else [])
        for mark in marks:
            self._store.query("DELETE FROM forgotten WHERE mark = ?", [mark])
        return bool(marks)

    def count(self) -> int:
        return len({mark for marks in self._marks.values() for mark in marks})

    def of(self, alias: Alias) -> list[int]:
        """The marks that know a place by such an alias."""
        if not alias.may_be_among(self._marks):
            return []
        return [mark for digest in alias.probes() for mark in self._marks.get(digest, [])]

    def rows(self, catalogue: Catalogue) -> Ints:
        rows = positions(catalogue.keys, np.array(list(self._marks), np.int64).view(np.uint64))
        return rows[rows >= 0]

    def carry_over(self, old: Catalogue | None, new: Catalogue, after: Ints, changed: list[int]) -> None:
        """`after` is each old place's row in `new`, and `changed` the rows of `new` to look at afresh."""
        if not self:
            return
        found = [(self.of(new.alias(row)), [_key(new.ids[row])]) for row in changed]
        for row in self.rows(old) if old else ():
            assert old
            key, alias = _key(old.ids[row]), old.alias(row)
            digests = [_key(new.ids[after[row]])] if after[row] >= 0 else alias.nameless().digests()
            found.append((self._marks[key], alias.digests() + digests))
            if after[row] >= 0 or new.rows([old.ids[row]])[0] >= 0:  # or its id could return with it
                self._store.query("DELETE FROM forgotten WHERE digest = ?", [key])
        for marks, digests in found:
            self._extend(marks, digests)

    def _extend(self, marks: list[int], digests: list[int]) -> None:
        for row in product(marks, digests):
            self._store.query("INSERT OR IGNORE INTO forgotten (mark, digest) VALUES (?, ?)", row)


def _key(place_id: str) -> int:
    """As SQLite can hold it."""
    return int(place_keys([place_id]).view(np.int64)[0])
