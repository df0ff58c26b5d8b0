"""Where a place is, from a geometry in any of its usual forms. An area stands at the middle of its extent."""

import math
import re
import struct
from typing import Any

from deckg.reading.jsonstream import dig
from deckg.reading.values import usable_position
from deckg_server.catalogue.area import centre
from deckg_server.catalogue.nested import unflattened

_WKT = re.compile(
    r"(?:SRID=\d+;)?((?:MULTI)?(?:POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\b.*)", re.IGNORECASE
)
_HEX = re.compile(r"0[01](?:[\da-fA-F]{2}){20,}")
_WKB_POINT = b"\x01\x01\x00\x00\x00"


def position_of(geometry: Any) -> tuple[float, float]:
    """Latitude and longitude from GeoJSON, WKT or WKB, also as text. NaN for anything else."""
    outline = _outline(_as_geojson(unflattened(geometry)))
    return usable_position(*centre(outline)) if outline else (math.nan, math.nan)


def _as_geojson(geometry: Any) -> Any:
    if isinstance(geometry, str):
        if text := _WKT.fullmatch(geometry):
            return _parsed(text[1])
        if _HEX.fullmatch(geometry):
            geometry = bytes.fromhex(geometry)
        elif geometry.startswith("\\x0") and geometry.isascii():  # as DuckDB writes bytes
            geometry = geometry.encode().decode("unicode_escape").encode("latin-1")
    if not isinstance(geometry, bytes):
        return geometry
    if len(geometry) == 21 and geometry.startswith(_WKB_POINT):  # ten times as fast
        return {"coordinates": struct.unpack_from("<dd", geometry, len(_WKB_POINT))}
    return _parsed(geometry)


def _parsed(geometry: str | bytes) -> Any:
    import shapely

    try:
        if isinstance(geometry, str) and geometry.upper().count("COLLECTION") > 1:
            raise ValueError("its geometry has collections inside collections")
        shape = shapely.from_wkt(geometry) if isinstance(geometry, str) else shapely.from_wkb(geometry)
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise ValueError(f"its geometry cannot be read: {str(error)[:80]}") from None
    return shape.__geo_interface__


def _outline(geometry: Any) -> list[list[float]]:
    """The points of a geometry; of one with several parts or rings, those of the part with the most."""
    points = dig(geometry, "coordinates") or dig(geometry, "geometries", 0, "coordinates")
    if not points:
        return []
    try:
        if not _is_list(points[0]):
            points = [points]
        while _is_list(points[0][0]):
            points = max(points, key=lambda part: len(part[0] if _is_list(part[0][0]) else part))
        return [[float(point[0]), float(point[1])] for point in points]
    except (TypeError, ValueError, LookupError):
        raise ValueError("its coordinates are not pairs of longitude and latitude") from None


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)
