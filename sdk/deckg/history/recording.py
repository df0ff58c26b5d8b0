"""Storing a visit once, however many exports, apps and trackers have recorded it."""

import hashlib
import math

from deckg.geography import metres_from
from deckg.history.formats import Visit
from deckg.pack.identity import Alias, is_home_or_work, is_label
from deckg.pack.kinds import is_sensitive
from deckg.store import Store, check_ins, sources
from deckg.store.check_ins import Span
from deckg.store.marks import ForgottenMarks
from deckg.store.sources import Source

MAX_MINUTES = 366 * 24 * 60
MAX_NAME = 200  # characters that are kept

SAME_MOMENT = 60  # seconds; a spreadsheet drops them
SAME_STAY = 100.0  # metres between a track's stay and another record of it
DAY = 24 * 3600


def record(store: Store, visit: Visit, source: Source, earlier: int) -> None:
    """Store a visit, unless it is there already. `earlier` is the last check-in from before this import."""
    position, fingerprint = (visit.lat, visit.lon), _fingerprint(visit, source)
    minutes = visit.minutes if 0 < visit.minutes < MAX_MINUTES else None
    known = check_ins.with_fingerprint(store, fingerprint) or _at_its_place(store, visit, source, earlier)
    if known and visit.has_time and not known.has_time:
        check_ins.move(store, known.id, position, visit.when, minutes)
    if known := known or _at_its_time(store, visit, source):
        number = known.source
        sources.flag(store, number, source)  # a later export may know that it was a home
    else:
        number = sources.add(store, source)
        check_ins.add_from_source(store, number, position, visit.when, minutes, fingerprint, visit.date_alone)
    stars = visit.rating if 1 <= visit.rating <= 5 else None  # an empty cell may be 0
    if visit.category or stars:
        sources.describe(store, number, visit.category[:MAX_NAME], stars)


def _at_its_place(store: Store, visit: Visit, source: Source, earlier: int) -> Span | None:
    """The same visit at its source.

    Failing that, one from an earlier import that has no time, or has the same day while only one of the
    two has a time of day. Within one import such records are different visits.
    """
    start, end = times(visit) if visit.when else (0, 0)
    alike, fallback = sources.alike(store, source), None
    for span in (span for one in alike for span in check_ins.of_source(store, one, start - DAY, end + DAY)):
        if math.isnan(span.start):
            if visit.when is None:
                return span
            if span.id <= earlier:
                fallback = fallback or span
        elif visit.when and _coincide(span, start, end):
            return span
        elif visit.when and span.id <= earlier and visit.has_time != span.has_time:
            is_same_day = check_ins.local_time(span.start, span.utc_offset).date() == visit.when.date()
            fallback = span if is_same_day else fallback
    return fallback


def _at_its_time(store: Store, visit: Visit, source: Source) -> Span | None:
    """A record of the same time and spot, where one of the two does not say which place it was.

    If the visit does say, it replaces such records, but for one that the owner has settled.
    """
    if not visit.has_time:
        return None
    start, end = times(visit)
    is_named = bool(source.label)
    for span in check_ins.around(store, start - SAME_MOMENT, end + SAME_MOMENT, anonymous_only=is_named):
        if _is_same_stay(span, visit, is_named):
            if span.is_settled or not is_named:
                return span
            check_ins.remove(store, [span.id])
    return None


def _is_same_stay(span: Span, visit: Visit, is_named: bool) -> bool:
    """`is_named` is whether the visit says which place it was. If so, the span does not."""
    start, end = times(visit)
    both_nameless = span.is_anonymous and not is_named
    if math.isnan(span.lat) or math.isnan(visit.lat):
        if not (both_nameless and span.start == start):
            return False
    elif metres_from(visit.lat, visit.lon, span.lat, span.lon) > SAME_STAY:
        return False
    if (span.end > span.start) != (end > start):
        # A check-in by name during a stay is kept beside it, since it says where such stays are.
        return both_nameless and span.start <= end and start <= span.end
    if end == start or both_nameless:
        return _coincide(span, start, end)
    # The named one must account for the stay: a call at the shop downstairs is not the night at home.
    own, stored = (start, end), (span.start, span.end)
    return covers(own, stored) if is_named else covers(stored, own)


def _coincide(span: Span, start: float, end: float) -> bool:
    """Whether they begin together, or share most of the shorter one."""
    own, stored = (start, end), (span.start, span.end)
    return abs(span.start - start) < SAME_MOMENT or covers(own, stored) or covers(stored, own)


def covers(one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Whether one period takes up most of another."""
    return 2 * (min(one[1], other[1]) - max(one[0], other[0])) > other[1] - other[0] > 0


def times(visit: Visit) -> tuple[float, float]:
    """Its start and end, in seconds since 1970."""
    assert visit.when
    start = visit.when.timestamp()
    return start, start + (60 * visit.minutes if 0 < visit.minutes < MAX_MINUTES else 0)


def _fingerprint(visit: Visit, source: Source) -> int:
    """What recognises the same record in a later import. Stores hold these, so the recipe must not change."""
    at = visit.when.timestamp() if visit.when else None
    # Exports of one history differ in their fractions of a second, and in where they pin an id.
    where = "" if visit.place_id and at else f"{visit.lat:.5f} {visit.lon:.5f}"
    digest = hashlib.blake2b(f"{at and int(at)} {where} {source.label}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def source_of(visit: Visit) -> Source:
    name = "" if is_label(visit.name) and not math.isnan(visit.lat) else visit.name[:MAX_NAME]
    flags = visit.private or is_home_or_work(name), is_sensitive(visit.category), _is_overnight(visit)
    return Source(visit.lat, visit.lon, visit.place_id, name, 1, *flags, visit.abroad)


def _is_overnight(visit: Visit) -> bool:
    """Four hours or more, across four in the morning."""
    if visit.when is None:
        return False
    if visit.date_alone:
        return visit.minutes >= 24 * 60
    until_four = (4 * 60 - visit.when.hour * 60 - visit.when.minute) % (24 * 60)
    return visit.minutes >= max(until_four, 4 * 60)


def is_forgotten(source: Source, marks: ForgottenMarks) -> bool:
    if source.foreign_id and marks.of(Alias.of_id(source.foreign_id)):
        return True
    return bool(
        (source.name or not source.private) and marks.of(Alias.of(source.name, source.lat, source.lon))
    )
