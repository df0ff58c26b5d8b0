from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.backup import back_up


@click.command()
@city_argument
@click.argument("file", type=FILE)
def backup(city: Path, file: Path) -> None:
    """Write all of CITY to FILE, a zip. The server may be running."""
    back_up(City(city), file)
    click.echo(f"Wrote {file}. It holds the city's key: keep it secret.")
