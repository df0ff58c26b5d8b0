"""Other apps' history files, and the records that each is read into."""

import math
from datetime import datetime

from msgspec import Struct


class Visit(Struct, frozen=True, array_like=True):
    """One visit as the other app recorded it. Missing text is "", and a missing number is NaN."""

    when: datetime | None  # naive if the file gives no offset
    lat: float = math.nan
    lon: float = math.nan
    place_id: str = ""  # the other app's, which may be the catalogue's too
    name: str = ""
    category: str = ""
    minutes: float = math.nan  # how long it lasted
    private: bool = False  # the other app knows it as the owner's home or workplace
    rating: float = math.nan  # stars, from 1 to 5
    saved: bool = False  # a place that the owner keeps for later, and no visit
    review: bool = False  # a rating, and no visit
    note: str = ""  # on a saved place
    accuracy: float = math.nan  # metres, which suggests that it is a tracker's fix
    own_clock: bool = False  # the offset of `when` is that of the place, however far away
    abroad: bool = False  # it has no position, and its clock is not the city's
    date_alone: bool = False  # the file gives no time of day, and `when` is the midnight that began the day

    @property
    def has_time(self) -> bool:
        return self.when is not None and not self.date_alone


# A tracker's fix as plain numbers: seconds since 1970, latitude, longitude, and accuracy or NaN.
Point = tuple[float, float, float, float]

# What a reader makes of one entry. None is for one that shows no visit, such as a journey or a tip.
Record = Visit | Point | None


def minutes_between(start: datetime | None, end: datetime | None) -> float:
    return (end - start).total_seconds() / 60 if start and end and end > start else math.nan
