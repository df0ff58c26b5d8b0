"""Which places are like a given one: those that share its category, and the more of its tags the better."""

import numpy as np

from deckg.errors import InputError
from deckg.pack.catalogue import NOTHING, Catalogue, Edge
from deckg.search.fitting import Fit
from deckg.search.index import SearchIndex
from deckg.search.interpretation import Interpretation, Term

LOG_ODDS = 12.0  # between sharing everything and sharing nothing
TAG = 0.5  # the worth of a tag, against a level of the category that is as rare


def similar(catalogue: Catalogue, index: SearchIndex, row: int) -> Fit:
    """Each shared attribute counts by how rare it is. The place itself is left out."""
    levels = [a for a in catalogue.edges[[Edge.CATEGORY, Edge.GROUP, Edge.TOP], row].tolist() if a != NOTHING]
    worths = dict.fromkeys(catalogue.tags[row].tolist(), TAG) | dict.fromkeys(levels, 1.0)
    if not worths:
        raise InputError(f"nothing is like {catalogue.ids[row]}, since it has no category and no tags")
    shared = np.zeros(len(catalogue), np.float32)
    for attribute, worth in worths.items():
        members = index.members[attribute]
        shared[members] += worth * np.log1p(len(catalogue) / max(len(members), 1))

    # A museum with Wi-Fi is not like a café with Wi-Fi.
    possible = catalogue.edges[Edge.TOP] == catalogue.edges[Edge.TOP, row] if levels else shared > 0
    if not index.on_request[row]:
        possible &= ~index.on_request
    possible[row] = False
    rows = np.flatnonzero(possible)
    bonuses = LOG_ODDS * (shared[rows] - shared[rows].max(initial=0)) / (shared[row] or 1)
    return Fit(
        rows, bonuses, Interpretation((Term(catalogue.names[row] or catalogue.ids[row]),), (), len(rows))
    )
