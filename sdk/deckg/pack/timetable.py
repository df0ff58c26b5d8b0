"""Opening hours in OpenStreetMap's syntax, read as mappers mean them.

opening-hours-py follows the syntax to the letter, and mappers mean something else in three ways:

- Hours past midnight belong to the day on which they began. In "Sa 16:00-04:00; Su off" the letter shuts
  the bar at midnight. So each rule is cut in two, one for its day and one for the night after it.
- "Nov-Apr off" says nothing about July, which the letter shuts too.
- "Mo-Fr" and "by appointment" name no hours, which the letter takes for all hours.
"""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import opening_hours
from opening_hours import OpeningHours, State

from deckg.reading.hours import typed_hours

MAX_LENGTH = 1_000  # characters; OpenStreetMap allows 255

_USUAL_HOUR = {"dawn": 6, "sunrise": 6, "sunset": 18, "dusk": 18}
_EVENT = "|".join(_USUAL_HOUR)
_TIME = rf"\d\d:\d\d|{_EVENT}|\((?:{_EVENT})[+-]\d\d:\d\d\)"
_SPAN = re.compile(rf"({_TIME})(?:-({_TIME}))?\+?(?:/[\d:]+)?")
_SEPARATOR = re.compile(r"(; |, | \|\| )")  # of rules, as the library prints them
# "Sa, Su 10:00-14:00, 16:00-20:00" is one rule, which the letter takes for three.
_SPACED_LIST = re.compile(
    r"\b(Mo|Tu|We|Th|Fr|Sa|Su|PH|SH|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec), +|(:\d\d), +(?=\d\d?:)"
)
_NO_NIGHT = "23:59-24:00"  # never asked about, so it stands for no hours, which the syntax cannot say
_UNREADABLE: Any = vars(opening_hours)["ParserError"]  # its stubs lack the errors
_UNKNOWN_COUNTRY: Any = vars(opening_hours)["UnknownCountryError"]

Sun = tuple[ZoneInfo, tuple[float, float]]  # the zone and the position that sunrise follows


@dataclass(frozen=True)
class Timetable:
    day: OpeningHours
    night: OpeningHours | None  # the hours past midnight, under the date on which they began

    def is_open(self, local: datetime) -> bool | None:
        """At a time on the place's clock. None if the hours do not say."""
        states = [self.day.state(local)[0]]
        if self.night and local.time() < time(23, 59) and local.year > 1:
            states.append(self.night.state(local - timedelta(days=1))[0])
        return True if State.OPEN in states else None if State.UNKNOWN in states else False


def read_timetable(text: str, country: str = "", sun: Sun | None = None) -> Timetable | None:
    """None for hours that cannot be read."""
    options: dict[str, Any] = {"country": country if has_holidays(country) else None}
    options |= {"timezone": sun[0], "coords": sun[1]} if sun else {}
    options |= {"auto_country": False}  # it would load the world's borders
    try:
        parts = _SEPARATOR.split(_printed(text))
        rules, separators = parts[::2], [*parts[1::2], ""]
        day, night = (
            "".join(cut(rule) + separator for rule, separator in zip(rules, separators, strict=True))
            for cut in (_day_of, _night_of)
        )
        if all("closed" in rule for rule in rules):
            day = f"24/7 unknown; {day}"
        has_night = "00:00-" in night
        return Timetable(OpeningHours(day, **options), OpeningHours(night, **options) if has_night else None)
    except (ValueError, _UNREADABLE):
        return None


@cache
def has_holidays(country: str) -> bool:
    """Whether the public holidays of a country, such as FI, are known."""
    try:
        OpeningHours("24/7", country=country)
    except _UNKNOWN_COUNTRY:
        return False
    return True


def _printed(text: str) -> str:
    """The hours in the library's own spelling, with no text in comments."""
    if len(text) > MAX_LENGTH:
        raise ValueError("too long")
    text = re.sub("[\u2010-\u2015\u2212~]", "-", text).strip(" ;,")
    text = _SPACED_LIST.sub(r"\1\2,", text)

    def printed(hours: str) -> str:
        # The library does not print a whole day's hours, and they must not be taken for none.
        hours = re.sub(r"24/7|(?<!\d)0?0:00 ?- ?24:00", "00:00-00:00", re.sub(r'"[^"]*"', '"."', hours))
        return str(OpeningHours(hours))

    try:
        return printed(text)
    except _UNREADABLE:
        return printed(typed_hours(text))


def _day_of(rule: str) -> str:
    if not _SPAN.search(rule):
        return rule if "closed" in rule or "unknown" in rule else rule.removesuffix(' "."') + " unknown"
    return _SPAN.sub(lambda span: f"{span[1]}-24:00" if _end_at_night(span) else span[0], rule)


def _night_of(rule: str) -> str:
    def night(span: re.Match[str]) -> str:
        end = _end_at_night(span)
        return f"00:00-{end}" if end and end != "00:00" else _NO_NIGHT

    if not _SPAN.search(rule):
        return rule if "closed" in rule else re.sub(r' (unknown|"\.")', "", rule) + " closed"
    return _SPAN.sub(night, rule)


def _end_at_night(span: re.Match[str]) -> str | None:
    """The time on the next day at which a span ends, if it does."""
    start, end = span.groups()
    if end is None:
        return None
    if end[0].isdigit() and end > "24:00":
        return f"{int(end[:2]) - 24:02}{end[2:]}"
    if start[0].isdigit() and end[0].isdigit():
        return end if end <= start else None
    return end if _hour(start) - _hour(end) > 6 else None


def _hour(moment: str) -> int:
    event = re.search(_EVENT, moment)
    return _USUAL_HOUR[event[0]] if event else int(moment[:2])
