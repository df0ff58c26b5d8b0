"""What a paired device's places say of its owner's taste."""

import numpy as np

from deckg.arrays import Floats, Ints, positions
from deckg.pack.catalogue import Catalogue
from deckg.protocol.disclosures import Gradient
from deckg.ranking.favouring import log_total
from deckg.ranking.new_places import NewPlaces, Reused
from deckg.ranking.refinement import Inputs
from deckg.ranking.visits import Visits


def places_in(catalogue: Catalogue, gradient: Gradient) -> Ints:
    """The rows that its sender says they go to, ascending. A gradient points away from those."""
    rows = positions(catalogue.keys, gradient.keys[gradient.scales < 0])
    return np.sort(rows[rows >= 0])


def chances_of_partner(inputs: Inputs, rows: Ints) -> Floats:
    """(P,) log-chances of where someone with these places goes: half the time to one, or else elsewhere."""
    theirs = Inputs(inputs.indexed, Visits.at_places(inputs.indexed.catalogue, rows), inputs.crowd)
    scores = NewPlaces(theirs, None, Reused()).sweep.scores
    if np.isfinite(scores).any():
        scores -= log_total(scores)
    scores[rows] = max(-np.log(max(len(rows), 1)), scores.max())
    return scores
