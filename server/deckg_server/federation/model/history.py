"""The history of somebody whom a member's model does not know."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike

import numpy as np

from deckg.errors import InputError, UnknownPlaceError
from deckg_server.catalogue import CheckIns, read_check_ins
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import Stars
from deckg_server.federation.inputs.visits import MemberVisits, match

# A table's path, place ids, pairs of place id and time, or a table that has been read.
GivenHistory = str | PathLike[str] | Iterable[str] | Iterable[tuple[str, datetime]] | CheckIns


def local_time(fields: Fields, when: datetime) -> float:
    """Seconds on the city's clock. A time without a zone is on that clock already."""
    if (offset := when.utcoffset()) is None:
        return when.replace(tzinfo=UTC).timestamp()
    one = CheckIns([""], [""], np.array([when.timestamp()]), np.array([int(offset.total_seconds())]))
    return float(fields.local_times(one)[0])


def visits_of(
    history: GivenHistory, fields: Fields, stars: Stars | None, report: Callable[[str], None]
) -> MemberVisits:
    """`report` is told of places that the catalogue lacks."""
    if isinstance(history, str | PathLike):
        history = read_check_ins(history, anonymous=True)
    elif not isinstance(history, CheckIns):
        history = _check_ins(fields, list(history))
    if len(people := set(history.people)) > 1:
        raise InputError(f"a history is one person's, and this one has {len(people):,} values of user_id")
    found = match(fields, history)
    examples = ", ".join(repr(place[:60]) for place in found.commonest_unknown)
    if not found.matched_places:
        raise UnknownPlaceError(f"the catalogue has none of the history's place ids, such as {examples}")
    if unknown := found.places - found.matched_places:
        report(f"The catalogue lacks {unknown:,} of the history's places, such as {examples}.")
    return MemberVisits.of(fields, replace(history, people=[""] * len(history)), stars=stars)


def _check_ins(fields: Fields, entries: list[str | tuple[str, datetime]]) -> CheckIns:
    if not entries:
        raise InputError("the history is empty; give at least one place")
    places, times = [], []
    for entry in entries:
        match entry:
            case str(place):
                places.append(place)
            case (str(place), datetime() as when):
                places.append(place)
                times.append(local_time(fields, when))
            case _:
                raise InputError(f"a history holds place ids as text, or pairs of id and datetime: {entry!r}")
    if 0 < len(times) < len(places):
        raise InputError("give every place of the history a time, or none")
    return CheckIns([""] * len(places), places, np.array(times) if times else None)
