"""Several sources as one catalogue, in which each place stands once."""

from dataclasses import replace
from typing import Any

import numpy as np

from deckg.arrays import Ints
from deckg.geography import metres_from
from deckg.pack.identity import REDRAWN, SAME_DOOR, Likeness, likeness, successors
from deckg_server.catalogue import sensitivity
from deckg_server.catalogue.details import Details
from deckg_server.catalogue.entries import Findings
from deckg_server.catalogue.ids import listing_of, unused_ids
from deckg_server.catalogue.tables import Places, select


def merge(first: Places, second: Places) -> tuple[Places, dict[str, str]]:
    """The places of both, and the id that each of `second` has among them.

    Where both have a place, `second` only fills gaps and adds tags and names. It is sensitive if either
    says so.
    """
    ours, theirs = _shared(first, second)
    by_name = sensitivity.mark(second, (), (), Findings())
    second = replace(second, sensitive=sensitivity.sensitive_places(by_name))
    added = select(second, ~np.isin(np.arange(len(second)), theirs))
    ids = dict(zip(added.ids, unused_ids(added.ids, first.ids), strict=True))
    added = replace(added, ids=list(ids.values()))
    ids |= {second.ids[row]: first.ids[our] for our, row in zip(ours, theirs, strict=True)}

    columns: dict[str, Any] = {}
    for name, values in vars(first).items():
        more = getattr(added, name)
        column = columns[name] = values + more if isinstance(values, list) else np.concatenate([values, more])
        for our, their in zip(ours.tolist(), theirs.tolist(), strict=True):
            if name == "details":
                renamed = Details(other_names=tuple(filter(None, [second.names[their]])))
                column[our] = column[our].merged(second.details[their]).merged(renamed)
            elif _is_gap(name, column[our]):
                column[our] = getattr(second, name)[their]
    return Places(**columns), ids


def _shared(first: Places, second: Places) -> tuple[Ints, Ints]:
    """The rows in each of the places that both have.

    Between two builds a place may move or take another name. Between two sources, those are two places: the
    branches of a chain, or neighbours that each table gave the same number.
    """
    rows = successors(listing_of(first), listing_of(second))
    ours = np.flatnonzero(rows >= 0)
    theirs = rows[ours]
    apart = metres_from(first.lat[ours], first.lon[ours], second.lat[theirs], second.lon[theirs])
    names = ((first.names[our], second.names[their]) for our, their in zip(ours, theirs, strict=True))
    alike = np.array([not (a and b) or a == b or likeness(a, b) >= Likeness.SIMILAR for a, b in names], bool)
    same = (apart <= SAME_DOOR) | (alike & ~(apart > REDRAWN))
    return ours[same], theirs[same]


def _is_gap(column: str, value: Any) -> bool:
    if column in ("lat", "lon"):
        return bool(np.isnan(value))
    return bool(value == 1) if column == "weight" else not value
