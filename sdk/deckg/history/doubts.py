"""Asking the owner which place a source is."""

import json
from dataclasses import dataclass
from datetime import datetime

from deckg.errors import InputError
from deckg.geography import metres_from
from deckg.pack.catalogue import Catalogue, Place
from deckg.store import Store, sources
from deckg.store.check_ins import local_time
from deckg.store.sources import Verdict


@dataclass(frozen=True)
class Candidate:
    place: Place
    metres: int | None


@dataclass(frozen=True)
class Doubt:
    """A place of an imported history, and the catalogue's places that it may be, the likeliest first."""

    id: int
    name: str | None
    position: tuple[float, float] | None
    visits: int
    last: datetime | None
    minutes: int | None  # the mean stay
    verdict: Verdict
    place_id: str | None  # where its visits count for now
    candidates: list[Candidate]


def listed(store: Store, catalogue: Catalogue, everything: bool) -> list[Doubt]:
    rows = sources.summaries(store, everything)
    return [
        Doubt(
            id=number,
            name=name or None,
            position=None if lat is None else (round(lat, 6), round(lon, 6)),
            visits=visits,
            last=None if last is None else local_time(last, offset),
            minutes=None if minutes is None else round(minutes),
            verdict=Verdict(verdict),
            place_id=place_id,
            candidates=[
                _candidate(catalogue.place(row), lat, lon)
                for row in catalogue.rows(json.loads(ids))
                if row >= 0
            ],
        )
        for number, name, lat, lon, visits, last, offset, minutes, verdict, place_id, ids in rows
    ]


def settle(store: Store, doubt_id: int, place_id: str | None) -> bool:
    """Returns whether this took visits away from a place."""
    if not (before := sources.matched_place(store, doubt_id)):
        raise InputError(f"there is no doubt {doubt_id}; `deckg doubts` lists them")
    sources.decide(store, doubt_id, Verdict.OWNER, place_id)
    return before[0] not in (None, place_id)


def _candidate(place: Place, lat: float | None, lon: float | None) -> Candidate:
    if lat is None or lon is None or place.lat is None or place.lon is None:
        return Candidate(place, None)
    return Candidate(place, round(float(metres_from(lat, lon, place.lat, place.lon))))
