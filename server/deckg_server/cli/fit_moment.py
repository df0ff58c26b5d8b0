from pathlib import Path

import click

from deckg_server.cli._columns import column_option
from deckg_server.cli._data_sets import Pairs, data_option, read_data_sets


@click.command("fit-moment")
@data_option("A city with categories, positions and times. Give at least two.")
@column_option
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The folder to write to."
)
@click.option(
    "--encoder", default="Xenova/all-MiniLM-L6-v2", show_default=True, help="A folder, or a model's name."
)
def fit_moment(data: Pairs, headings: tuple[str, ...], out: Path, encoder: str) -> None:
    """Fit the starting weights that depend on time, on public check-ins. It downloads the encoder."""
    from deckg_server.fitting import moment
    from deckg_server.vocabulary.encoder import Encoder

    sets, encode = read_data_sets(data, headings), Encoder(encoder)
    cities = [moment.TimedCity.of(*one) for one in sets]
    moment.write(moment.fit_moment(cities, encode, click.echo), out)
