"""What the page shows of a pack and of a device."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from deckg import Device, Peer, Pick, PrivacyReport, Status
from deckg.files import read_at_most
from deckg.pack.catalogue import Edge
from deckg.pack.format import MAX_PACK_BYTES, unseal

PICKS = 8


@dataclass(frozen=True)
class Atlas:
    """Every place, column by column. A position is NaN, which JSON writes as null, where it is unknown."""

    city: str
    ids: list[str]
    names: list[str]
    categories: list[str]  # each path once
    category: list[int]
    lat: list[float]
    lon: list[float]


def read_atlas(pack_path: Path) -> Atlas:
    pack = unseal(read_at_most(pack_path, MAX_PACK_BYTES)).open()
    catalogue = pack.catalogue
    used, category = np.unique(catalogue.edges[Edge.CATEGORY], return_inverse=True)
    rows = range(len(catalogue))
    return Atlas(
        pack.city,
        [catalogue.ids[row] for row in rows],
        [catalogue.names[row] for row in rows],
        [catalogue.categories.get(attribute, "") for attribute in used.tolist()],
        category.tolist(),
        catalogue.lat.astype(float).round(5).tolist(),
        catalogue.lon.astype(float).round(5).tolist(),
    )


@dataclass(frozen=True)
class DeviceView:
    status: Status
    picks: list[Pick]
    visits: dict[str, int]  # by place, the most visited first
    privacy: PrivacyReport
    peers: list[Peer]


def view_device(device: Device, at: datetime, near: tuple[float, float] | None, new_only: bool) -> DeviceView:
    visits = Counter(visit.place_id for visit in device.history() if visit.place_id)
    return DeviceView(
        device.status(),
        device.recommend(PICKS, at=at, near=near, new_only=new_only, open_only=True),
        dict(visits.most_common()),
        device.privacy(),
        device.peers(),
    )
