"""Numbers, dates and times as people spell them. A bad value raises ValueError; the caller knows the line."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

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


_YEAR_LAST = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?!\d)[.,]?")
_YEAR_FIRST = re.compile(r"(\d{4})[./年-] ?(\d{1,2})[./月-] ?(\d{1,2})(?!\d)[.,日]?")
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
# POSIX, and so dateutil, reads "GMT+3" as three hours west. People mean east.
_UTC_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_YEARS = range(1970, 2200)


def parse_time(text: str, day_first: Callable[[], bool | None] = lambda: None) -> datetime:
    """A date with or without a time and an offset, or seconds or milliseconds since 1970.

    `day_first` is asked only about a date such as 03/04/2024, and answers None if it cannot tell.
    """
    try:
        when = datetime.fromisoformat(text) if text[4:5] == "-" else _spelled(text, day_first)
    except ValueError:
        when = _spelled(text, day_first)
    if when.year not in _YEARS:
        raise ValueError(f"{text[:40]!r} is not between the years {_YEARS[0]} and {_YEARS[-1]}")
    return when


def is_date(text: str) -> bool:
    """Whether text is plainly a date. A bare number is more often something else."""
    try:
        return not _NUMBER.fullmatch(text) and bool(parse_time(text, lambda: date_order([text]) is not False))
    except ValueError:
        return False


def date_order(texts: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day first, going by any number above 12. None if nothing shows."""
    proof: dict[bool, str] = {}
    dotted = False
    for text in texts:
        if match := _YEAR_LAST.search(text) if not _YEAR_FIRST.search(text) else None:
            dotted = match[2] == "."
            if max(int(match[1]), int(match[3])) > 12:
                proof.setdefault(int(match[1]) > 12, text)
    if len(proof) == 2:
        raise ValueError(f"{proof[True]!r} puts the day first and {proof[False]!r} the month; use one order")
    # No country writes month.day.year with dots.
    return next(iter(proof), dotted or None)


def parse_zone(text: str) -> tzinfo:
    """A time zone from its name (Europe/Helsinki), its offset (+03:00), or hours or minutes east of UTC."""
    with suppress(ValueError, KeyError, OSError):
        if "/" in text or text.upper() in ("UTC", "GMT", "Z"):
            return ZoneInfo(text) if "/" in text else UTC
        # "-360" counts minutes, as Foursquare does; "-0600" and "-6:00" are hours and minutes.
        if (match := _OFFSET.fullmatch(text)) and not re.fullmatch(r"[+-]\d{2,3}", text):
            minutes = (int(match[2]) * 60 + int(match[3] or 0)) * (-1.0 if match[1] == "-" else 1.0)
        else:
            number = parse_number(text)
            minutes = number * 60 if abs(number) <= 14 else number
        if abs(minutes) <= 14 * 60:
            return timezone(timedelta(minutes=round(minutes)))
    raise ValueError(f"{text[:40]!r} is not a time zone such as Europe/Helsinki or +03:00")


def zone_at(lat: float, lon: float) -> ZoneInfo:
    """The time zone in force at a position. The first call loads about 35 MiB of borders."""
    from tzfpy import get_tz

    return ZoneInfo(get_tz(lon, lat) or "UTC")


def _spelled(text: str, day_first: Callable[[], bool | None]) -> datetime:
    refusal = ValueError(f"{text[:40]!r} is not a date and time such as 2024-06-15T12:30+03:00")
    if len(text) > 80:
        raise refusal
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
        number = float(text.replace(",", "."))
        if 30_000 < number < 80_000:  # a spreadsheet's count of days, from a cell that lost its date format
            return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(number * 86_400))
        seconds = number / 1000 if number > 1e11 else number
        if not 1e8 < seconds < 7e9:
            raise refusal
        return datetime.fromtimestamp(seconds, UTC)

    if match := _YEAR_FIRST.search(text):
        year, month, day = map(int, match.groups())
    elif match := _YEAR_LAST.search(text):
        day, month, year = int(match[1]), int(match[3]), int(match[4])
        year += 2000 if year < 70 else 1900 if year < 100 else 0
        if day != month:
            order = day_first()
            if order is None and max(day, month) <= 12:
                raise ValueError(f"{text!r} could put the day or the month first; write it year-month-day")
            if order is False or (order is None and month > 12):
                day, month = month, day
    if match:
        clock = f"{text[: match.start()]} {text[match.end() :].removeprefix('T')}".strip()
        text = f"{year:04}-{month:02}-{day:02} {'0' * (clock[1:2] == ':')}{clock}".strip()
        if "." not in clock[:3]:  # to ISO 8601, "12.30" is a fraction of an hour
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        text = re.sub(
            r" (\d\d?)\.(\d\d)(?:\.(\d\d))?", lambda m: " " + ":".join(filter(None, m.groups())), text
        )
    try:
        return _in_words(_UTC_BEFORE_OFFSET.sub("", text))
    except (ValueError, ArithmeticError):
        raise refusal from None


def _in_words(text: str) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is None and name:
            raise ValueError("an abbreviation such as CST stands for several zones")
        return None if offset is None else timezone(timedelta(seconds=offset))

    # dateutil takes what the text lacks from a default, so two defaults expose a partial date.
    one, other = (
        parser.parse(text, default=datetime.fromisoformat(default), tzinfos=zone)
        for default in ("2000-01-01", "2004-03-03")
    )
    if one != other:
        raise ValueError("a part of the date is missing")
    return one
