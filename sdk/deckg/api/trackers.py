"""What tracking apps post, and the replies that they wait for.

An app sends a refused batch again and again, and nothing after it. So a message that holds no usable
position is acknowledged all the same. No reply says anything about the history.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

from deckg.device import Device
from deckg.errors import InputError
from deckg.history.stays import Fix
from deckg.owner.arguments import MAX_FIXES, moment

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Acknowledged(Struct):
    result: Literal["ok"]


class OverlandPoint(Struct):
    coordinates: list[float] = []  # longitude first


class OverlandProperties(Struct):
    timestamp: str = ""
    horizontal_accuracy: float | None = None  # below zero if the position is invalid
    action: str | None = None  # of an event in the app, which is reported at another time than it happened
    type: str | None = None  # of a trip's summary


class OverlandFeature(Struct):
    geometry: OverlandPoint | None = None
    properties: OverlandProperties | None = None


def owntracks(
    device: Device,
    _type: str | None = None,
    lat: float | None = None,
    lon: float | None = None,
    tst: float | None = None,
    acc: float | None = None,
) -> tuple[()]:
    """A message of OwnTracks in HTTP mode. Locations and transitions count, and the rest is passed over."""
    if _type == "encrypted":
        raise InputError("remove the encryption key in OwnTracks; TLS protects the positions already")
    if _type in ("location", "transition"):
        _add(device, [_fix(tst, lat, lon, acc)])
    return ()


def overland(
    device: Device, locations: Annotated[list[OverlandFeature], Meta(max_length=MAX_FIXES)]
) -> Acknowledged:
    """A batch of Overland, as GeoJSON."""
    _add(device, map(_overland_fix, locations))
    return Acknowledged("ok")


def gpslogger(
    device: Device, lat: float, lon: float, timestamp: float, acc: float | None = None
) -> Acknowledged:
    """One position, from GPSLogger's custom URL or any other app. `timestamp` is in seconds since 1970."""
    _add(device, [_fix(timestamp, lat, lon, acc)])
    return Acknowledged("ok")


def _overland_fix(feature: OverlandFeature) -> Fix | None:
    point, said = feature.geometry, feature.properties
    if point and said and not (said.action or said.type):
        with suppress(ValueError):  # of the time, or of too few coordinates
            lon, lat = point.coordinates[:2]
            at = moment(datetime.fromisoformat(said.timestamp), None)
            return _fix(at.timestamp(), lat, lon, said.horizontal_accuracy)
    return None


def _fix(seconds: float | None, lat: float | None, lon: float | None, accuracy: float | None) -> Fix | None:
    """Android gives an accuracy of zero when it knows none."""
    if seconds is None or lat is None or lon is None:
        return None
    if not (0 < seconds < 2**32 and abs(lat) <= 90 and abs(lon) <= 180 and (accuracy or 0) >= 0):
        return None
    return Fix(_EPOCH + timedelta(seconds=seconds), lat, lon, accuracy or None)


def _add(device: Device, fixes: Iterable[Fix | None]) -> None:
    if usable := [fix for fix in fixes if fix]:
        device.add_positions(usable)
