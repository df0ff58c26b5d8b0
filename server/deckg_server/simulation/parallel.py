"""Fill an array's rows on every core."""

import mmap
import multiprocessing
import os
import sys
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from deckg.arrays import Ints
from deckg.errors import DecKGError

MIN_ROWS_EACH = 100


def fill_rows(count: int, width: int, row: Callable[[int], Ints], *, progress: bool = False) -> Ints:
    """(count, width), padded with -1. Workers are forked, so they share the fleet and nothing is copied."""
    shared = mmap.mmap(-1, 8 * max(count * width, 1))
    rows = np.ndarray((count, width), np.int64, shared)
    rows[:] = -1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    workers = max(1, min(cores, count // MIN_ROWS_EACH))

    def work(first: int) -> None:
        share, hidden = range(first, count, workers), None if progress and first == 0 else True
        for i in tqdm(share, "Devices", unit_scale=workers, disable=hidden, leave=False):
            values = row(i)
            rows[i, : len(values)] = values

    with threadpool_limits(1):
        children = [
            multiprocessing.get_context("fork").Process(target=work, args=(i,), daemon=True)
            for i in range(1, workers)
        ]
        for child in children:
            child.start()
        work(0)
        for child in children:
            child.join()
    if any(child.exitcode for child in children):
        raise DecKGError("a worker of the simulation stopped early; it may have run out of memory")
    return rows
