"""A table of check-ins, as each person's device would hold it."""

import numpy as np

from deckg.arrays import offsets_of
from deckg.errors import InputError
from deckg.pack.catalogue import Catalogue, entity_keys
from deckg.pack.hours import offsets_at
from deckg.ranking.visits import Visits
from deckg_server.catalogue import CheckIns


def histories(catalogue: Catalogue, check_ins: CheckIns) -> dict[str, Visits]:
    """People come in the order of a hash of their ids, so the order of the file's rows decides nothing."""
    ids = list(set(check_ins.places))
    row_of = dict(zip(ids, catalogue.rows(ids).tolist(), strict=True))
    places = np.array([row_of[place] for place in check_ins.places], np.int64)
    if not (places >= 0).any():
        raise InputError(
            f"no check-in is at a place of the catalogue; the first names {check_ins.places[0]!r}"
        )
    names = list(set(check_ins.people))
    names = [names[i] for i in np.argsort(entity_keys(names))]
    number = {name: i for i, name in enumerate(names)}
    people = np.array([number[person] for person in check_ins.people])
    times = np.full(len(places), np.nan) if check_ins.times is None else check_ins.times
    clock = catalogue.clock
    if check_ins.offsets is None:  # the times were read off the wall
        times = times - offsets_at(times - offsets_at(times, clock), clock)
    offsets = offsets_at(times, clock) if clock or check_ins.offsets is None else check_ins.offsets
    order = np.lexsort([np.nan_to_num(times, nan=-np.inf), people])
    order = order[places[order] >= 0]
    everyone = Visits.at_places(catalogue, places[order], times[order], offsets[order])
    starts = offsets_of(people[order], len(names))
    return {name: everyone[starts[i] : starts[i + 1]] for i, name in enumerate(names)}
