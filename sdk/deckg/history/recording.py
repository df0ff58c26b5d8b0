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
    number = check_ins.source_with(store, fingerprint)
    if not number and (known := _at_its_place(store, visit, source, earlier)):
        number = known.source
        if _is_vague(known.start, known.utc_offset) and not _is_vague(*_start(visit)):
            check_ins.move(store, known.id, position, visit.when, minutes)
    while not number and (known := _at_its_time(store, visit, source)):
        if source.label and not known.is_settled:
            check_ins.remove(store, [known.id])  # this record says more
        else:
            number = known.source
    if not number:
        number = sources.add(store, source)
        check_ins.add_from_source(store, number, position, visit.when, minutes, fingerprint)
    else:
        sources.flag(store, number, source)  # a later export may know that it was a home
    if visit.category or 1 <= visit.rating <= 5:
        sources.describe(store, number, visit.category[:MAX_NAME], stars(visit))


def stars(visit: Visit) -> float:
    """NaN for what is no rating out of five, such as the 0 of an empty cell."""
    return visit.rating if 1 <= visit.rating <= 5 else math.nan


def _at_its_time(store: Store, visit: Visit, source: Source) -> Span | None:
    """A record of the same time and spot, where one of the two does not say which place it was."""
    if visit.when is None or _is_vague(*_start(visit)):
        return None
    start, end = times(visit)
    for span in check_ins.around(
        store, start - SAME_MOMENT, end + SAME_MOMENT, anonymous_only=bool(source.label)
    ):
        assert span.start is not None and span.end is not None
        if span.lat is None or span.lon is None or math.isnan(visit.lat):
            is_near = span.is_anonymous and not source.label and span.start == start
        else:
            is_near = bool(metres_from(visit.lat, visit.lon, span.lat, span.lon) <= SAME_STAY)
        if span.end > span.start and end > start and span.is_anonymous == bool(source.label):
            # The named one must account for the stay: a call at the shop downstairs is not the night at home.
            own, stored = (start, end), (span.start, span.end)
            is_then = covers(own, stored) if source.label else covers(stored, own)
        elif (span.end > span.start) == (end > start):
            is_then = _coincide(span, start, end)
        else:  # a check-in by name during a stay is kept beside it, since it says where such stays are
            is_then = span.is_anonymous and not source.label and span.start <= end and start <= span.end
        if is_near and is_then:
            return span
    return None


def _at_its_place(store: Store, visit: Visit, source: Source, earlier: int) -> Span | None:
    """The same visit at its source; or else, from an earlier import, one that has less of a time or more."""
    start, end = times(visit) if visit.when else (0, 0)
    is_vague = _is_vague(*_start(visit))
    spans = (
        span
        for one in sources.alike(store, source)
        for span in check_ins.of_source(store, one, start - DAY, end + DAY)
    )
    vaguer = None
    for span in spans:
        if span.start is None:
            if visit.when is None:
                return span
            vaguer = vaguer or (span if span.id <= earlier else None)
        elif visit.when and _coincide(span, start, end):
            return span
        elif visit.when and span.id <= earlier and is_vague != _is_vague(span.start, span.utc_offset):
            same_day = check_ins.local_time(span.start, span.utc_offset).date() == visit.when.date()
            vaguer = span if same_day else vaguer
    return vaguer


def _coincide(span: Span, start: float, end: float) -> bool:
    """Whether they begin together, or share most of the shorter one."""
    assert span.start is not None and span.end is not None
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


def _start(visit: Visit) -> tuple[float | None, int]:
    return (visit.when.timestamp(), check_ins.utc_offset(visit.when)) if visit.when else (None, 0)


def _is_vague(at: float | None, utc_offset: int) -> bool:
    """Whether there is no time, or a date alone."""
    return at is None or (at + utc_offset) % DAY == 0


def _fingerprint(visit: Visit, source: Source) -> int:
    """Stores hold these, so it never changes."""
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
    until_four = (4 * 60 - visit.when.hour * 60 - visit.when.minute) % (24 * 60)
    return visit.minutes >= max(until_four, 4 * 60)


def is_forgotten(source: Source, marks: ForgottenMarks) -> bool:
    if source.foreign_id and marks.of(Alias.of_id(source.foreign_id)):
        return True
    return bool(
        (source.name or not source.private) and marks.of(Alias.of(source.name, source.lat, source.lon))
    )
