"""Carrying visits and marks over to a new pack, by the device's own comparison of the two.

Ids are the operator's to choose. If marks followed them, each pack could un-hide a place and spend it again.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from deckg.arrays import Ints
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import PlaceList, successors
from deckg.pack.texts import Texts, hashes
from deckg.store import Store, added_places, check_ins, marks, messages, opinions, sources
from deckg.store.marks import ForgottenMarks

_PLACE_IDS = [
    column for owner in (check_ins, sources, marks, messages, opinions) for column in owner.PLACE_IDS
]
_DESCRIBING = {("closed", "place_id"), *opinions.PLACE_IDS}  # a row in these does not bear on what is sent


def carry_over(store: Store, old: Catalogue | None, new: Catalogue) -> None:
    """Call it in a transaction. Without `old`, which may be damaged, ids are taken at their word."""
    added = added_places.by_id(store).keys()  # they have no successors, or their visits could be sent
    tracked, forgotten = set(store.texts_in(_PLACE_IDS)) - added, ForgottenMarks(store)
    guarded = {*store.texts_in([c for c in _PLACE_IDS if c not in _DESCRIBING]), *opinions.disliked(store)}
    if not (ids := sorted(tracked.union(sources.candidates(store)) - added)) and not forgotten:
        return
    listed, closed = len(old) if old else 0, marks.closed_places(store)
    rows = old.rows(ids) if old else np.full(len(ids), -1)
    gone = [closed.get(ids[i]) or Place(ids[i]) for i in np.flatnonzero(rows < 0)]
    rows[rows < 0] = listed + np.arange(len(gone))
    after = _successors(old, gone, tracked - guarded, new)
    before = dict(zip(ids, rows.tolist(), strict=True))

    for place_id, row in before.items():
        if row >= listed and after[row] >= 0:
            marks.reopen(store, place_id)
    if old:
        _remember(store, old, [before[id_] for id_ in tracked if before[id_] < listed], guarded, new, after)
    new_ids = dict(_new_ids(before, after, new))
    store.replace_texts(_PLACE_IDS, new_ids)
    sources.change_candidates(store, {**new_ids})
    changed = _changed(old, new, after[:listed])
    _hide_lookalikes(store, new, changed)
    forgotten.carry_over(old, new, after, changed)
    marks.drop_descriptions(store)


def _successors(old: Catalogue | None, gone: list[Place], only_liked: set[str], new: Catalogue) -> Ints:
    """For the rows of `old`, then for `gone`. A like or a save must not take a row from a visited place."""
    listing = PlaceList(new.ids, new.names, new.lat, new.lon)
    waits = np.array([False] * (len(old) if old else 0) + [place.id in only_liked for place in gone], bool)
    after = np.full(len(waits), -1)
    after[~waits] = successors(_listing(old, [p for p in gone if p.id not in only_liked]), listing)
    if waits.any():
        rows = successors(_listing(None, [p for p in gone if p.id in only_liked]), listing)
        after[waits] = np.where(np.isin(rows, after), -1, rows)
    return after


def _listing(old: Catalogue | None, gone: list[Place]) -> PlaceList:
    """The places of the last pack, and then those of the owner's that it had dropped already."""
    ids, names = Texts.of(place.id for place in gone), Texts.of(place.name or "" for place in gone)
    lat, lon = np.array([(place.lat, place.lon) for place in gone], float).reshape(-1, 2).T
    if not old:
        return PlaceList(ids, names, lat, lon)
    return PlaceList(old.ids + ids, old.names + names, np.append(old.lat, lat), np.append(old.lon, lon))


def _remember(
    store: Store, old: Catalogue, rows: list[int], guarded: set[str], new: Catalogue, after: Ints
) -> None:
    """Keep what only the last pack says of the owner's places."""
    visited = set(check_ins.places(store))
    for row in rows:
        if (place_id := old.ids[row]) in guarded:
            marks.add_alias(store, place_id, old.alias(row))
        if after[row] < 0:
            marks.close(store, old.place(row))
        # So that neither relabelling a clinic nor moving twins apart can draw their visits out.
        for was, still in ((old.sensitive, new.sensitive), (old.twins, new.twins)):
            if place_id in visited and was[row] and not (after[row] >= 0 and still[after[row]]):
                marks.hide(store, place_id)


def _new_ids(before: dict[str, int], after: Ints, new: Catalogue) -> Iterator[tuple[str, str]]:
    """For the places whose id changes. A closed place gives its id up if another place has taken it."""
    for (place_id, row), taken in zip(before.items(), new.rows(before) >= 0, strict=True):
        if after[row] >= 0 and new.ids[after[row]] != place_id:
            yield place_id, new.ids[after[row]]
        elif after[row] < 0 and taken:
            yield place_id, f"{place_id}-closed-{secrets.token_hex(8)}"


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
            changed[now[i]] = old.alias(rows[i]).digests() != new.alias(now[i]).digests()
    return np.flatnonzero(changed).tolist()


def _hide_lookalikes(store: Store, new: Catalogue, changed: list[int]) -> None:
    """A place that now looks as another of the owner's once did may be that one, with none of its marks."""
    owners = defaultdict(set)
    for place_id, digest in marks.aliases(store):
        owners[digest].add(place_id)
    for row in changed if owners else ():
        alias = new.alias(row)
        if new.twins[row] or not alias.may_be_among(owners):  # a twin is withheld as it is
            continue
        if others := {id_ for digest in alias.probes() for id_ in owners.get(digest, ())} - {new.ids[row]}:
            marks.hide(store, new.ids[row])
            messages.inherit(store, new.ids[row], others)  # since the owner may unhide it
