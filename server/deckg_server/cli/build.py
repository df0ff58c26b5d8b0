from pathlib import Path

import click

from deckg.cli.console import FILE


@click.command()
@click.argument("city", type=click.Path(file_okay=False, path_type=Path))
@click.option("--places", type=FILE, required=True, help="The catalogue: CSV, GeoJSON, Parquet or .osm.pbf.")
@click.option("--triples", type=FILE, help="More edges for the graph: head, relation, tail.")
@click.option("--bbox", metavar="W,S,E,N", help="Keep only the places in this box.")
@click.option("--overrides", type=FILE, help="A CSV that features or excludes places.")
@click.option(
    "--sensitive", metavar="CATEGORY", multiple=True, help="One more category to treat as sensitive."
)
@click.option("--prior", type=FILE, help="A federation's noised result, for new devices to start from.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32))
def build(
    city: Path,
    places: Path,
    triples: Path | None,
    bbox: str | None,
    overrides: Path | None,
    sensitive: tuple[str, ...],
    prior: Path | None,
    seed: int,
) -> None:
    """Pretrain a city's graph and write CITY/city.pack. Run it again when the city changes."""
    from deckg_server.catalogue import read_places, read_triples
    from deckg_server.city import City
    from deckg_server.federation.prior import read_prior

    catalogue = read_places(places, bbox=bbox, overrides=overrides, sensitive=sensitive, report=click.echo)
    extra = read_triples(triples) if triples else None
    visitors = read_prior(prior) if prior else None
    folder = City(city)
    previous = folder.load() if folder.pack_path.exists() else None

    from deckg_server.build import build_city  # torch takes seconds to load, so bad tables are refused first

    name = previous.pack.city if previous else folder.folder.resolve().name
    built = build_city(
        name,
        catalogue,
        extra,
        previous=previous,
        visitors=visitors,
        seed=seed,
        progress=True,
        report=click.echo,
    )
    folder.save(built)
    size = folder.pack_path.stat().st_size / 1e6
    click.echo(f"Wrote {folder.pack_path}: version {built.pack.version}, {size:.1f} MB.")
