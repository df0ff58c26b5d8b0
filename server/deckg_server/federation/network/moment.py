"""The signals of the moment: what the time, and the place that a person was at last, say of a candidate."""

import numpy as np

from deckg.arrays import Floats, Ints
from deckg_server.federation.inputs.visits import MemberVisits

HOUR, DAY = 3_600, 86_400
FADE_HOURS = np.array([3, 72, 720])
HOURS_APART = 1.5  # how far from a time of day its neighbours reach
OTHER_DAYS = 0.3  # what a weekday says about a weekend, and the reverse
USUAL_VISITS = 5  # at the usual hours, which a place's or a category's own hours start with

HABITS = 3
# The habits; six on the person's visits to the candidate; two on its hours; four likenesses, and again faded.
MOMENTS = HABITS + 6 + 2 + 2 * 4

_SLOTS = np.arange(48)  # the hours of a weekday, and then of a day of the weekend
_APART = (_SLOTS[:, None] - _SLOTS + 12) % 24 - 12
_ALIKE = np.exp(-0.5 * (_APART / HOURS_APART) ** 2) * np.where(
    _SLOTS[:, None] // 24 == _SLOTS // 24, 1, OTHER_DAYS
)


def _slot(times: Floats) -> Ints:
    """A day starts at four in the morning, so that a Friday night belongs to Friday."""
    day, second = np.divmod(times - 4 * HOUR, DAY)
    weekend = (day + 3) % 7 >= 5  # 1970 began on a Thursday
    return np.asarray(24 * weekend + second // HOUR, np.int64)


class BusyHours:
    """How much busier than usual each place and each category is at an hour, by a member's check-ins."""

    def __init__(self, visits: MemberVisits) -> None:
        self._categories, slots = visits.fields.categories, _slot(visits.time)
        usual = (np.bincount(slots, minlength=len(_SLOTS)) + 1) @ _ALIKE / (len(slots) + len(_SLOTS))

        def lifts(owners: Ints, count: int) -> Floats:
            seen = np.bincount(owners * len(_SLOTS) + slots, minlength=count * len(_SLOTS)).reshape(count, -1)
            expected = (seen.sum(axis=1, keepdims=True) + USUAL_VISITS) * usual
            return np.asarray(np.log((seen @ _ALIKE + USUAL_VISITS * usual) / expected), np.float32)

        self._of_place = lifts(visits.place, len(visits.fields))
        self._of_category = lifts(self._categories[visits.place], len(visits.fields.category_paths))

    def at(self, now: Floats, places: Ints) -> list[Floats]:
        """(B, C) each, for times (B,) and places (B, C)."""
        slots = _slot(now)[:, None]
        return [self._of_place[places, slots], self._of_category[self._categories[places], slots]]


def habits(visits: MemberVisits) -> list[Floats]:
    """(E,) each, with no use of time: that the place is the person's own, its visits, and their share."""
    pairs = visits.pairs
    share = pairs.count / np.bincount(visits.person)[pairs.person]
    return [np.ones(len(pairs)), np.log(pairs.count), 2 * share**0.5]


def rhythms(visits: MemberVisits, now: Floats) -> list[Floats]:
    """(E,) each: a pair's recent visits at three rates, those at this hour, and those after the last place.

    The sixth says that it is the last place itself.
    """
    pairs, age = visits.pairs, (now[visits.person] - visits.time) / HOUR
    order = np.lexsort((visits.time, visits.person))
    person, place = visits.person[order], visits.place[order]
    last = place[person.searchsorted(person, side="right") - 1]
    followed, stayed = np.zeros(len(order)), np.zeros(len(order))
    followed[order[1:]] = (person[1:] == person[:-1]) & (place[:-1] == last[1:])
    stayed[order] = place == last
    at_this_hour = _ALIKE[_slot(visits.time), _slot(now)[visits.person]]
    starts = np.cumsum(pairs.count) - pairs.count
    counted = *np.exp(-age / FADE_HOURS[:, None]), at_this_hour, followed
    return [*(np.log1p(2 * np.add.reduceat(weights, starts)) for weights in counted), stayed[starts]]
