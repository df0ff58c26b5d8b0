"""The owner's check-ins."""

from datetime import datetime

from deckg.device.base import DeviceBase
from deckg.errors import InputError
from deckg.geography import check_position
from deckg.history import check_ins
from deckg.history.check_ins import CheckIn


class HistoryPart(DeviceBase):
    def check_in(
        self,
        place_id: str | None = None,
        *,
        at: datetime | None = None,
        position: tuple[float, float] | None = None,
    ) -> CheckIn:
        """Record a visit to a place, or to a (latitude, longitude). It is on disk when this returns."""
        if position is not None:
            check_position(*position)
        if place_id is not None:
            catalogue = self._home.pack().catalogue
            place = catalogue.place(catalogue.row(place_id))
            if position is None and place.lat is not None and place.lon is not None:
                position = place.lat, place.lon
        elif position is None:
            raise InputError("a check-in needs a place or a position")
        return check_ins.add(self._home.store, place_id, position, check_ins.moment(at))
