"""Names for the array types, and the few array idioms that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def expect(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Check an array that came from outside; None stands for any length. Floats must be finite."""
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise ValueError(f"{name} has the wrong type or shape")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")


def expect_below(name: str, array: Ints, limit: int) -> None:
    if array.size and not 0 <= int(array.min()) <= int(array.max()) < limit:
        raise ValueError(f"{name} is out of range")


def expect_ascending(name: str, array: Array) -> None:
    if (array[1:] <= array[:-1]).any():
        raise ValueError(f"{name} is not in ascending order")


def spans(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Expand rows of a CSR structure: for each entry, its position in `rows` and in the CSR's values."""
    starts = offsets[rows].astype(np.int64)
    lengths = offsets[rows + 1] - starts
    owners = np.repeat(np.arange(len(rows)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def offsets_of(sorted_rows: Ints, count: int) -> Ints:
    """CSR offsets (count + 1,) for entries that are sorted by row."""
    return np.searchsorted(sorted_rows, np.arange(count + 1)).astype(np.int32)


def positions(sorted_values: Array, wanted: Array) -> Ints:
    """Where each of `wanted` stands in `sorted_values`, or -1."""
    if not len(sorted_values):
        return np.full(np.shape(wanted), -1)
    found = np.minimum(np.searchsorted(sorted_values, wanted), len(sorted_values) - 1)
    return np.where(sorted_values[found] == wanted, found, -1)


def best(scores: Floats, count: int) -> Ints:
    """Indices of the `count` highest finite scores, best first; ties go to the lower index."""
    if len(scores) <= 2 * count or not count:
        return _best_from(scores, count, -np.inf)
    # A floor from a sample leaves few to sort. The first is a guess, and the second cannot be too high.
    step = max(1, min(len(scores) // (4 * count), 64))
    sample = scores[::step]
    for rank in (min(2 * count // step + 8, count), count):
        floor = np.partition(sample, -rank)[-rank]
        if len(top := _best_from(scores, count, floor)) == count or floor == -np.inf:
            break
    return top


def _best_from(scores: Floats, count: int, floor: float) -> Ints:
    above = np.flatnonzero(scores > floor)
    higher = scores.take(above)
    if len(above) > 2 * count > 0:
        kept = higher >= np.partition(higher, -count)[-count]
        above, higher = above[kept], higher[kept]
    top = above[np.argsort(-higher, kind="stable")[:count]]
    if len(top) < count and floor > -np.inf:
        top = np.concatenate([top, np.flatnonzero(scores == floor)[: count - len(top)]])
    return top
