from dataclasses import replace

import numpy as np
import pytest

from deckg_server.catalogue.changes import Changes
from deckg_server.catalogue.tables import select


def test_new_closed_and_renamed_places_are_listed(town, pack):
    fewer = select(town, np.arange(600) < 599)
    fewer = replace(fewer, ids=[*fewer.ids[:-1], "opened"], names=["Renamed", *fewer.names[1:]])
    changes = Changes.between(pack.catalogue, fewer)
    assert changes.summary() == "1 new, 2 closed and 1 renamed"
    assert set(changes.details()) == {
        f"New: {town.names[598]} (opened)",
        f"Closed: {town.names[598]} (p598)",
        f"Closed: {town.names[599]} (p599)",
        f"Renamed: {town.names[0]} (p0), now Renamed",
    }


@pytest.mark.parametrize(("before", "most"), [(3, 1), (30, 10), (1465, 146)])
def test_how_many_places_may_close_unasked(before, most):
    stops = [Changes(before, [], ["x"] * closed, [], []).closes_many for closed in (most, most + 1)]
    assert stops == [False, True]
