"""Deleting visits so that no file of the device still holds them."""

from collections.abc import Iterator
from dataclasses import dataclass

from deckg.errors import DiskFullError, StoreError
from deckg.geography import METRES_A_DEGREE, Nearby, metres_from
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import REDRAWN
from deckg.pack.names import Likeness, likeness, name_key
from deckg.privacy.aliases import ON_THE_PIN, Alias
from deckg.privacy.marks import Marks
from deckg.store import Store

NEAREST_PIN = 40.0  # metres within which a nameless visit is taken to be at the nearest place


@dataclass(frozen=True)
class Forgotten:
    """What went, and what is left to say that the owner was there."""

    place_id: str | None  # None for everything, and for a place that no catalogue listed
    check_ins: int
    spent: bool  # its mark stays in the ledger, or it could be spent again
    hidden: bool  # it was hidden. Forgotten, it is kept back all the same
    shown_to: list[str]  # the paired devices that have seen it
    name: str | None = None


def forget_place(store: Store, catalogue: Catalogue, place: Place) -> Forgotten:
    """Erase a place of the catalogue, or one that has closed, and mark it against later imports."""
    with store.transaction() as db:
        alias, is_listed = Alias.of(place.name, place.lat, place.lon), catalogue.rows([place.id])[0] >= 0
        deleted, aliases = _erase(store, list(_visits_at(store, catalogue, place)))
        aliases += [alias] if is_listed else [alias, alias.nameless()]
        earlier = [
            digest for (digest,) in db.execute("SELECT digest FROM aliases WHERE place_id = ?", [place.id])
        ]
        Marks(store).add(place.id, [*earlier, *(digest for alias in aliases for digest in alias.digests())])
        db.execute(_DELETE_CANDIDATE, [place.id])
        shown_to = [name for (name,) in store.query(_SHOWN_TO, [place.id])]
        db.execute(_COUNT_AS_FORGOTTEN, [place.id])
        db.execute("DELETE FROM confided WHERE place_id = ?", [place.id])
        hidden = db.execute("DELETE FROM hidden WHERE place_id = ?", [place.id]).rowcount > 0
        spent = bool(store.query("SELECT 1 FROM spent WHERE place_id = ?", [place.id]))
        drop_descriptions(store)
    return Forgotten(place.id, deleted, spent, hidden, shown_to, place.name)


def forget_unlisted(store: Store, name: str) -> int:
    """Erase the visits that the history shows under this name and at no place. Returns how many."""
    with store.transaction() as db:
        key = name_key(name)
        visits = [visit for visit, shown in db.execute(_UNLISTED) if key and name_key(shown) == key]
        deleted, aliases = _erase(store, visits)
        if deleted:
            aliases += [alias.nameless() for alias in aliases]
            Marks(store).add(None, [digest for alias in aliases for digest in alias.digests()])
        drop_descriptions(store)
    return deleted


def forget_again(store: Store, catalogue: Catalogue, after: int) -> int:
    """Erase the visits to forgotten places among the check-ins that follow the one with the id `after`."""
    with store.transaction():
        places = [catalogue.place(row) for row in Marks(store).rows(catalogue)]
        visits = {visit for place in places for visit in _visits_at(store, catalogue, place) if visit > after}
        deleted, _ = _erase(store, list(visits))
        for place in places:
            store.query(_DELETE_CANDIDATE, [place.id])
    return deleted


def drop_descriptions(store: Store) -> None:
    """Of the places that the owner no longer has."""
    with store.transaction() as db:
        kept = "SELECT place_id FROM check_ins WHERE place_id NOT NULL UNION ALL SELECT place_id FROM hidden"
        db.execute(f"DELETE FROM closed WHERE place_id NOT IN ({kept})")
        db.execute(f"DELETE FROM aliases WHERE place_id NOT IN ({kept} UNION ALL SELECT place_id FROM spent)")


def _visits_at(store: Store, catalogue: Catalogue, place: Place) -> Iterator[int]:
    """The check-ins at a place, and those that nobody has settled and that show the owner there."""
    yield from (visit for (visit,) in store.query(_MATCHED, [place.id]))
    if place.lat is None or place.lon is None:
        return
    nearby = Nearby(catalogue.lat, catalogue.lon)
    is_sensitive = (row := catalogue.rows([place.id])[0]) < 0 or catalogue.sensitive[row]
    for visit, lat, lon, name, is_home in store.query(_UNSETTLED, [place.lat, REDRAWN / METRES_A_DEGREE]):
        away = float(metres_from(place.lat, place.lon, lat, lon))
        if is_home and not is_sensitive:  # the owner lives above the café
            continue
        if name and not is_home and likeness(name, place.name or "") >= Likeness.SIMILAR:
            is_there = away <= REDRAWN
        elif name and not is_home:
            is_there = False
        else:  # 1 m, since the pack rounds its positions
            is_there = away <= ON_THE_PIN or (
                away <= NEAREST_PIN and not len(nearby.within(lat, lon, away - 1)[0])
            )
        if is_there:
            yield visit


def _erase(store: Store, visits: list[int]) -> tuple[int, list[Alias]]:
    """How many check-ins went, and how the other apps knew their places."""
    deleted, aliases = 0, set()
    with store.transaction() as db:
        for visit in set(visits):
            for foreign_id, name, lat, lon in db.execute(_SOURCE_OF, [visit]):
                aliases |= {Alias.of_id(foreign_id)} if foreign_id else set()
                aliases |= {Alias.of(name, lat, lon)} if name else set()
            deleted += db.execute("DELETE FROM check_ins WHERE id = ?", [visit]).rowcount
    return deleted, list(aliases)


def forget_history(store: Store) -> Forgotten:
    """The sub-graph goes too, as it shows the voted district, and so do paired devices' gradients."""
    with store.transaction() as db:
        deleted = db.execute("DELETE FROM check_ins").rowcount
        for table in ("sources", "subgraph", "gradients", "closed", "aliases", "forgotten"):
            db.execute(f"DELETE FROM {table}")
        shown_to = [name for (name,) in store.query("SELECT name FROM confidants ORDER BY name")]
    return Forgotten(None, deleted, spent=False, hidden=False, shown_to=shown_to)


def scrub(store: Store) -> None:
    """Deleted rows linger in the write-ahead log, and in the gaps of pages that were once rebalanced."""
    try:
        with store.in_bulk():
            store.query("VACUUM")
        is_clean = store.empty_log()
    except DiskFullError as error:
        megabytes = 1 + 2 * store.path.stat().st_size // 10**6
        raise DiskFullError(
            f"it is deleted, but the disk is full and a trace may stay in {store.path}; free"
            f" {megabytes} MB and repeat the command"
        ) from error
    if not is_clean:
        raise StoreError(
            f"it is deleted, but a trace stays in {store.path}-wal while another program reads the"
            " database; close that program and repeat the command"
        )


_MATCHED = """
    SELECT id FROM check_ins WHERE place_id = ?1 OR source IN (
        SELECT id FROM sources WHERE (verdict = 'doubt' AND json_extract(candidates, '$[0]') = ?1)
            OR (named_place = ?1 AND place_id IS NULL))"""
_UNSETTLED = """
    SELECT c.id, c.lat, c.lon, name, private FROM check_ins AS c JOIN sources AS s ON s.id = source
    WHERE verdict NOT IN ('id', 'name', 'owner') AND c.lat BETWEEN ?1 - ?2 AND ?1 + ?2"""
_UNLISTED = """
    SELECT c.id, name FROM check_ins AS c JOIN sources AS s ON s.id = source
    WHERE c.place_id IS NULL AND name != ''"""
_SOURCE_OF = (
    "SELECT foreign_id, name, lat, lon FROM sources WHERE id = (SELECT source FROM check_ins WHERE id = ?)"
)
_COUNT_AS_FORGOTTEN = """
    UPDATE confidants SET forgotten = forgotten + 1
    WHERE peer IN (SELECT peer FROM confided WHERE place_id = ?)"""
_DELETE_CANDIDATE = """
    UPDATE sources
    SET candidates = (SELECT json_group_array(value) FROM json_each(candidates) WHERE value != ?1)
    WHERE ?1 IN (SELECT value FROM json_each(candidates))"""
_SHOWN_TO = "SELECT name FROM confided JOIN confidants USING (peer) WHERE place_id = ? ORDER BY name"
