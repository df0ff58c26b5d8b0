from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.cli._columns import column_option
from deckg_server.cli._outputs import check_outputs


@click.command("fit-heads")
@click.option(
    "--data",
    type=(FILE, FILE),
    multiple=True,
    required=True,
    metavar="PLACES CHECKINS",
    help="A data set with positions.",
)
@column_option
@click.option("--out", type=FILE, required=True, help="Where to write the weights.")
def fit_heads(data: tuple[tuple[Path, Path], ...], headings: tuple[str, ...], out: Path) -> None:
    """Fit the discovery head's starting weights, on public check-ins and a generated city."""
    from deckg.files import write_atomically
    from deckg_server.catalogue import ChosenColumns, read_check_ins, read_places, vouch_for_all
    from deckg_server.fitting import discovery
    from deckg_server.simulation.town import generate_residents, generate_town

    check_outputs({"weights": out}, [path for pair in data for path in pair])
    chosen = ChosenColumns(headings)
    sets = [
        discovery.DataSet(
            str(places), vouch_for_all(read_places(places, columns=chosen)), read_check_ins(visits, chosen)
        )
        for places, visits in data
    ]
    chosen.check_all_used()
    town = generate_town(30_000)  # large and sparse, and with brands, which public data sets lack
    sets.append(
        discovery.DataSet("Generated city", town, generate_residents(town, 3000, 100), generated=True)
    )
    write_atomically(out, discovery.fit_discovery(sets, click.echo).json(), public=True)
