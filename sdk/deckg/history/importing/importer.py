"""Storing other apps' visits: all of them or none, and each once."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

import msgspec

from deckg.files import writing
from deckg.history import check_ins
from deckg.history.importing import sources
from deckg.history.importing.matching import Verdict
from deckg.history.importing.visit import Visit
from deckg.pack.catalogue import Catalogue
from deckg.privacy.aliases import Alias
from deckg.privacy.forgetting import forget_again
from deckg.privacy.marks import Marks
from deckg.store import Store

MAX_MINUTES = 366 * 24 * 60


@dataclass(frozen=True)
class Imported:
    """What became of a file's visits. The six counts from `by_id` on add up to `added`."""

    read: int
    added: int  # the others were there already, or are `forgotten`
    by_id: int
    by_name: int  # or as settled in an earlier review
    by_position: int  # they shape recommendations, and influence nothing that is sent until confirmed
    doubtful: int
    private: int  # at a home or workplace
    elsewhere: int  # at no place of the catalogue
    passed_over: tuple[str, ...] = ()  # files in folders that were not read, and can be imported by name
    forgotten: int = 0  # left out, because the owner has forgotten their places


def store_visits(
    store: Store, transaction: Callable[[], AbstractContextManager[Catalogue]], visits: Iterable[Visit]
) -> Imported:
    """`transaction` begins one on the store, and gives the catalogue that is installed by then."""
    with _spooled(visits, store.path.parent) as checked, store.in_bulk(), transaction() as catalogue:
        return _store(store, catalogue, checked)


def _store(store: Store, catalogue: Catalogue, visits: Iterable[Visit]) -> Imported:
    with store.transaction() as db:
        (before,) = db.execute("SELECT ifnull(max(id), 0) FROM check_ins").fetchone()
        read = added = forgotten = 0
        marks, changes = Marks(store), db.total_changes
        for visit in visits:
            read += 1
            if marks and _is_forgotten(visit, marks):
                forgotten += 1
            else:
                added += _insert(db, visit)
        if db.total_changes != changes:
            sources.match_sources(store, catalogue)
        erased = forget_again(store, catalogue, before) if marks else 0
        counts = dict.fromkeys(Verdict, 0) | dict(
            db.execute(
                "SELECT iif(verdict = 'owner', iif(s.place_id IS NULL, 'elsewhere', 'name'), verdict),"
                " count(*) FROM check_ins AS c JOIN sources AS s ON s.id = source WHERE c.id > ? GROUP BY 1",
                [before],
            )
        )
    return Imported(
        read,
        added - erased,
        by_id=counts[Verdict.ID],
        by_name=counts[Verdict.NAME],
        by_position=counts[Verdict.POSITION],
        doubtful=counts[Verdict.DOUBT],
        private=counts[Verdict.PRIVATE],
        elsewhere=counts[Verdict.ELSEWHERE],
        forgotten=forgotten + erased,
    )


def store_position(
    store: Store, catalogue: Catalogue | None, position: tuple[float, float], at: datetime
) -> int:
    """A check-in by position alone is matched as an imported one is. Returns its id."""
    with store.transaction() as db:
        source = sources.source_of(db, Visit(at, *position), label="")
        check_in = check_ins.add(store, None, position, at, source)
        sources.follow(db, source)
        if catalogue is not None:
            sources.match_sources(store, catalogue, only=source)
    return check_in


def _is_forgotten(visit: Visit, marks: Marks) -> bool:
    if visit.place_id and marks.of(Alias.of_id(visit.place_id)):
        return True
    name = sources.real_name(visit)
    return bool(name or not visit.private) and bool(marks.of(Alias.of(name, visit.lat, visit.lon)))


def _insert(db: Connection, visit: Visit) -> bool:
    label = sources.label_of(visit)
    at = visit.when.timestamp() if visit.when else None
    # Exports of one history differ in their fractions of a second, and in where they pin an id.
    where = "" if visit.place_id and at else f"{visit.lat:.5f} {visit.lon:.5f}"
    digest = hashlib.blake2b(f"{at and int(at)} {where} {label}".encode(), digest_size=8).digest()
    fingerprint = int.from_bytes(digest, signed=True)
    if known := db.execute("SELECT source FROM check_ins WHERE fingerprint = ?", [fingerprint]).fetchone():
        sources.flag(db, known[0], visit)  # a later export may know that it was a home
        return False
    offset = check_ins.utc_offset(visit.when) if visit.when else 0
    minutes = visit.minutes if 0 < visit.minutes < MAX_MINUTES else None
    db.execute(
        "INSERT INTO check_ins (place_id, confirmed, source, lat, lon, at, utc_offset, minutes, fingerprint)"
        " SELECT place_id, verdict != 'position', id, ?, ?, ?, ?, ?, ? FROM sources WHERE id = ?",
        [visit.lat, visit.lon, at, offset, minutes, fingerprint, sources.source_of(db, visit, label)],
    )
    return True


@contextmanager
def _spooled(visits: Iterable[Visit], folder: Path) -> Iterator[Iterator[Visit]]:
    """Read to the end first, so that the store is not locked while a large file is parsed.

    The spool has no name, so nothing stays behind after a crash. It is not in /tmp, which may be memory.
    """

    def replay() -> Iterator[Visit]:
        for size in sizes:
            for offset, visit in msgspec.msgpack.decode(spool.read(size), type=list[tuple[int, Visit]]):
                when = visit.when and check_ins.local_time(visit.when.timestamp(), offset)
                yield msgspec.structs.replace(visit, when=when)

    rest, sizes = iter(visits), []
    with writing(folder), tempfile.TemporaryFile(dir=folder) as spool:
        while batch := [(check_ins.utc_offset(v.when) if v.when else 0, v) for v in islice(rest, 1_000)]:
            sizes.append(spool.write(msgspec.msgpack.encode(batch)))
        spool.seek(0)
        yield replay()
