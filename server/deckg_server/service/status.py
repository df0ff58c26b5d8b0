"""Where a city's server stands."""

import time
from dataclasses import dataclass
from datetime import datetime

from deckg.fleet import presence
from deckg.pack.format import Pack, unseal
from deckg.protocol.link import fingerprint
from deckg.protocol.schedule import Schedule
from deckg_server.graph.neighbours import district_count
from deckg_server.service.epochs import Epochs
from deckg_server.service.next_round import Stage, next_round
from deckg_server.service.registry import Registry

VERSIONS_NAMED = 8  # devices may claim any number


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
    seen_lately: int
    packs_held: dict[str, int]  # by those, for each version
    revoked: int
    districts: int
    tallies: int
    open_invites: int  # uses that are left
    epoch: int
    stage: Stage  # of the next round
    signed_up: int
    waiting_for: str
    due: datetime | None  # when that wait ends at the latest


def read_status(registry: Registry, pack: Pack | None = None, schedule: Schedule | None = None) -> CityStatus:
    """A running server gives the `pack` that it has open."""
    pack, schedule = pack or unseal(registry.city.pack_bytes()).open(), schedule or Schedule()
    coming = next_round(registry, schedule)

    def count(sql: str, *parameters: object) -> int:
        return int(registry.store.value(sql, parameters))

    return CityStatus(
        city=pack.city,
        pack_version=pack.version,
        places=len(pack.catalogue),
        fingerprint=fingerprint(registry.city_key),
        serving=presence.is_online(registry.city.folder),
        address=f"https://{registry.address}" if registry.address else None,
        devices=count("SELECT count(*) FROM devices WHERE name NOT IN revoked"),
        synced=count("SELECT count(*) FROM devices WHERE EXISTS (SELECT 1 FROM syncs WHERE device = number)"),
        seen_lately=coming.recently_seen,
        packs_held=_named(Epochs(registry, schedule).packs_held()),
        revoked=count("SELECT count(*) FROM revoked"),
        districts=district_count(pack, registry.size()),
        tallies=count("SELECT count(*) FROM tallies"),
        open_invites=count("SELECT total(uses) FROM invites WHERE expires > ?", time.time()),
        epoch=coming.epoch,
        stage=coming.stage,
        signed_up=coming.signed_up,
        waiting_for=coming.waiting_for,
        due=coming.due,
    )


def _named(held: dict[int | None, int]) -> dict[str, int]:
    """Devices of an earlier release do not say what they hold."""
    names = ["unknown" if version is None else str(version or "none") for version in held]
    counts = list(held.values())
    others = {"other": sum(counts[VERSIONS_NAMED:])} if len(held) > VERSIONS_NAMED else {}
    return dict(zip(names[:VERSIONS_NAMED], counts, strict=False)) | others
