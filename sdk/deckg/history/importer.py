"""Importing other apps' visits: all or none, and each only once."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import msgspec

from deckg.files import writing
from deckg.history import say
from deckg.history.forgetting import forget_again
from deckg.history.formats import Visit
from deckg.history.formats.reader import Reader
from deckg.history.formats.reader import Reading as Reading
from deckg.history.matching import Matcher
from deckg.history.placing import match_sources
from deckg.history.recording import is_forgotten, record, source_of
from deckg.pack.catalogue import Catalogue
from deckg.reading.files import File
from deckg.store import Store, check_ins, sources
from deckg.store.draft import HistoryDraft
from deckg.store.marks import ForgottenMarks
from deckg.store.sources import SETTLED, Source, Verdict

ATTEMPTS = 3  # at one import

Transaction = Callable[[], AbstractContextManager[Catalogue]]


@dataclass(frozen=True)
class Imported:
    """What became of a file's visits. The six counts from `by_id` on add up to `added`."""

    read: int
    added: int  # the others were there already, or are `forgotten`
    by_id: int
    by_name: int  # or as settled in an earlier review
    by_position: int  # they shape recommendations, and influence nothing that is sent until confirmed
    doubtful: int
    private: int  # at a home or workplace
    elsewhere: int  # at no place of the catalogue
    passed_over: tuple[str, ...] = ()  # files in folders that were not read, and can be imported by name
    forgotten: int = 0  # left out, because the owner has forgotten their places
    fixes: int = 0  # in tracks, whose stays are among `read`
    not_visits: int = 0  # journeys, tips and the like
    opinions: int = 0  # saved places and reviews that were matched. Neither is a visit
    unmatched_opinions: int = 0
    ignored_columns: tuple[str, ...] = ()


def import_files(store: Store, transaction: Transaction, files: list[File], reading: Reading) -> Imported:
    """All or nothing. `transaction` begins one on the store, and gives the catalogue that is installed.

    The visits are stored and matched in a draft, so other writers wait only while its rows are copied over.
    If they have changed what the draft was made from, the work is done again, and the last time they wait.
    """
    with transaction() as catalogue:
        reader = Reader(catalogue, reading, store.path.parent)
    with _spooled(reader.visits(files), store.path.parent) as visits, store.in_bulk():
        for attempt in range(1, ATTEMPTS + 1):
            with transaction() if attempt == ATTEMPTS else nullcontext():
                if imported := _try_import(store, transaction, visits()):
                    break
    assert imported
    return replace(
        imported,
        passed_over=tuple(reader.passed_over),
        fixes=reader.fixes,
        not_visits=reader.not_visits,
        ignored_columns=tuple(reader.ignored_columns),
    )


def _try_import(store: Store, transaction: Transaction, visits: Iterator[Visit]) -> Imported | None:
    """None if another writer has made the draft out of date."""
    with transaction() as catalogue:
        draft = HistoryDraft(store)
    with draft.editing():
        imported, said = _store_visits(store, catalogue, visits)
    with transaction():
        if not draft.is_current():
            return None
        draft.apply()
        say.take_imported(store, said)
    return imported


def _store_visits(
    store: Store, catalogue: Catalogue, visits: Iterator[Visit]
) -> tuple[Imported, list[tuple[str, Visit]]]:
    """Also gives the saved places and the reviews among them, each with the id of its place."""
    before, written, marks = check_ins.last_id(store), store.rows_written(), ForgottenMarks(store)
    matcher = cache(partial(Matcher, catalogue))
    read = forgotten = unmatched = 0
    said = []
    for visit in visits:
        source = source_of(visit)
        is_left_out = bool(marks) and is_forgotten(source, marks)
        if not (visit.saved or visit.review):
            read, forgotten = read + 1, forgotten + is_left_out
            if not is_left_out:
                record(store, visit, source, before)
        elif not is_left_out and (place_id := _certain_place(catalogue, matcher(), visit, marks)):
            said.append((place_id, visit))
        else:
            unmatched += 1
    if store.rows_written() > written:
        match_sources(store, catalogue)
    erased = forget_again(store, catalogue, range(before + 1, 2**62)) if marks else 0
    counts = Counter(sources.verdicts_after(store, before))
    imported = Imported(
        read,
        counts.total(),
        by_id=counts[Verdict.ID],
        by_name=counts[Verdict.NAME],
        by_position=counts[Verdict.POSITION],
        doubtful=counts[Verdict.DOUBT],
        private=counts[Verdict.PRIVATE],
        elsewhere=counts[Verdict.ELSEWHERE],
        forgotten=forgotten + erased,
        opinions=len(said),
        unmatched_opinions=unmatched,
    )
    return imported, said


def _certain_place(catalogue: Catalogue, matcher: Matcher, visit: Visit, marks: ForgottenMarks) -> str | None:
    """The id of the place, if there is no doubt which it is and the owner has not forgotten it."""
    match = matcher.by_id_or_name(Source(visit.lat, visit.lon, visit.place_id, visit.name))
    if not match or match.verdict not in SETTLED or (marks and match.candidates[0] in marks.rows(catalogue)):
        return None
    return catalogue.ids[match.candidates[0]]


@contextmanager
def _spooled(visits: Iterable[Visit], folder: Path) -> Iterator[Callable[[], Iterator[Visit]]]:
    """Read the visits to the end, and give a function that goes through them again.

    The spool has no name, so nothing stays behind after a crash. It is not in /tmp, which may be memory.
    """

    def replay() -> Iterator[Visit]:
        spool.seek(0)
        for size in sizes:
            for offset, visit in msgspec.msgpack.decode(spool.read(size), type=list[tuple[int, Visit]]):
                when = visit.when and check_ins.local_time(visit.when.timestamp(), offset)
                yield msgspec.structs.replace(visit, when=when)

    rest, sizes = iter(visits), []
    with writing(folder), tempfile.TemporaryFile(dir=folder) as spool:
        while batch := [(check_ins.utc_offset(v.when) if v.when else 0, v) for v in islice(rest, 1_000)]:
            sizes.append(spool.write(msgspec.msgpack.encode(batch)))
        yield replay
