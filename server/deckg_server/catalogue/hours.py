"""The clock and the holidays that a city's opening hours follow, and the hours that devices cannot read."""

from collections import Counter
from collections.abc import Iterator

from deckg.pack.hours import countries, zone_of
from deckg.pack.timetable import has_holidays, read_timetable
from deckg_server.catalogue.tables import Places

EXAMPLES = 3


def zone_and_country(places: Places, zone: str | None, country: str | None) -> tuple[str, str]:
    """Each as the operator gives it, or else as the places' positions do."""
    found, of_zone = zone_of(places.lat, places.lon), countries()
    return zone or found, (country or of_zone.get(found) or of_zone.get(zone or "", "")).upper()


def summary(places: Places, zone: str, country: str) -> Iterator[str]:
    if not (written := Counter(filter(None, places.opening_hours))):
        return
    if has_holidays(country):
        holidays = f"the public holidays of {country}"
    elif country:
        holidays = f"no public holidays, since those of {country} are not known"
    else:
        holidays = "no public holidays; --country names whose to keep"
    yield f"Opening hours follow the clock of {zone or 'each device'}, and {holidays}"
    if unreadable := Counter({text: n for text, n in written.items() if read_timetable(text) is None}):
        examples = ", ".join(repr(text[:60]) for text, _ in unreadable.most_common(EXAMPLES))
        yield (
            f"The opening hours of {unreadable.total():,} of {written.total():,} places cannot be read,"
            f" and count as unknown: {examples}"
        )
