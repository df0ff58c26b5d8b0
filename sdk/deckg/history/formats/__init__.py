"""Other apps' history files, and the `Visit` that each is read into."""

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
