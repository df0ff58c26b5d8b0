from pathlib import Path
from typing import Any

import click

from deckg.cli.console import FILE, show
from deckg.errors import InputError
from deckg_server.cli._city import city_argument
from deckg_server.cli._columns import column_option


@click.command()
@city_argument
@click.option(
    "--places",
    type=FILE,
    multiple=True,
    help="A source: CSV, GeoJSON, Parquet or .osm.pbf. Several are merged.",
)
@click.option("--triples", type=FILE, help="More edges for the graph: head, relation, tail.")
@column_option
@click.option("--bbox", metavar="W,S,E,N", help="Keep only the places in this box.")
@click.option("--overrides", type=FILE, help="A CSV that features or excludes places.")
@click.option(
    "--sensitive", metavar="CATEGORY", multiple=True, help="One more category to treat as sensitive."
)
@click.option(
    "--vouch",
    metavar="CATEGORY",
    multiple=True,
    help="One more unknown category that is not sensitive, or all.",
)
@click.option("--prior", type=FILE, help="A federation's noised result, for new devices to start from.")
@click.option("--checkins", type=FILE, help="Your own old check-ins, as a noised head start for devices.")
@click.option("--time-zone", metavar="ZONE", help="Such as Europe/Helsinki. By default, that of the places.")
@click.option("--country", metavar="CODE", help="For public holidays, such as FI. By default, the places'.")
@click.option(
    "--language",
    "languages",
    metavar="CODE",
    multiple=True,
    help="A language for requests besides English, such as fi. By default, those of the places.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), help="For pretraining; 0 by default.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--allow-closures", "--new-ids", is_flag=True, help="Go on even if many places close.")
def build(
    city: Path,
    places: tuple[Path, ...],
    triples: Path | None,
    overrides: Path | None,
    prior: Path | None,
    checkins: Path | None,
    headings: tuple[str, ...],
    dry_run: bool,
    allow_closures: bool,
    **others: Any,
) -> None:
    """Pretrain a city's graph and write CITY/city.pack.

    CITY/city.toml remembers the options, so `build CITY` alone rebuilds it when its sources change.
    """
    from deckg_server.build import build_city
    from deckg_server.build_options import BuildOptions
    from deckg_server.catalogue.changes import Changes
    from deckg_server.city import City
    from deckg_server.mapping.osm import read_map
    from deckg_server.preparing import prepare

    folder = City(city)
    files = {"triples": triples, "overrides": overrides, "prior": prior, "checkins": checkins}
    others |= {option: folder.name_for(path) for option, path in files.items() if path}
    given = BuildOptions(places=tuple(map(folder.name_for, places)), columns=headings, **others)
    prepared = prepare(folder, given, _say)
    if previous := prepared.previous:
        changes = Changes.between(previous.pack.catalogue, prepared.places)
        _say(f"Since version {previous.pack.version}: {changes.summary()}.")
        show(None, False, changes.details() if dry_run else ())
        if changes.closes_many and not allow_closures:
            raise InputError(
                f"this build would close {len(changes.closed):,} of the city's {changes.before:,} places, so"
                " nothing was written. Name every source, each after its own --places. --dry-run lists the"
                " changes, and --allow-closures goes on if they are meant"
            )
    if dry_run:
        _say("This was a dry run: nothing was written.")
        return

    built = build_city(
        previous.pack.city if previous else folder.folder.resolve().name,
        prepared.places,
        prepared.triples,
        previous=previous,
        version=prepared.known.pack_version,
        visitors=prepared.visitors,
        visitors_variance=prepared.head_start.variance if prepared.head_start else None,
        zone=prepared.options.time_zone,
        country=prepared.options.country,
        street_map=read_map(map(folder.locate, prepared.options.places), prepared.places, _say),
        languages=prepared.options.languages,
        seed=prepared.options.seed or 0,
        progress=True,
        report=_say,
    )
    folder.save(built, prepared.records())
    size = folder.pack_path.stat().st_size / 1e6
    _say(f"Wrote {folder.pack_path}: version {built.pack.version}, {size:.1f} MB.")
    if prepared.options != prepared.remembered:
        _say(f"{folder.options_path} remembers the options: `deckg-server build {city}` now repeats this.")


def _say(line: str) -> None:
    show(None, False, [line])
