"""Numbers, dates and times as people spell them. A bad value raises ValueError; the caller knows the line."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from deckg.geography import check_position
from deckg.text import normalised

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_SPACED_THOUSANDS = re.compile(r"\d{1,3}(\s\d{3})+([.,]\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DEGREES = re.compile(
    r"""(?P<before>[NSEW])?\s*(?P<minus>-)?(?P<degrees>\d+(?:[.,]\d+)?)\s*°?\s*
        (?:(?P<minutes>\d+(?:[.,]\d+)?)\s*['′’]\s*(?:(?P<seconds>\d+(?:[.,]\d+)?)\s*(?:"|′′|''|”)\s*)?)?
        (?P<after>[NSEW])?""",
    re.VERBOSE | re.IGNORECASE,
)
_AROUND_POSITION = re.compile(r"^(geo:|(POINT)? ?[(\[])|([)\]]|;u=.*)$", re.IGNORECASE)
_BETWEEN_DEGREES = [re.compile(separator) for separator in (";", ", ", ",", " ", "(?<=[NS]) ")]


def parse_number(text: str, *, decimal_comma: bool = False) -> float:
    """A finite number with a decimal point or comma, or NaN for a missing one.

    In "1,200" the comma may group thousands, and so may the point of "1.200" among numbers with commas.
    """
    if _THOUSANDS.fullmatch(text) and (decimal_comma or "," in text):
        raise ValueError(f"{text!r} is ambiguous; write {text[:-4]}{text[-3:]}, or add a 0 to its decimals")
    return _decimal("".join(text.split()) if _SPACED_THOUSANDS.fullmatch(text) else text)


def parse_degrees(text: str) -> float:
    """A latitude or longitude such as 60.17, 60,17, 60.17° N or 60°10'12"N, or NaN for a missing one."""
    try:
        return _decimal(text.removesuffix("°") or text)
    except ValueError:
        match = _DEGREES.fullmatch(_plain(text)) if len(text) < 50 else None
        if match is None:
            raise
    degrees, minutes, seconds = (_decimal(match[part] or "0") for part in ("degrees", "minutes", "seconds"))
    negative = match["minus"] or (match["before"] or match["after"] or "N").upper() in "SW"
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def parse_position(text: str) -> tuple[float, float]:
    """Latitude and longitude in one text: "60.17, 24.94", "geo:60.17,24.94" or "POINT(24.94 60.17)"."""
    if text.lower() in MISSING:
        return math.nan, math.nan
    inner = _AROUND_POSITION.sub("", text[:200])
    for separator in _BETWEEN_DEGREES:
        if len(parts := separator.split(inner)) == 2:
            with suppress(ValueError):
                first, second = (parse_degrees(part.strip()) for part in parts)
                break
    else:
        raise ValueError(f"{text[:40]!r} is not a position such as 60.17, 24.94")
    return usable_position(*((second, first) if text.upper().startswith("POINT") else (first, second)))


def is_position(text: str) -> bool:
    """Whether text is plainly a position. "60,17" is more often a number."""
    try:
        return len(re.findall(r"\d[.,°]", text)) > 1 and not math.isnan(parse_position(text)[0])
    except ValueError:
        return False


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
_YEAR_FIRST = re.compile(r"(\d{4})[./年년-] ?(\d{1,2})[./月월-] ?(\d{1,2})(?!\d)[.,日일]?")
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?(:\d\d){1,2}( ?[ap]\.? ?m\.?)?|\d\d? ?[ap]m", re.IGNORECASE)
_YEAR_IN_WORDS = re.compile(r"(?=.*[^\W\d_]).*\b(19|20)\d\d\b|\d\d?[ -][^\W\d_]{3}[ -]\d\d\b")
_TWITTER = re.compile(r"\w{3} \w{3} \d\d [\d:]{8} [+-]\d{4} \d{4}")  # as in published sets of check-ins
_SEVERAL_ZONES = frozenset({"ADT", "AMT", "AST", "BST", "CDT", "CST", "ECT", "GST", "IST", "SST"})
_YEARS = range(1970, 2200)


def parse_date_or_time(text: str, day_first: Callable[[], bool | None] = lambda: None) -> date | datetime:
    """A date with or without a time and an offset, or seconds or milliseconds since 1970.

    `day_first` is asked only about a date such as 03/04/2024, and answers None if it cannot tell.
    """
    when = _iso(text) or _spelled(text, day_first)
    if when.year not in _YEARS:
        raise ValueError(f"{text[:40]!r} is not between the years {_YEARS[0]} and {_YEARS[-1]}")
    return when


def parse_time(text: str, day_first: Callable[[], bool | None] = lambda: None) -> datetime:
    """The same, with midnight for the time of a date that has none."""
    return as_time(parse_date_or_time(text, day_first))


def as_time(when: date | datetime) -> datetime:
    return when if isinstance(when, datetime) else datetime.combine(when, time())


def is_date(text: str) -> bool:
    """Whether text is plainly a date. A bare number is more often something else."""
    if not (_YEAR_FIRST.search(text) or _YEAR_LAST.search(text) or _YEAR_IN_WORDS.match(text[:80])):
        return False
    try:
        return bool(parse_time(text, lambda: _shown_order(text) is not False))
    except ValueError:
        return False


def is_time_of_day(text: str) -> bool:
    return _CLOCK.fullmatch(text) is not None


def date_order(texts: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day first, going by any number above 12. None if nothing shows."""
    proof: dict[bool, str] = {}
    firsts, lasts, match, year_may_lead = set(), set(), None, True
    for text in texts:
        if not _YEAR_FIRST.search(text) and (found := _YEAR_LAST.search(text)):
            match = found
            firsts.add(first := int(match[1]))
            lasts.add(last := int(match[4]))
            year_may_lead &= len(match[1]) == 2 and first >= 10 and int(match[3]) <= 12 and last <= 31
            if (order := _shown_order(text)) is not None:
                proof.setdefault(order, text)
    if match is None:
        return None
    # Years vary less than days do. Where that tells nothing, dashes are as often ISO's order cut short.
    if year_may_lead and len(firsts) < len(lasts) + (match[2] == "-"):
        raise ValueError(f"{match[0]!r} could put the year or the day first; write the year in full")
    if len(proof) == 2:
        raise ValueError(f"{proof[True]!r} puts the day first and {proof[False]!r} the month; use one order")
    # No country writes month.day.year with dots.
    return next(iter(proof), match[2] == "." or None)


def _shown_order(text: str) -> bool | None:
    match = _YEAR_LAST.search(text)
    return int(match[1]) > 12 if match and max(int(match[1]), int(match[3])) > 12 else None


@lru_cache(maxsize=100)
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


def _iso(text: str) -> date | datetime | None:
    try:
        return (datetime if len(text) > 10 else date).fromisoformat(text) if text[4:5] == "-" else None
    except ValueError:
        return None


def _spelled(text: str, day_first: Callable[[], bool | None]) -> date | datetime:
    refusal = ValueError(f"{text[:40]!r} is not a date and time such as 2024-06-15T12:30+03:00")
    if len(text) > 80:
        raise refusal
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
        number = float(text.replace(",", "."))
        if 30_000 < number < 80_000:  # a spreadsheet's count of days, from a cell that lost its date format
            day_zero = date(1899, 12, 30) if number.is_integer() else as_time(date(1899, 12, 30))
            return day_zero + timedelta(seconds=round(number * 86_400))
        seconds = number / 1000 if number > 1e11 else number
        if not 1e8 < seconds < 7e9:
            raise refusal
        return datetime.fromtimestamp(seconds, UTC)

    if counted := re.fullmatch(r"([3-7]\d{4}) (.+)", text):  # such a count, and a time of day
        text = f"{_spelled(counted[1], day_first):%F} {counted[2]}"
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
    try:
        if match:
            clock = f"{text[: match.start()]} {text[match.end() :].removeprefix('T')}".strip()
            on = date(year, month, day)
            return datetime.combine(on, _time_of_day(clock)) if clock else on
        if _TWITTER.fullmatch(text):
            return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
        if text[:8].isdigit():  # 20240615, 20240615T0930 or 20240615093000
            clock = text[8:].lstrip("T ")
            return datetime.fromisoformat(f"{text[:8]}T{clock}") if clock else date.fromisoformat(text[:8])
        return _in_words(text)
    except (ValueError, ArithmeticError):
        raise refusal from None


@lru_cache(maxsize=2_000)
def _time_of_day(text: str) -> time:
    if "." not in text[:3]:  # to ISO 8601, "12.30" is a fraction of an hour
        with suppress(ValueError):
            return time.fromisoformat("0" * (text[1:2] == ":") + text)
    return as_time(_in_words(f"2000-01-01 {text}")).timetz()


def _in_words(text: str) -> date | datetime:
    """In any language. JavaScript ends a date with its zone's name in brackets, which adds nothing."""
    text = re.sub(r"(?<=[+-]\d{4}) \(.*\)$", "", text)
    if len(re.findall(r"\d+", text)) < 2:
        raise ValueError
    found = _date_parser().get_date_data(text)
    if not isinstance(when := found.date_obj, datetime) or when.tzname() in _SEVERAL_ZONES:
        raise ValueError
    if found.period != "time" and when.time() == time():
        return when.date()
    return when if (offset := when.utcoffset()) is None else when.replace(tzinfo=timezone(offset))


@cache
def _date_parser() -> Any:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RETURN_TIME_AS_PERIOD": True}
    return DateDataParser(settings=settings)
