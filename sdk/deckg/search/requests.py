"""What `Device` asks of the search: places by their words, the places that a call allows, and lists."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.errors import InputError
from deckg.geography import Position, metres_from
from deckg.pack.catalogue import Catalogue
from deckg.search.fitting import Fit, fit
from deckg.search.index import SearchIndex

# In a look-up, a better fit outweighs all else, and an own place outweighs distance and prominence.
_FIT_WEIGHT, _OWN_BONUS = 1_000, 50


def look_up(
    catalogue: Catalogue, index: SearchIndex, text: str, count: int, near: Position | None, own: Ints
) -> Ints:
    """Rows, the best fit first. Among equals `own` rows lead, and then the nearest, or the most prominent."""
    found = fit(catalogue, index, text, lookup=True)
    rows = found.rows
    tie: Floats = catalogue.prominence.take(rows) + catalogue.featured.take(rows)
    if near:
        tie = -np.log1p(np.nan_to_num(_metres(catalogue, rows, near), nan=1e8))
    tie = tie + _OWN_BONUS * np.isin(rows, own)
    rows = rows[best(found.bonuses.astype(float).round(1) * _FIT_WEIGHT + tie, count)]
    (by_id,) = catalogue.rows([text.strip()])
    return rows if by_id < 0 else np.append(by_id, rows[rows != by_id])[:count]


def category_fit(catalogue: Catalogue, index: SearchIndex, category: str) -> Fit | None:
    """None if some category's path has these very words, which ranking can use as they are.

    Otherwise they may name a tag, or a kind in other words. Nothing fits unless every word is understood.
    """
    with suppress(InputError):
        catalogue.matching_categories(category)
        return None
    found = fit(catalogue, index, category, names=False)
    return (
        replace(found, rows=found.rows[:0], bonuses=found.bonuses[:0])
        if found.interpretation.left_out
        else found
    )


def common(
    catalogue: Catalogue, fits: list[Fit], near: Position | None, within: float | None
) -> tuple[Ints, Floats]:
    """The rows that are in all of `fits` and `within` so many metres of `near`, and their bonuses."""
    rows: Ints = fits[0].rows if fits else np.arange(len(catalogue))
    bonuses: Floats = fits[0].bonuses if fits else np.zeros(len(catalogue), np.float32)
    for other in fits[1:]:
        rows, ours, theirs = np.intersect1d(rows, other.rows, assume_unique=True, return_indices=True)
        bonuses = bonuses[ours] + other.bonuses[theirs]
    if near and within is not None:
        inside = _metres(catalogue, rows, near) <= within
        rows, bonuses = rows[inside], bonuses[inside]
    return rows, bonuses - (bonuses.max() if len(rows) else 0)


def counted(index: SearchIndex, labels: dict[int, str]) -> dict[str, int]:
    """How many places have each tag, or are in each category or below it; the commonest first."""
    counts = {label: len(index.members[attribute]) for attribute, label in labels.items()}
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _metres(catalogue: Catalogue, rows: Ints, near: Position) -> Floats:
    return metres_from(*near, catalogue.lat.take(rows), catalogue.lon.take(rows))
