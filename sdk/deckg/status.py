"""Where a device stands."""

from dataclasses import dataclass
from datetime import UTC, datetime

from deckg.home import Home
from deckg.model import Model
from deckg.peers import membership, presence
from deckg.peers.circles.standing import read_circles


@dataclass(frozen=True)
class Status:
    city: str | None
    pack_version: int | None
    places: int  # in the catalogue
    check_ins: int
    own_places: int
    refined: bool  # on all that the device has now
    name: str | None  # given on joining
    server: str | None
    revoked: bool  # by the operator: it still recommends, but no server or peer talks to it
    online: bool
    syncs: int
    last_sync: str | None  # ISO 8601
    neighbours: int
    paired: int
    tallies: int
    circle: str  # what the device is doing or waiting for


def read_status(home: Home, model: Model) -> Status:
    pack = home.pack() if home.has_pack else None
    check_ins, own_places = home.store.query("SELECT count(*), count(DISTINCT place_id) FROM check_ins")[0]
    member, synced = membership.membership(home), membership.synced(home)
    last_sync = None if synced.at is None else datetime.fromtimestamp(synced.at, UTC).astimezone()
    circles = read_circles(home)
    return Status(
        city=pack.city if pack else None,
        pack_version=pack.version if pack else None,
        places=len(pack.catalogue) if pack else 0,
        check_ins=check_ins,
        own_places=own_places,
        refined=pack is not None and not model.is_stale(),
        name=member.name if member else None,
        server=str(membership.server_address(home, member)) if member else None,
        revoked=membership.is_revoked(home),
        online=presence.is_online(home.folder),
        syncs=synced.count,
        last_sync=last_sync.isoformat(timespec="seconds") if last_sync else None,
        neighbours=len(synced.geographic) + len(synced.semantic),
        paired=len(membership.pairings(home)),
        tallies=circles.tallies,
        circle=circles.state,
    )
