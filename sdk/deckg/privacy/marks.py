"""The marks of forgotten places, which keep each out of later imports and messages without naming it."""

import secrets
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from deckg.arrays import Ints, positions
from deckg.pack.catalogue import Catalogue, place_keys
from deckg.privacy.aliases import Alias
from deckg.store import Store


class Marks:
    """As they stand in the store now. Use it within one transaction."""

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
        with self._store.transaction() as db:
            db.executemany("DELETE FROM forgotten WHERE mark = ?", [[mark] for mark in marks])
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
        found = [(self.of(Alias.of_place(new, row)), [_key(new.ids[row])]) for row in changed]
        for row in self.rows(old) if old else ():
            assert old
            key, alias = _key(old.ids[row]), Alias.of_place(old, row)
            digests = [_key(new.ids[after[row]])] if after[row] >= 0 else alias.nameless().digests()
            found.append((self._marks[key], alias.digests() + digests))
            if after[row] >= 0 or new.rows([old.ids[row]])[0] >= 0:  # or its id could return with it
                self._store.query("DELETE FROM forgotten WHERE digest = ?", [key])
        for marks, digests in found:
            self._extend(marks, digests)

    def _extend(self, marks: list[int], digests: list[int]) -> None:
        if rows := [(mark, digest) for mark in marks for digest in digests]:
            with self._store.transaction() as db:
                db.executemany("INSERT OR IGNORE INTO forgotten (mark, digest) VALUES (?, ?)", rows)


def _key(place_id: str) -> int:
    """As SQLite can hold it."""
    return int(place_keys([place_id]).view(np.int64)[0])
