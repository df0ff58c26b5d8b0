"""All of a build that comes before training, and writes nothing: sources, ids and the operator's marks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from deckg import wire
from deckg.errors import InputError
from deckg.files import read_at_most
from deckg.pack.catalogue import Edge
from deckg.pack.format import MAX_PACK_BYTES, Pack, unseal
from deckg.protocol.noise import secure_generator
from deckg_server.build_options import BuildOptions, edited, read_options
from deckg_server.catalogue import ChosenColumns, Places, Triples, hours, read_triples, sensitivity
from deckg_server.catalogue.area import Box
from deckg_server.catalogue.entries import Findings
from deckg_server.catalogue.ids import KnownPlaces, read_known_places
from deckg_server.catalogue.merging import merge
from deckg_server.catalogue.overrides import apply_overrides
from deckg_server.catalogue.places import read_source
from deckg_server.catalogue.research import CHECK_IN_COLUMNS, read_check_ins
from deckg_server.city import Build, City
from deckg_server.federation.prior import read_prior
from deckg_server.head_start import HeadStart, count_visitors, read_head_start

Report = Callable[[str], object]


@dataclass(frozen=True, eq=False)
class Prepared:
    city: City
    remembered: BuildOptions
    options: BuildOptions
    places: Places
    known: KnownPlaces  # with this build's
    triples: Triples | None
    visitors: dict[str, float] | None
    head_start: HeadStart | None  # if `visitors` are its
    previous: Build | None

    def records(self) -> dict[Path, bytes]:
        """The files that tell the next build about this one."""
        options = edited(self.city.options_path, self.remembered, self.options)
        records = {self.city.options_path: options, self.city.ids_path: wire.encode(self.known)}
        if self.head_start:
            records[self.city.head_start_path] = wire.encode(self.head_start)
        return records


def prepare(city: City, given: BuildOptions, report: Report) -> Prepared:
    """The next build of `city`, from the options that it remembers and those `given`."""
    previous, known = city.previous(), read_known_places(city.ids_path)
    remembered = read_options(city.options_path)
    options = remembered.updated(given)
    _check_files(city, options, given)
    _check_head_start(city, remembered, given, previous)
    # No record tells how the last pack was built if an earlier release made it, or a device gave it back.
    is_unrecorded = previous and (known.pack_version < previous.pack.version or not remembered.places)
    if previous:
        known = known.including(previous.pack.catalogue)

    columns = ChosenColumns(options.columns)
    listed, merged_ids = _read_sources(city, options, columns, report)
    places, record = known.identify(listed, city.next_version())
    city_ids = {theirs: ours for theirs, ours in zip(listed.ids, places.ids, strict=True) if theirs != ours}
    _report_ids(list(city_ids.values()), known, report)
    city_ids |= {source_id: city_ids.get(merged, merged) for source_id, merged in merged_ids.items()}
    # The operator's files outlive a source's numbering, so in them the city's own ids go first.
    issued = set(city_ids).intersection(record.ids)
    aliases = {source_id: id_ for source_id, id_ in city_ids.items() if source_id not in issued}

    findings = Findings()
    if options.overrides:
        places = apply_overrides(places, city.locate(options.overrides), columns, findings, aliases)
    triples = read_triples(city.locate(options.triples), columns) if options.triples else None
    if previous and is_unrecorded:
        marked = _marked(places, options, aliases, Findings())
        options = options.updated(_inherited(city, previous.pack, marked, options, findings))
    places = _marked(places, options, aliases, findings)
    zone, country = hours.zone_and_country(places, options.time_zone, options.country)
    findings.notes += hours.summary(places, zone, country)
    for line in (*findings.notes, *sensitivity.summary(places)):
        report(line)
    head_start, visitors = None, None
    if options.checkins:
        head_start = _head_start(city, city.locate(options.checkins), places, aliases, columns, report)
        visitors = head_start.visitors
    elif options.prior:
        visitors = _read_visitors(city.locate(options.prior), aliases)
    columns.check_all_used()

    return Prepared(
        city=city,
        remembered=remembered,
        options=options,
        places=places,
        known=record,
        triples=_renamed(triples, city_ids) if triples else None,
        visitors=visitors,
        head_start=head_start,
        previous=previous,
    )


def _check_files(city: City, options: BuildOptions, given: BuildOptions) -> None:
    if not options.places:
        raise InputError(f"{city.folder} remembers no source of places yet; name one with --places")
    for name in set(options.files) - set(given.files):
        if not city.locate(name).exists():
            raise InputError(
                f"{city.options_path} names {city.locate(name)}, which is missing;"
                " put it back, or correct that line"
            )


def _check_head_start(
    city: City, remembered: BuildOptions, given: BuildOptions, previous: Build | None
) -> None:
    """Counting again spends ε again, so it never happens unasked."""
    options, path = remembered.updated(given), city.head_start_path
    if options.checkins and options.prior:
        raise InputError(
            f"a pack holds one prior, so give --checkins or --prior; to change over, edit {city.options_path}"
        )
    again = "gives away ε once more about everyone who was counted before"
    if path.exists():
        if given.checkins and remembered.checkins not in (None, given.checkins):
            raise InputError(
                f"the city has a head start, from {remembered.checkins}. To count other check-ins, delete"
                f" {path} first; that {again}"
            )
    elif remembered.checkins and not given.checkins and previous and previous.pack.prior:
        raise InputError(f"{path} is missing; restore it, or give --checkins again, which {again}")


def _head_start(
    city: City, source: Path, places: Places, aliases: dict[str, str], columns: ChosenColumns, report: Report
) -> HeadStart:
    if city.head_start_path.exists():
        columns.pass_over(CHECK_IN_COLUMNS)
        kept = read_head_start(city.head_start_path)
        report(f"The head start stays as it was counted, at ε = {kept.epsilon:g}; {source.name} is not read")
        return kept
    check_ins, listed = read_check_ins(source, columns), set(places.ids)
    counted = count_visitors(check_ins, places, aliases, secure_generator())
    if unknown := sum(aliases.get(place, place) not in listed for place in check_ins.places):
        report(f"{unknown:,} of {len(check_ins):,} check-ins are at places that the city does not list")
    report(
        f"A head start from {len(set(check_ins.people)):,} people: noised counts of visitors at"
        f" {len(counted.visitors):,} places, and none at withheld ones. They are differentially private, at"
        f" ε = {counted.epsilon:g}, for any one place in one person's history. No later build reads"
        f" {source.name}"
    )
    return counted


def _read_sources(
    city: City, options: BuildOptions, columns: ChosenColumns, report: Report
) -> tuple[Places, dict[str, str]]:
    """With the id that each of a later source's ids has among the places, unless an earlier one uses it."""
    box = Box.parse(options.bbox) if options.bbox else None
    first, *others = dict.fromkeys(map(city.locate, options.places))
    places, merged_ids = read_source(first, box, columns, report), dict[str, str]()
    for path in others:
        before, source = set(places.ids), read_source(path, box, columns, report)
        places, ids = merge(places, source)
        merged_ids = {theirs: ours for theirs, ours in ids.items() if theirs not in before} | merged_ids
        added = len(places) - len(before)
        report(f"{path.name} adds {added:,} places, and repeats {len(source) - added:,}")
    return places, merged_ids


def _report_ids(differing: list[str], known: KnownPlaces, report: Report) -> None:
    """`differing` are the city's ids of the places that their source numbers otherwise."""
    earlier = set(differing).intersection(known.ids)
    if kept := sum(place_id in earlier for place_id in differing):
        report(f"{kept:,} places keep their ids, although their source now gives them others")
    if fresh := [place_id for place_id in differing if place_id not in earlier]:
        report(f"{len(fresh):,} new places came with another place's id, and get their own: {fresh[0]}")


def _marked(places: Places, options: BuildOptions, aliases: dict[str, str], findings: Findings) -> Places:
    named = {aliases.get(place_id, place_id) for place_id in options.sensitive_places}
    places = replace(places, sensitive=places.sensitive | [place_id in named for place_id in places.ids])
    return sensitivity.mark(places, options.sensitive, options.vouch, findings)


def _inherited(
    city: City, pack: Pack, places: Places, options: BuildOptions, findings: Findings
) -> BuildOptions:
    """Options that keep the sensitive marks and the prior of a pack whose own options nobody recorded."""
    old = pack.catalogue
    lost = old.marked_sensitive & ~np.isin(
        np.arange(len(old)), old.rows(compress(places.ids, sensitivity.sensitive_places(places)))
    )
    paths = {old.label(Edge.CATEGORY, row) for row in np.flatnonzero(lost).tolist()}
    categories = sorted(path for path in paths if path and old.marked_sensitive[old.in_category(path)].all())
    prior = city.pack_path.name if pack.prior and not (options.prior or options.checkins) else None
    if lost.any():
        whole = f", and so do the categories {', '.join(categories)}" if categories else ""
        findings.notes.append(f"{lost.sum():,} places that the last pack marks as sensitive stay so{whole}")
    if prior:
        findings.notes.append("The last pack's prior stays")
    ids = sorted(compress(old.ids, lost))
    return BuildOptions(sensitive=tuple(categories), sensitive_places=tuple(ids), prior=prior)


def _renamed(triples: Triples, city_ids: dict[str, str]) -> Triples:
    """Triples come with a source, and name places as it does."""
    labels = {f"place:{theirs}": f"place:{ours}" for theirs, ours in city_ids.items()}
    heads, tails = (list(map(labels.get, column, column)) for column in (triples.heads, triples.tails))
    return Triples(heads, triples.relations, tails)


def _read_visitors(path: Path, aliases: dict[str, str]) -> dict[str, float]:
    if path.suffix != ".pack":
        return {aliases.get(place_id, place_id): count for place_id, count in read_prior(path).items()}
    pack = unseal(read_at_most(path, MAX_PACK_BYTES)).open()
    if pack.prior is None:
        raise InputError(f"{path} holds no prior")
    return dict(zip(pack.catalogue.ids, pack.prior.counts.tolist(), strict=True))
