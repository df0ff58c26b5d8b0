"""From trackers' fixes to visits, whatever the order in which the fixes arrive.

Each batch joins the fixes that wait, and their stays are found afresh. A visit is stored as soon as it has
lasted long enough, and later batches lengthen it, part it or take it back.
"""

import logging
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from deckg.geography import metres_from, middle
from deckg.history.forgetting import forget_again
from deckg.history.formats import Point, Visit
from deckg.history.formats.reader import localised
from deckg.history.placing import match_sources
from deckg.history.recording import SAME_STAY, covers, is_forgotten, source_of, times
from deckg.history.stays import (
    RADIUS,
    SHORTEST_STAY,
    SILENCE,
    STEP,
    WORST_ACCURACY,
    find_stays,
    latest_credible,
)
from deckg.pack.catalogue import Catalogue
from deckg.store import Store, check_ins, fixes, sources
from deckg.store.check_ins import CheckIn, Span
from deckg.store.marks import ForgottenMarks

log = logging.getLogger("deckg")


def add_track(store: Store, catalogue: Catalogue | None, batch: list[Point]) -> list[CheckIn]:
    """Call it inside a transaction. Returns the visits that are new."""
    now, before = time.time(), check_ins.last_id(store)
    fixes.expire(store, now)
    if not fixes.add(store, ((int(point[0] // STEP), *point) for point in _usable(batch)), now):
        return []
    track = fixes.track(store)
    stays = list(find_stays(track))
    changed = _store_stays(store, catalogue, stays)
    fixes.blank(store, list(_passed(track, stays)))
    if catalogue and changed:
        match_sources(store, catalogue, only=changed.values())
        if ForgottenMarks(store):
            forget_again(store, catalogue, changed)
    return check_ins.after(store, catalogue, before)


def _usable(batch: list[Point]) -> Iterator[Point]:
    """The others are passed over, since a tracker would send a refused batch for ever."""
    latest = latest_credible()
    if any(at > latest for at, *_ in batch):
        log.warning("ignoring fixes from over a year ahead; check the clocks of the tracker and this device")
    for at, lat, lon, accuracy in batch:
        # A receiver that has no fix yet reports (0, 0).
        if at <= latest and (lat or lon) and not accuracy > WORST_ACCURACY:
            yield at, lat, lon, accuracy


def _store_stays(store: Store, catalogue: Catalogue | None, stays: list[Visit]) -> dict[int, int]:
    """Returns the check-ins that are new or changed, each with its source."""
    whole, taken, changed = fixes.whole_stays(store), set[int](), {}
    marks = ForgottenMarks(store)
    for stay in stays:
        start, end = times(stay)
        known = next((one for one in _same(store, stay) if one.id not in taken), None)
        steps = range(int(start // STEP), int(end // STEP) + 1)
        if known is None and is_forgotten(source_of(stay), marks):
            fixes.blank(store, list(steps))
            continue
        if known is None:
            stay = _on_the_clock(stay, catalogue)
            source = sources.add(store, source_of(stay))
            number = check_ins.add_from_source(store, source, (stay.lat, stay.lon), stay.when, stay.minutes)
            changed[number] = source
        else:
            number = known.id
            if _revise(store, catalogue, known, stay if number in whole else _joined(known, stay)):
                changed[number] = known.source
        taken.add(number)
        fixes.assign(store, number, steps)
    for number in whole - taken:  # what looked like time indoors was a batch that had not arrived
        fixes.assign(store, number, range(0))
        check_ins.remove(store, [number])
    return changed


def _same(store: Store, stay: Visit) -> Iterator[Span]:
    """The nameless stays at its spot that share some of its time, and the named ones that take up most."""
    for span in check_ins.around(store, *times(stay)):
        if not span.end > span.start:
            continue
        metres = metres_from(stay.lat, stay.lon, span.lat, span.lon)
        is_covered = metres <= SAME_STAY and covers((span.start, span.end), times(stay))
        if is_covered or (span.is_anonymous and metres <= RADIUS):
            yield span


def _joined(known: Span, stay: Visit) -> Visit:
    """A stored visit whose fixes are gone, or that an app has named, can only grow."""
    start, end = min(times(stay)[0], known.start), max(times(stay)[1], known.end)
    when = datetime.fromtimestamp(start, UTC)
    return replace(stay, when=when, lat=known.lat, lon=known.lon, minutes=(end - start) / 60)


def _revise(store: Store, catalogue: Catalogue | None, known: Span, stay: Visit) -> bool:
    stored = known.lat, known.lon, known.start, known.end
    if np.allclose((stay.lat, stay.lon, *times(stay)), stored, rtol=0, atol=1e-6):
        return False
    stay = _on_the_clock(stay, catalogue)
    check_ins.move(store, known.id, (stay.lat, stay.lon), stay.when, stay.minutes)
    sources.follow_only_visit(store, known.source)
    sources.flag(store, known.source, source_of(stay))
    return True


def _passed(track: list[Point], stays: list[Visit]) -> Iterator[int]:
    """The steps of the fixes that are in no stay, and too far from any silence for a late batch to matter."""
    at = np.array([point[0] for point in track])
    silences = np.flatnonzero(np.diff(at) >= SILENCE)
    edges = at[[0, *silences, *(silences + 1), -1]]
    waits = np.zeros(len(at), bool)
    for start, end in [*map(times, stays), *zip(edges - SHORTEST_STAY, edges + SHORTEST_STAY, strict=True)]:
        waits[at.searchsorted(start - 1) : at.searchsorted(end + 1)] = True
    return map(int, at[~waits] // STEP)


def _on_the_clock(stay: Visit, catalogue: Catalogue | None) -> Visit:
    centre = middle(catalogue.lat, catalogue.lon) if catalogue else None
    return localised(stay, None, centre, catalogue.clock if catalogue else None)
