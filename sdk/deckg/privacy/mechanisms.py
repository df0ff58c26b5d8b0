"""The three things that a device derives from its places for strangers: decoys, a vote and a contribution.

`places` is always distinct pack rows that are eligible and can pay, as `prices` decides for each by itself.
Nothing else about the history, and no learned state, gets here.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.pack.format import Pack
from deckg.protocol.disclosures import SLOTS, SyncRequest
from deckg.protocol.noise import Budget

Kind = Literal["sync", "tally"]

_ROUNDING = 1e-9


def prices(kind: Kind, paid: Mapping[Kind, Floats], budget: Budget) -> Floats:
    """(n,) what each place pays to feed a message, given what it has `paid` for each kind; 0 if it cannot.

    A sync has one price. A tally takes what a place has left, up to its share, and a coin makes up for less.
    """
    left = np.where(paid[kind] > 0, 0, budget.total - sum(paid.values()))
    match kind:
        case "sync":
            price = budget.vote + budget.decoys
            return np.where(left + _ROUNDING >= price, price, 0.0)
        case "tally":
            return np.where(left > _ROUNDING, np.minimum(left, budget.tally), 0.0)


def votable(pack: Pack, districts: int) -> int:
    """How many districts a device votes among, whatever the server has claimed."""
    return min(max(districts, 1), pack.districts.most)


def sync_request(
    pack: Pack, places: Ints, districts: int, budget: Budget, rng: np.random.Generator
) -> SyncRequest:
    """Always the same length, and (budget.vote + budget.decoys)-differentially private in each place."""
    districts = votable(pack, districts)
    district = vote(pack.districts.of(places, districts), districts, budget.vote, rng)
    # Only themes that have a place: a draw that could fail, and be made again for free, would leak.
    kinds = np.flatnonzero(np.bincount(pack.themes))
    slots = fill_slots(np.searchsorted(kinds, pack.themes[places]), rng)
    themes = kinds[randomise(slots, len(kinds), budget.decoys, rng)]
    first, end = pack.districts.bounds(districts)[district : district + 2].tolist()
    decoys = _draw_places(pack, themes, first, end, rng)
    return SyncRequest.of(pack.version, first, end, pack.catalogue.keys[decoys])


def vote(districts: Ints, count: int, epsilon: float, rng: np.random.Generator) -> int:
    """The district with the most places after Gumbel noise.

    This is the exponential mechanism. A further place raises one count and lowers none, so it
    needs no factor of two.
    """
    counts = np.bincount(districts, minlength=count + 1)[:count]
    return int(np.argmax(epsilon * counts + rng.gumbel(size=count)))


def fill_slots(values: Ints, rng: np.random.Generator) -> Ints:
    """(SLOTS,) with -1 for an empty slot. Each place draws a slot and a ticket, and the lowest ticket wins.

    So a further place changes one slot at most. A place is drawn for once in its life, which makes
    a fresh draw as good as a secret hash.
    """
    slots = np.full(SLOTS, -1)
    by_ticket = rng.permutation(values)
    taken, winners = np.unique(rng.integers(SLOTS, size=len(values)), return_index=True)
    slots[taken] = by_ticket[winners]
    return slots


def randomise(slots: Ints, kinds: int, epsilon: float, rng: np.random.Generator) -> Ints:
    """Randomised response over `kinds` values; an empty slot answers at random."""
    truthful = rng.random(len(slots)) < math.expm1(epsilon) / (math.expm1(epsilon) + kinds)
    return np.where(truthful & (slots >= 0), slots, rng.integers(kinds, size=len(slots)))


def _draw_places(pack: Pack, themes: Ints, first: int, end: int, rng: np.random.Generator) -> Ints:
    """A place of each theme, from the voted cells where they have one. This reads randomised values only."""
    cells = pack.districts.cells
    local = np.flatnonzero((cells >= first) & (cells < end))
    decoys = np.zeros(len(themes), np.int64)
    for theme in np.unique(themes):
        options = local[pack.themes[local] == theme]
        if not len(options):
            options = np.flatnonzero(pack.themes == theme)
        decoys[themes == theme] = rng.choice(options, np.count_nonzero(themes == theme))
    return decoys


def contribution(places: Ints, prices: Floats | float, budget: Budget, rng: np.random.Generator) -> Ints:
    """The places that go into a tally: each that pays the noise's whole ε, and the others by a coin."""
    return places[rng.random(len(places)) < budget.inclusion(prices)]
