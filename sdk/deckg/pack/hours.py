"""Opening hours, in OpenStreetMap's syntax."""

from datetime import datetime


def is_open(opening_hours: str, at: datetime) -> bool:
    """At the wall-clock time of `at`. Hours that are unknown or unreadable count as open."""
    if not opening_hours:
        return True
    from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]  # not in its stubs

    try:
        return not OpeningHours(opening_hours, max_interval_days=366).is_closed(at.replace(tzinfo=None))
    except ParserError:
        return True
