"""Names for the array types, and the few array idioms that numpy lacks."""

import math
from typing import Any, NamedTuple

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
    ends = offsets[1:].take(rows)
    lengths = ends - offsets.take(rows)
    owners = np.arange(len(rows)).repeat(lengths)
    return owners, np.arange(len(owners)) + (ends - lengths.cumsum()).take(owners)


def sums_by(groups: Ints, amounts: Array, count: int) -> Floats:
    """(count,) the sum of the amounts in each group."""
    return np.asarray(np.bincount(groups, amounts, count), np.float64)


def offsets_of(sorted_rows: Ints, count: int) -> Ints:
    """CSR offsets (count + 1,) for entries that are sorted by row."""
    return np.searchsorted(sorted_rows, np.arange(count + 1)).astype(np.int32)


def positions(sorted_values: Array, wanted: Array) -> Ints:
    """Where each of `wanted` stands in `sorted_values`, or -1."""
    if not len(sorted_values):
        return np.zeros(wanted.shape, np.intp) - 1
    found = sorted_values.searchsorted(wanted)
    return np.where(sorted_values.take(found, mode="clip") == wanted, found, -1)


class EqualRuns(NamedTuple):
    """n values, grouped into runs of equal ones, of which there are m."""

    order: Ints  # (n,) sorts them, and keeps equal ones as they came
    starts: Ints  # (m,) where each run starts in that order
    of: Ints  # (n,) each value's run


def runs_of(values: Array) -> EqualRuns:
    ordered = values.take(order := values.argsort(kind="stable"))
    is_first, of = np.empty(len(values), bool), np.empty_like(order)
    is_first[:1], is_first[1:] = True, ordered[1:] != ordered[:-1]
    of[order] = is_first.cumsum() - 1
    return EqualRuns(order, is_first.nonzero()[0], of)


def best(scores: Floats, count: int) -> Ints:
    """Indices of the `count` highest finite scores, best first; ties go to the lower index."""
    if len(scores) <= 2 * count or not count:
        top = (-scores).argsort(kind="stable")[:count]
        return top.compress(scores.take(top) > -np.inf)
    # The best of an even sample are a floor for the best of all, and leave few to look at.
    sample = scores[:: 1 + math.isqrt(len(scores) // count) // 8].copy()
    sample.partition(-count)
    above = (scores > (floor := sample[-count])).nonzero()[0]
    top = above.take(best(scores.take(above), count))
    if len(top) < count and floor > -np.inf:
        top = np.concatenate([top, (scores == floor).nonzero()[0][: count - len(top)]])
    return top
