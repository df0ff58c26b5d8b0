"""What `Device` asks of the search: places by their words, the places that a call allows, and lists."""

from contextlib import suppress

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.errors import InputError
from deckg.geography import Position, metres_from
from deckg.pack.catalogue import Catalogue
from deckg.search.fitting import Fit, fit
from deckg.search.index import SearchIndex


def look_up(
    catalogue: Catalogue, index: SearchIndex, text: str, count: int, near: Position | None, own: Ints
) -> Ints:
    """Rows, the best fit first. Among equals `own` rows lead, and then the nearest, or the most prominent."""
    found = fit(catalogue, index, text, lookup=True)
    rows = found.rows
    tie: Floats = catalogue.prominence.take(rows) + catalogue.featured.take(rows)
    if near:
        tie = -np.log1p(np.nan_to_num(_metres(catalogue, rows, near), nan=1e8))
    tie = tie + 50 * np.isin(rows, own)
    rows = rows[best(found.bonuses.astype(float).round(1) * 1_000 + tie, count)]
    (by_id,) = catalogue.rows([text.strip()])
    return rows if by_id < 0 else np.append(by_id, rows[rows != by_id])[:count]


def category_fit(catalogue: Catalogue, index: SearchIndex, category: str) -> Fit | None:
    """None if some category's path has these very words. Otherwise they may name a tag, or a kind in other
    words or another language."""
    with suppress(InputError):
        catalogue.matching_categories(category)
        return None
    found = fit(catalogue, index, category, names=False)
    if not len(found.rows) or found.interpretation.left_out:
        raise InputError(f"no category in the catalogue matches {category!r}; `deckg categories` lists them")
    return found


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
