from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.cli._columns import column_option
from deckg_server.cli._data_sets import Pairs, data_option, read_data_sets
from deckg_server.cli._outputs import check_outputs


@click.command("fit-heads")
@data_option("A data set with positions.")
@column_option
@click.option("--out", type=FILE, required=True, help="Where to write the weights.")
def fit_heads(data: Pairs, headings: tuple[str, ...], out: Path) -> None:
    """Fit the discovery head's starting weights, on public check-ins and a generated city."""
    from deckg.files import write_atomically
    from deckg_server.fitting import discovery
    from deckg_server.simulation.town import generate_residents, generate_town

    check_outputs({"weights": out}, [path for pair in data for path in pair])
    sets = [discovery.DataSet(*one) for one in read_data_sets(data, headings)]
    town = generate_town(30_000)  # large and sparse, and with brands, which public data sets lack
    sets.append(
        discovery.DataSet("Generated city", town, generate_residents(town, 3000, 100), generated=True)
    )
    write_atomically(out, discovery.fit_discovery(sets, click.echo).json(), public=True)
