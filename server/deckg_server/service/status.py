"""Where a city's server stands."""

import time
from dataclasses import dataclass

from deckg.fleet import presence
from deckg.pack.format import unseal
from deckg.protocol.link import fingerprint
from deckg_server.graph.neighbours import district_count
from deckg_server.service.registry import Registry


@dataclass(frozen=True)
class CityStatus:
    city: str
    pack_version: int
    places: int
    fingerprint: str
    serving: bool
    address: str | None
    devices: int  # that are not revoked
    synced: int  # at least once
    revoked: int
    districts: int
    tallies: int
    open_invites: int  # uses that are left


def read_status(registry: Registry) -> CityStatus:
    pack = unseal(registry.city.pack_bytes()).open()

    def count(sql: str, *parameters: object) -> int:
        return int(registry.store.query(sql, parameters)[0][0])

    return CityStatus(
        city=pack.city,
        pack_version=pack.version,
        places=len(pack.catalogue),
        fingerprint=fingerprint(registry.city_key),
        serving=presence.is_online(registry.city.folder),
        address=f"https://{registry.address}" if registry.address else None,
        devices=count("SELECT count(*) FROM devices WHERE name NOT IN revoked"),
        synced=count("SELECT count(DISTINCT device) FROM syncs"),
        revoked=count("SELECT count(*) FROM revoked"),
        districts=district_count(pack, registry.size()),
        tallies=count("SELECT count(*) FROM tallies"),
        open_invites=count("SELECT total(uses) FROM invites WHERE expires > ?", time.time()),
    )
