from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.cli._columns import column_option


@click.command("fit-moment")
@click.option(
    "--data",
    type=(FILE, FILE),
    multiple=True,
    required=True,
    metavar="PLACES CHECKINS",
    help="A city with categories, positions and times. Give at least two.",
)
@column_option
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The folder to write to."
)
@click.option(
    "--encoder", default="Xenova/all-MiniLM-L6-v2", show_default=True, help="A folder, or a model's name."
)
def fit_moment(
    data: tuple[tuple[Path, Path], ...], headings: tuple[str, ...], out: Path, encoder: str
) -> None:
    """Fit the starting weights that depend on time, on public check-ins. It downloads the encoder."""
    from deckg_server.catalogue import ChosenColumns, read_check_ins, read_places, vouch_for_all
    from deckg_server.fitting import moment
    from deckg_server.vocabulary.encoder import Encoder

    chosen = ChosenColumns(headings)
    tables = [
        (str(places), vouch_for_all(read_places(places, columns=chosen)), read_check_ins(visits, chosen))
        for places, visits in data
    ]
    chosen.check_all_used()
    encode = Encoder(encoder)
    moment.write(
        moment.fit_moment([moment.TimedCity.of(*table) for table in tables], encode, click.echo), out
    )
