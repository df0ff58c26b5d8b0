from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg.errors import InputError
from deckg_server.cli._city import city_argument


@click.command()
@city_argument
@click.option("--places", type=FILE, required=True, help="The catalogue: CSV, GeoJSON, Parquet or .osm.pbf.")
@click.option("--triples", type=FILE, help="More edges for the graph: head, relation, tail.")
@click.option("--bbox", metavar="W,S,E,N", help="Keep only the places in this box.")
@click.option("--overrides", type=FILE, help="A CSV that features or excludes places.")
@click.option(
    "--sensitive", metavar="CATEGORY", multiple=True, help="One more category to treat as sensitive."
)
@click.option(
    "--vouch",
    metavar="CATEGORY",
    multiple=True,
    help="A category of unknown kind that is not sensitive, or all.",
)
@click.option("--prior", type=FILE, help="A federation's noised result, for new devices to start from.")
@click.option("--new-ids", is_flag=True, help="Go on even if devices' histories would lose their places.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32))
def build(
    city: Path,
    places: Path,
    triples: Path | None,
    bbox: str | None,
    overrides: Path | None,
    sensitive: tuple[str, ...],
    vouch: tuple[str, ...],
    prior: Path | None,
    new_ids: bool,
    seed: int,
) -> None:
    """Pretrain a city's graph and write CITY/city.pack. Run it again when the city changes."""
    from deckg_server.catalogue import read_places, read_triples
    from deckg_server.catalogue.changes import Changes
    from deckg_server.city import City
    from deckg_server.federation.prior import read_prior
    from deckg_server.service.registry import has_devices

    catalogue = read_places(
        places, bbox=bbox, overrides=overrides, sensitive=sensitive, vouch=vouch, report=click.echo
    )
    extra = read_triples(triples) if triples else None
    visitors = read_prior(prior) if prior else None
    folder = City(city)
    if previous := folder.previous():
        since = Changes.between(previous.pack.catalogue, catalogue)
        if since.has_other_ids and not new_ids and has_devices(folder):
            raise InputError(
                f"{places} has {since.kept:,} of the {since.kept + since.closed:,} place ids that devices"
                " keep their history by; use the same source as before, another folder for another city,"
                " or --new-ids"
            )
        click.echo(
            f"Since version {previous.pack.version}: {since.new:,} new, {since.closed:,} closed"
            f" and {since.renamed:,} renamed."
        )

    from deckg_server.build import build_city  # torch takes seconds to load, so bad tables are refused first

    name = previous.pack.city if previous else folder.folder.resolve().name
    built = build_city(
        name,
        catalogue,
        extra,
        previous=previous,
        version=folder.next_version(),
        visitors=visitors,
        seed=seed,
        progress=True,
        report=click.echo,
    )
    folder.save(built)
    size = folder.pack_path.stat().st_size / 1e6
    click.echo(f"Wrote {folder.pack_path}: version {built.pack.version}, {size:.1f} MB.")
