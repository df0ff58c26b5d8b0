"""From scored options to a list that is worth reading: no closed place at its top, and no chain all over."""

import heapq
import math
from collections.abc import Callable
from itertools import chain

import numpy as np

from deckg.arrays import Floats, Ints, best

# Log-odds that an option loses.
CLOSED = 4.5
NAMESAKE = 2.0  # for each of the first NAMESAKES better picks with its name
NAMESAKES = 3

PAIRED_EVERY = 3  # paired devices, all together, decide at most one pick in this many


def listed(
    scores: Floats, count: int, names: list[int], closed: Callable[[int], float], own: int
) -> tuple[Ints, Floats]:
    """The best `count` of (n,) options, and their scores less what they have lost.

    `names` numbers the options' names, and `closed` gives what one loses for its hours. The first `own` lose
    nothing to a namesake. Only the options that come close to the list are looked at.
    """
    costs = -scores
    order = costs.argsort(kind="stable")
    fresh = zip(costs.take(order).tolist(), order.tolist(), strict=True)
    waiting: list[tuple[float, int, int]] = []  # a heap of cost, option, and the namesakes paid for
    taken: dict[int, int] = {}  # by name
    chosen: dict[int, float] = {}
    for cost, option in chain(fresh, [(math.inf, -1)]):
        while waiting and waiting[0][0] <= cost and len(chosen) < count:
            so_far, next_, paid = heapq.heappop(waiting)
            namesakes = taken.get(name := names[next_], 0)
            if name and next_ >= own and (due := min(namesakes, NAMESAKES)) > paid:
                heapq.heappush(waiting, (so_far + NAMESAKE * (due - paid), next_, due))
            else:
                chosen[next_], taken[name] = -so_far, namesakes + 1
        if len(chosen) == count or cost == math.inf:
            break
        if (cost := cost + closed(option)) < math.inf:
            heapq.heappush(waiting, (cost, option, 0))
    return np.array(list(chosen), np.int64), np.array(list(chosen.values()), np.float32)


def led_by_an_open_one(order: Ints, scores: Floats, closed: Callable[[int], float]) -> Ints:
    """`order`, with the best option that is not known to be closed put first, if there is any."""
    for option in best(scores, len(scores)).tolist():
        if not closed(option):
            return np.append(option, order[order != option])[: len(order)]
    return order


def merged(alone: list[int], paired: list[int]) -> list[int]:
    """Positions in `alone + paired` of as many distinct rows as `alone` has.

    They follow `paired`, but the first n always include the first n - n // PAIRED_EVERY of `alone`.
    """
    taken: dict[int, int] = {}
    offers = ((row, len(alone) + i) for i, row in enumerate(paired))
    spares = ((row, i) for i, row in enumerate(alone))
    free = (offer for offer in chain(offers, spares) if offer[0] not in taken)
    for n in range(1, len(alone) + 1):
        due = n - n // PAIRED_EVERY - 1
        row, position = next(free) if alone[due] in taken else (alone[due], due)
        taken[row] = position
    return list(taken.values())
