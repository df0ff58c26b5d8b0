"""Numbers and coordinates as people spell them. A bad value raises ValueError; the caller knows the line."""

import math
import re

from deckg.geography import check_position
from deckg.text import normalised

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DEGREES = re.compile(
    r"""(?P<before>[NSEW])?\s*(?P<minus>-)?(?P<degrees>\d+(?:[.,]\d+)?)\s*°?\s*
        (?:(?P<minutes>\d+(?:[.,]\d+)?)\s*['′’]\s*(?:(?P<seconds>\d+(?:[.,]\d+)?)\s*(?:"|′′|''|”)\s*)?)?
        (?P<after>[NSEW])?""",
    re.VERBOSE | re.IGNORECASE,
)


def parse_number(text: str, *, decimal_comma: bool = False) -> float:
    """A finite number with a decimal point or comma, or NaN for a missing one.

    In "1,200" the comma may group thousands, and so may the point of "1.200" among numbers with commas.
    """
    if _THOUSANDS.fullmatch(text) and (decimal_comma or "," in text):
        raise ValueError(f"{text!r} is ambiguous; write {text[:-4]}{text[-3:]}, or add a 0 to its decimals")
    return _decimal(text)


def parse_degrees(text: str) -> float:
    """A latitude or longitude such as 60.17, 60,17, 60.17° N or 60°10'12"N, or NaN for a missing one."""
    try:
        return _decimal(text)
    except ValueError:
        match = _DEGREES.fullmatch(_plain(text)) if len(text) < 50 else None
        if match is None:
            raise
    degrees, minutes, seconds = (_decimal(match[part] or "0") for part in ("degrees", "minutes", "seconds"))
    negative = match["minus"] or (match["before"] or match["after"] or "N").upper() in "SW"
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def usable_position(lat: float, lon: float) -> tuple[float, float]:
    """The position if it is on Earth. Half a position, or the (0, 0) of a failed fix, is (NaN, NaN)."""
    if math.isnan(lat) or math.isnan(lon) or lat == lon == 0:
        return math.nan, math.nan
    check_position(lat, lon)
    return lat, lon


def _plain(text: str) -> str:
    return normalised("NFKC", text.replace("º", "°")).replace("−", "-").strip()


def _decimal(text: str) -> float:
    if text.lower() in MISSING:
        return math.nan
    try:
        number = float((text if text.isascii() else _plain(text)).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]!r} is not a number")
    return number
