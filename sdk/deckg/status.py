"""Where a device stands."""

from dataclasses import dataclass

from deckg.home import Home
from deckg.model import Model


@dataclass(frozen=True)
class Status:
    city: str | None
    pack_version: int | None
    places: int  # in the catalogue
    check_ins: int
    own_places: int
    refined: bool  # on all that the device has now


def read_status(home: Home, model: Model) -> Status:
    pack = home.pack() if home.has_pack else None
    check_ins, own_places = home.store.query("SELECT count(*), count(DISTINCT place_id) FROM check_ins")[0]
    return Status(
        city=pack.city if pack else None,
        pack_version=pack.version if pack else None,
        places=len(pack.catalogue) if pack else 0,
        check_ins=check_ins,
        own_places=own_places,
        refined=pack is not None and not model.is_stale(),
    )
