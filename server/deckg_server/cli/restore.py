from pathlib import Path

import click

from deckg.cli.console import FILE
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service import backup


@click.command()
@city_argument
@click.argument("file", type=FILE)
def restore(city: Path, file: Path) -> None:
    """Fill CITY, a new or empty folder, from the backup FILE."""
    backup.restore(file, City(city))
    click.echo(f"Restored {city}.")
